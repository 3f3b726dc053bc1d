"""Which of a device's pooled blocks are kept for reuse, and for how long.

A block goes back to its bin when its user, the object that all its arrays refer to, is destroyed.
No Python code may run then, because Python discards a KeyboardInterrupt that is raised in a
destructor. So whether to keep the block is decided beforehand. Handing out a block reserves room
for one idle block of its size, and a block that comes back to a full bin is freed at once.
Reservations end, oldest first, when their total exceeds the limit or when they grow too old.
"""

import math
import threading
import time
import weakref
from collections import OrderedDict, deque
from collections.abc import Hashable
from operator import attrgetter
from typing import Any, ClassVar

from dpops._sycl import sweeper

# Reservations and idle blocks are both kept for this long.
KEEP_SECONDS = 4.0
# Other libraries cannot take back idle blocks, so those get at most an eighth of the device.
_DEVICE_SHARES = 8


class _UserReference(weakref.ref[Any]):
    """A weak reference to a block's user. Its callback gets it, and so gets the block."""

    __slots__ = ("block", "idle_since")
    block: "PooledBlock"
    idle_since: float  # when it was first seen in the bin


class PooledBlock:
    """Only a block's user or its bin refers to it, so a block that finds its bin full is freed."""

    __slots__ = ("bin", "memory", "reservation")

    def __init__(self, size_bin: "_Bin") -> None:
        self.bin, self.reservation = size_bin, object()
        self.memory: Any = None

    def return_after(self, user: object) -> object:
        """Go back to the bin when `user` is destroyed. `user` must keep the returned object."""
        reference = _UserReference(user, self.bin)
        reference.block, reference.idle_since = self, math.inf
        return reference


class _Bin:
    """The idle blocks of one pool, USM type and size, oldest first."""

    def __init__(self, pool: object, block_bytes: int) -> None:
        self.pool, self.block_bytes, self.reservations = pool, block_bytes, 0
        self.idle: deque[_UserReference] = deque(maxlen=0)

    # A bin is the weak reference's callback. Calling it calls `self.idle.append` from C, whichever
    # deque `idle` is by then. An ordinary method would run Python code, which could lose a Ctrl-C.
    __call__: Any = property(attrgetter("idle.append"))

    def resize(self, now: float) -> None:
        """Match the room to the reservations, and free the blocks that have been idle too long."""
        before, self.idle = self.idle, deque(maxlen=self.reservations)
        for entry in before:
            entry.idle_since = min(entry.idle_since, now)
            if now - entry.idle_since < KEEP_SECONDS:
                self.idle.append(entry)


class BlockCache:
    """The idle blocks of all the pools of one device.

    Python raises KeyboardInterrupt at function calls. So that Ctrl-C cannot leave the counts wrong,
    there is no call between a change to the reservations and the updates of the counts.
    """

    limit_bytes: ClassVar[int] = 1 << 30

    def __init__(self, device_bytes: int) -> None:
        self._share_bytes = device_bytes // _DEVICE_SHARES
        self._bins: dict[Hashable, _Bin] = {}
        # The bin and the start time of each reservation, oldest first.
        self._reservations: OrderedDict[object, tuple[_Bin, float]] = OrderedDict()
        self._reserved_bytes = 0
        # The lock is reentrant, because a signal handler may call dpops.
        self._lock = threading.RLock()

    @property
    def capacity_bytes(self) -> int:
        return min(BlockCache.limit_bytes, self._share_bytes)

    def take(self, pool: object, usm_type: str, nbytes: int) -> PooledBlock:
        """Return the newest idle block of this kind, or else a new one that has no memory yet."""
        key = pool, usm_type, nbytes
        with self._lock:
            if key not in self._bins:
                sweeper.schedule(self.sweep)
                self._bins[key] = _Bin(pool, nbytes)
            size_bin = self._bins[key]
            block = size_bin.idle.pop().block if size_bin.idle else PooledBlock(size_bin)
            now = time.monotonic()
            if block.reservation in self._reservations:
                self._reservations.move_to_end(block.reservation)
                self._reservations[block.reservation] = size_bin, now
            else:
                self._reservations[block.reservation] = size_bin, now
                self._reserved_bytes += nbytes
                size_bin.reservations += 1
                for changed in (*self._end_reservations(now), size_bin):
                    changed.resize(now)
        return block

    def idle_bytes(self, pool: object) -> int:
        with self._lock:
            return sum([len(each.idle) * each.block_bytes for each in self._bins_of(pool)])

    def release(self, pool: object) -> None:
        with self._lock:
            for size_bin in self._bins_of(pool):
                size_bin.idle.clear()

    def sweep(self) -> None:
        """Free the idle blocks that are too old, or over the limit."""
        with self._lock:
            now = time.monotonic()
            self._end_reservations(now)
            for key, size_bin in self._bins.copy().items():
                size_bin.resize(now)
                if not size_bin.reservations:
                    self._bins.pop(key, None)
            if not self._bins:
                sweeper.cancel(self.sweep)

    def _bins_of(self, pool: object) -> list[_Bin]:
        return [size_bin for size_bin in self._bins.copy().values() if size_bin.pool is pool]

    def _end_reservations(self, now: float) -> set[_Bin]:
        """End the reservations that are too old or over the limit, and return their bins."""
        changed, capacity = set(), self.capacity_bytes
        while self._reservations:
            oldest, (size_bin, made_at) = next(iter(self._reservations.items()))
            if self._reserved_bytes <= capacity and now - made_at < KEEP_SECONDS:
                break
            if oldest in self._reservations:  # A signal handler may just have ended it.
                del self._reservations[oldest]
                self._reserved_bytes -= size_bin.block_bytes
                size_bin.reservations -= 1
            changed.add(size_bin)
        return changed
