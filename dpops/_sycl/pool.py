"""A pool of USM blocks, because page faults in fresh memory cost more than the kernels."""

import ctypes
import mmap
from functools import cache
from typing import Any

import dpctl
import dpctl.memory

from dpops._core.layout import round_up
from dpops._sycl.block_cache import BlockCache
from dpops._sycl.byte_range import ByteRange
from dpops._sycl.compat import address_of

MEMORY_TYPES = {
    "device": dpctl.memory.MemoryUSMDevice,
    "shared": dpctl.memory.MemoryUSMShared,
    "host": dpctl.memory.MemoryUSMHost,
}

# From this size, Intel's CPU runtime maps new pages for a block. A smaller result is cheaper
# unpooled.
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


@cache
def _cache_for(device: dpctl.SyclDevice) -> BlockCache:
    return BlockCache(device.global_mem_size)


class Pool:
    """The blocks of one queue.

    They are allocated on `private_queue`, which has the same context, so that idle blocks do not
    keep the caller's queue alive.
    """

    def __init__(self, private_queue: dpctl.SyclQueue) -> None:
        device = private_queue.sycl_device
        self._private_queue, self._largest_bytes = private_queue, device.max_mem_alloc_size
        self._has_huge_pages = device.is_cpu and hasattr(mmap, "MADV_HUGEPAGE")
        self.cache = _cache_for(device)

    def allocate(
        self, nbytes: int, usm_type: str, queue: dpctl.SyclQueue, is_result: bool = True
    ) -> Any:
        """A result is one of dpctl's memory objects.

        Scratch needs no such object, which is slow to make, so it is pooled however small it is.
        """
        memory_type = MEMORY_TYPES[usm_type]
        if is_result and nbytes < MIN_POOLED_BYTES:
            return self._fresh(memory_type, nbytes, queue)
        size = _size_class(nbytes) if nbytes > MIN_POOLED_BYTES else MIN_POOLED_BYTES
        if size > min(self.cache.capacity_bytes, self._largest_bytes):
            return self._fresh(memory_type, nbytes, queue)
        block = self.cache.take(self, usm_type, size)
        if block.memory is None:
            block.memory = self._fresh(memory_type, size, self._private_queue)
        # Views, exports and pending kernels all hold `user`, so the block returns only after them.
        user = ByteRange(None, address_of(block.memory), nbytes, queue)
        user.owner = block.return_after(user)
        return memory_type(user) if is_result else user

    @property
    def idle_bytes(self) -> int:
        return self.cache.idle_bytes(self)

    def release(self) -> None:
        """Free the idle blocks."""
        self.cache.release(self)

    def _fresh(self, memory_type: Any, nbytes: int, queue: dpctl.SyclQueue) -> Any:
        block = memory_type(nbytes, alignment=_ALIGNMENT, queue=queue)
        if nbytes >= _HUGE_PAGE_BYTES and self._has_huge_pages:
            _ask_for_huge_pages(address_of(block), nbytes)
        return block
