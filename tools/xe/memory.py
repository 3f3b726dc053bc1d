"""Allocations at a discrete GPU's addresses, which are 2^63 and above."""

import itertools

import numpy as np

_POISON = 0xA5
# A larger allocation takes the host's pages only where it is used, and so starts as zeros.
_POISONED_BYTES = 1 << 30
# A byte's history takes 8 more, so a larger allocation is checked only for bounds and alignment.
_WATCHED_BYTES = 64 << 20

_free_boundaries = [0xFFFF_D556_0000_0000 + (k << 34) for k in reversed(range(2048))]
_other_addresses = itertools.count(0xFFFF_9000_AA4E_0000, 1 << 26)


class Memory:
    """While such places last, one of 128 bytes or more lies across a multiple of 2^32.

    A kernel that loses a carry in an address then goes out of bounds.
    """

    def __init__(self, nbytes: int, usm_type: str = "device") -> None:
        self.usm_type = usm_type
        self._boundary = _free_boundaries.pop() if _free_boundaries else None
        if self._boundary:
            self.address = self._boundary - nbytes // 128 * 64
        else:
            self.address = min(itertools.islice(_other_addresses, 2 + (nbytes >> 26)))
        self.nbytes, self.bytes = nbytes, np.zeros(nbytes, np.uint8)
        self.host_address = self.bytes.ctypes.data
        self.watched_bytes = nbytes if nbytes <= _WATCHED_BYTES else 0
        if nbytes < _POISONED_BYTES:
            self.bytes[:] = _POISON

    def __del__(self) -> None:
        if self._boundary:
            _free_boundaries.append(self._boundary)

    @classmethod
    def holding(cls, data: bytes, usm_type: str = "device") -> "Memory":
        memory = cls(len(data), usm_type)
        memory.bytes[:] = np.frombuffer(data, np.uint8)
        return memory
