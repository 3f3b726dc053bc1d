"""Which of a device's pooled blocks are kept for reuse, and for how long.

A block comes back when its last user is destroyed. No Python code may run then, because Python
discards a KeyboardInterrupt that is raised in a destructor. So the choice is made beforehand.
Handing out a block reserves room for one idle block of its size, and a block that comes back to
no room is freed at once. The oldest reservations end when they exceed the limit, or with age.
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

# A reservation ends after this long, and so does a block's stay in its bin.
KEEP_SECONDS = 4.0
# Other libraries cannot take back idle blocks, so those get at most an eighth of the device.
_DEVICE_SHARES = 8


class _Return(weakref.ref[Any]):
    """A weak reference to a block's user. It carries the block to its callback."""

    __slots__ = ("block", "idle_since")
    block: "PooledBlock"
    idle_since: float  # when it was first seen in the bin


class PooledBlock:
    """Only its user holds it, or else its bin. So one that finds no room there is freed."""

    __slots__ = ("home", "memory", "reservation")

    def __init__(self, home: "_Bin") -> None:
        self.home, self.reservation = home, object()
        self.memory: Any = None

    def return_after(self, user: object) -> object:
        """Go back to the bin when `user` is destroyed. Until then, `user` must hold the result."""
        reference = _Return(user, self.home)
        reference.block, reference.idle_since = self, math.inf
        return reference


class _Bin:
    """The idle blocks of one pool, USM type and size, oldest first."""

    def __init__(self, pool: object, block_bytes: int) -> None:
        self.pool, self.block_bytes, self.reservations = pool, block_bytes, 0
        self.idle: deque[_Return] = deque(maxlen=0)

    # A bin is its blocks' callback. This calls `self.idle.append` with no Python code in between.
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

    Ctrl-C strikes at function calls, so none comes between a change and the counts that follow it.
    """

    limit_bytes: ClassVar[int] = 1 << 30

    def __init__(self, device_bytes: int) -> None:
        self._share_bytes = device_bytes // _DEVICE_SHARES
        self._bins: dict[Hashable, _Bin] = {}
        # The bin and the time of each, oldest first.
        self._reservations: OrderedDict[object, tuple[_Bin, float]] = OrderedDict()
        self._reserved_bytes = 0
        # Reentrant, as a signal's handler may make a call.
        self._lock = threading.RLock()

    @property
    def capacity_bytes(self) -> int:
        return min(BlockCache.limit_bytes, self._share_bytes)

    def take(self, pool: object, usm_type: str, nbytes: int) -> PooledBlock:
        """The newest idle block of this kind, or else a new one that has no memory yet."""
        key = pool, usm_type, nbytes
        with self._lock:
            if key not in self._bins:
                sweeper.schedule(self.sweep)
                self._bins[key] = _Bin(pool, nbytes)
            home = self._bins[key]
            block = home.idle.pop().block if home.idle else PooledBlock(home)
            now = time.monotonic()
            if block.reservation in self._reservations:
                self._reservations.move_to_end(block.reservation)
                self._reservations[block.reservation] = home, now
            else:
                self._reservations[block.reservation] = home, now
                self._reserved_bytes += nbytes
                home.reservations += 1
                for changed in (*self._end_reservations(now), home):
                    changed.resize(now)
        return block

    def idle_bytes(self, pool: object) -> int:
        with self._lock:
            return sum([len(home.idle) * home.block_bytes for home in self._bins_of(pool)])

    def release(self, pool: object) -> None:
        with self._lock:
            for home in self._bins_of(pool):
                home.idle.clear()

    def sweep(self) -> None:
        """Free the idle blocks that are too old, or over the limit."""
        with self._lock:
            now = time.monotonic()
            self._end_reservations(now)
            for key, home in self._bins.copy().items():
                home.resize(now)
                if not home.reservations:
                    self._bins.pop(key, None)
            if not self._bins:
                sweeper.cancel(self.sweep)

    def _bins_of(self, pool: object) -> list[_Bin]:
        return [home for home in self._bins.copy().values() if home.pool is pool]

    def _end_reservations(self, now: float) -> set[_Bin]:
        """End those that are too old or over the limit. Returns the bins that lost one."""
        changed, capacity = set(), self.capacity_bytes
        while self._reservations:
            oldest, (home, made_at) = next(iter(self._reservations.items()))
            if self._reserved_bytes <= capacity and now - made_at < KEEP_SECONDS:
                break
            if oldest in self._reservations:  # a signal's handler may just have ended it
                del self._reservations[oldest]
                self._reserved_bytes -= home.block_bytes
                home.reservations -= 1
            changed.add(home)
        return changed
