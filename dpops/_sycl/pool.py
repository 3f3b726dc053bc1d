"""A pool of large USM blocks, because page faults in fresh memory cost more than the kernels."""

import ctypes
import mmap
import threading
from typing import Any, ClassVar

import dpctl
import dpctl.memory

from dpops._ops.launch import round_up
from dpops._sycl.foreign import ByteRange

MEMORY_TYPES = {
    "device": dpctl.memory.MemoryUSMDevice,
    "shared": dpctl.memory.MemoryUSMShared,
    "host": dpctl.memory.MemoryUSMHost,
}
USM_TYPES = {memory_type: name for name, memory_type in MEMORY_TYPES.items()}

# Smaller blocks come from the allocator faster than a loan can be made.
MIN_POOLED_BYTES = 1 << 20
_ALIGNMENT = 128
_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def _size_class(nbytes: int) -> int:
    """Round up by at most an eighth, so that results of nearby sizes share blocks."""
    return round_up(nbytes, 1 << (nbytes.bit_length() - 4))


class _Loan(ByteRange):
    """Owns a block for the memory object made from it.

    Views, exports and pending kernels all hold that object, so the block returns only after them.
    """

    def __init__(self, pool: "Pool", block: Any, nbytes: int) -> None:
        super().__init__(block, block._pointer, nbytes, pool.queue)
        self._pool = pool

    def __del__(self) -> None:
        self._pool.take_back(self.owner)


class Pool:
    """The idle blocks of one queue, oldest first."""

    limit_bytes: ClassVar[int] = 1 << 30
    everywhere: ClassVar[list["Pool"]] = []

    def __init__(self, queue: dpctl.SyclQueue) -> None:
        self.queue = queue
        self._is_cpu = queue.sycl_device.is_cpu
        self._idle: dict[int, Any] = {}  # by address
        # Reentrant, as the garbage collector can end a loan in the middle of any method.
        self._lock = threading.RLock()
        Pool.everywhere.append(self)

    @property
    def idle_bytes(self) -> int:
        return sum(block.nbytes for block in self._idle.copy().values())

    def allocate(self, nbytes: int, usm_type: str) -> Any:
        memory_type = MEMORY_TYPES[usm_type]
        if nbytes < MIN_POOLED_BYTES or _size_class(nbytes) > Pool.limit_bytes:
            return self._fresh(memory_type, nbytes)
        size = _size_class(nbytes)
        block = self._take(memory_type, size)
        return memory_type(
            _Loan(self, self._fresh(memory_type, size) if block is None else block, nbytes)
        )

    def take_back(self, block: Any) -> None:
        with self._lock:
            if block.nbytes <= self.limit_bytes:
                self._idle[block._pointer] = block
            self.shrink(self.limit_bytes)

    def shrink(self, nbytes: int) -> None:
        with self._lock:
            for address in self._idle.copy():
                if self.idle_bytes <= nbytes:
                    break
                self._idle.pop(address, None)

    def _take(self, memory_type: type, size: int) -> Any:
        with self._lock:
            for address, block in reversed(self._idle.copy().items()):  # the newest is the warmest
                if block.nbytes == size and type(block) is memory_type:
                    return self._idle.pop(address, None)
        return None

    def _fresh(self, memory_type: Any, nbytes: int) -> Any:
        try:
            block = memory_type(nbytes, alignment=_ALIGNMENT, queue=self.queue)
        except dpctl.memory.USMAllocationError:
            self.queue.wait()  # pending work holds loans
            for pool in Pool.everywhere:
                pool.shrink(0)
            try:
                block = memory_type(nbytes, alignment=_ALIGNMENT, queue=self.queue)
            except dpctl.memory.USMAllocationError:
                name = self.queue.sycl_device.name.strip()
                raise MemoryError(f"{name} could not allocate {nbytes:,} bytes") from None
        if self._is_cpu and nbytes >= MIN_POOLED_BYTES:
            lead = -block._pointer % mmap.PAGESIZE
            _madvise(block._pointer + lead, nbytes - lead, mmap.MADV_HUGEPAGE)
        return block
