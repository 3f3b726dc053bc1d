"""A pool of USM blocks, because page faults in fresh memory cost more than the kernels."""

import ctypes
import mmap
import threading
from collections import OrderedDict, defaultdict
from typing import Any, ClassVar

import dpctl
import dpctl.memory

from dpops._core.layout import round_up
from dpops._sycl.compat import address_of
from dpops._sycl.interop import ByteRange

MEMORY_TYPES = {
    "device": dpctl.memory.MemoryUSMDevice,
    "shared": dpctl.memory.MemoryUSMShared,
    "host": dpctl.memory.MemoryUSMHost,
}

# Intel's CPU runtime maps new pages for blocks from here. Smaller ones cost less than a loan.
MIN_POOLED_BYTES = 16 << 10
_HUGE_PAGE_BYTES = 2 << 20
_ALIGNMENT = 128


def _ask_for_huge_pages(address: int, nbytes: int) -> None:
    lead = -address % mmap.PAGESIZE
    span = ctypes.c_void_p(address + lead), ctypes.c_size_t(nbytes - lead)
    ctypes.pythonapi.madvise(*span, mmap.MADV_HUGEPAGE)


def _size_class(nbytes: int) -> int:
    """Round up by at most an eighth, so that results of nearby sizes share blocks."""
    return round_up(nbytes, 1 << (nbytes.bit_length() - 4))


class _Loan(ByteRange):
    """Owns a block for the memory object made from it.

    Views, exports and pending kernels all hold that object, so the block returns only after them.
    """

    _pool: "Pool | None" = None  # if Ctrl-C cuts its making short, the block is simply freed

    def __init__(self, pool: "Pool", block: Any, nbytes: int, queue: dpctl.SyclQueue) -> None:
        super().__init__(block, address_of(block), nbytes, queue)
        self._pool = pool

    def __del__(self) -> None:
        if self._pool is not None:
            self._pool.take_back(self.owner)


class Pool:
    """The idle blocks of one queue, oldest first.

    They belong to `own_queue`, of the same context, so that they do not keep that one alive.
    """

    limit_bytes: ClassVar[int] = 1 << 30

    def __init__(self, own_queue: dpctl.SyclQueue) -> None:
        self._own_queue, self._largest_bytes = own_queue, own_queue.sycl_device.max_mem_alloc_size
        self._has_huge_pages = own_queue.sycl_device.is_cpu and hasattr(mmap, "MADV_HUGEPAGE")
        self.idle_bytes = 0
        self._idle: OrderedDict[int, Any] = OrderedDict()
        self._by_kind: defaultdict[tuple[type, int], dict[int, Any]] = defaultdict(dict)
        # Reentrant, as the garbage collector can end a loan in the middle of any method.
        self._lock = threading.RLock()

    def allocate(self, nbytes: int, usm_type: str, queue: dpctl.SyclQueue) -> Any:
        memory_type = MEMORY_TYPES[usm_type]
        if nbytes < MIN_POOLED_BYTES:
            return self._fresh(memory_type, nbytes, queue)
        size = _size_class(nbytes)
        if size > min(Pool.limit_bytes, self._largest_bytes):
            return self._fresh(memory_type, nbytes, queue)
        block = self._take(memory_type, size)
        if block is None:
            block = self._fresh(memory_type, size, self._own_queue)
        return memory_type(_Loan(self, block, nbytes, queue))

    # Ctrl-C and the garbage collector strike at calls. None comes between a change and its count.
    def take_back(self, block: Any) -> None:
        key, nbytes = id(block), block.nbytes
        with self._lock:
            if nbytes <= self.limit_bytes:
                alike = self._by_kind[type(block), nbytes]
                alike[key] = self._idle[key] = block
                self.idle_bytes += nbytes
            if self.idle_bytes > self.limit_bytes:
                self.shrink(self.limit_bytes)

    def shrink(self, nbytes: int) -> None:
        with self._lock:
            while self.idle_bytes > nbytes:
                self._remove(next(iter(self._idle.values())))

    def _take(self, memory_type: type, size: int) -> Any:
        with self._lock:
            alike = self._by_kind[memory_type, size]
            while alike:
                block = alike.popitem()[1]  # the newest is the warmest
                if self._remove(block):
                    return block
        return None

    def _remove(self, block: Any) -> bool:
        """Returns whether it was still there."""
        key, nbytes = id(block), block.nbytes
        self._by_kind[type(block), nbytes].pop(key, None)
        if key not in self._idle:
            return False
        del self._idle[key]
        self.idle_bytes -= nbytes
        return True

    def _fresh(self, memory_type: Any, nbytes: int, queue: dpctl.SyclQueue) -> Any:
        block = memory_type(nbytes, alignment=_ALIGNMENT, queue=queue)
        if nbytes >= _HUGE_PAGE_BYTES and self._has_huge_pages:
            _ask_for_huge_pages(address_of(block), nbytes)
        return block
