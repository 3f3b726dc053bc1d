"""Tables and small operands on their way to a device, with no wait and no allocation once warm."""

import threading
from typing import Any, NamedTuple

import dpctl

from dpops._core.layout import CACHE_LINE_BYTES, round_up
from dpops._core.replay import RESIDENT_BYTES, Allocation
from dpops._sycl.compat import address_of
from dpops._sycl.in_flight import InFlight
from dpops._sycl.pool import Pool
from dpops._sycl.submissions import copy_after
from dpops._sycl.waiting import wait_lock_for


class _Chunk(NamedTuple):
    """Uploads fill a chunk from its start. It returns to the pool when the last of them is gone."""

    staging: Any  # host memory, from which a GPU can copy without the host's help
    contents: memoryview  # of `staging`
    memory: Any  # what kernels read, which on a CPU is `staging` itself


class Uploads:
    def __init__(self, queue: dpctl.SyclQueue) -> None:
        self._queue, self._pool, self._is_gpu = queue, Pool(queue), queue.sycl_device.is_gpu
        self._chunk, self._used_bytes = self._new_chunk(RESIDENT_BYTES), 0
        # The lock is reentrant, because a signal handler may call dpops.
        self._lock = threading.RLock()
        # Each copy follows the one before, so a launch need only follow `copies.last`.
        self.copies = InFlight(wait_lock_for(queue.sycl_device))

    def add(self, data: bytes) -> Allocation:
        nbytes = round_up(len(data), CACHE_LINE_BYTES)
        self.copies.make_room()
        with self._lock:
            if self._used_bytes + nbytes > len(self._chunk.contents):
                self._chunk, self._used_bytes = self._new_chunk(max(nbytes, RESIDENT_BYTES)), 0
            chunk, start, self._used_bytes = (
                self._chunk,
                self._used_bytes,
                self._used_bytes + nbytes,
            )
            chunk.contents[start : start + len(data)] = data
            address = address_of(chunk.memory) + start
            if self._is_gpu:
                source = address_of(chunk.staging) + start
                copied = copy_after(self._queue, address, source, len(data), self.copies.last)
                self.copies.add(copied, len(data), [chunk])
        return chunk.memory, address

    def _new_chunk(self, nbytes: int) -> _Chunk:
        staging = self._pool.allocate(nbytes, "host", self._queue)
        memory = self._pool.allocate(nbytes, "device", self._queue) if self._is_gpu else staging
        return _Chunk(staging, memoryview(staging), memory)
