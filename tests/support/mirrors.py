"""The `ops` of tests/exact: on a SYCL device, on the interpreter, and on the simulated driver."""

from dpops._sycl import compat
from dpops._sycl.devices import describe
from dpops._sycl.queues import queue_with
from tests.support.mirror import Mirror
from tools.xe.runtime import Array


class SyclMirror(Mirror):
    def __init__(self, queue, **target):
        self.queue, self.lacks = queue_with(queue, **target), describe(queue.sycl_device).lacks

    def upload(self, raw_bytes):
        return compat.tensor.asarray(raw_bytes, sycl_queue=self.queue)

    def view(self, memory, offset_bytes, like):
        strides = tuple(stride // like.itemsize for stride in like.strides) if like.size else None
        offset = offset_bytes // like.itemsize
        return compat.tensor.usm_ndarray(
            like.shape, like.dtype, strides=strides, buffer=memory.usm_data, offset=offset
        )

    def download(self, array):
        return compat.tensor.asnumpy(array.get_array() if hasattr(array, "get_array") else array)


class DriverMirror(SyclMirror):
    """The results that a test sees are the CPU device's."""

    def __init__(self, rehearsal):
        self._rehearsal, self.lacks = rehearsal, rehearsal.gpu.target.device.lacks

    def perform(self, call, memories):
        def on(queue):
            self.queue = queue
            return call(memories if queue == self._rehearsal.cpu.queue else {})

        return self._rehearsal.call(on)


class XeMirror(Mirror):
    def __init__(self, runtime):
        self.lacks = runtime.executor.target.device.lacks

    def upload(self, raw_bytes):
        return Array.holding(raw_bytes)

    def view(self, memory, offset_bytes, like):
        strides = like.strides if like.size else None
        return Array(memory.usm_data, like.shape, like.dtype, offset_bytes, strides)

    def download(self, array):
        return array.host.copy()
