"""The `ops` of tests/exact: on a SYCL device, on the interpreter, and on the simulated driver."""

from dpops._sycl import compat
from dpops._sycl.devices import describe
from dpops._sycl.queues import queue_with
from tests.support.mirror import Mirror
from tools.xe.runtime import Array


class SyclMirror(Mirror):
    def __init__(self, queue, **target):
        """With facts or a tuning profile to plan for, it uses a new queue like this one."""
        self.queue = queue_with(queue, **target) if target else queue
        self.lacks = describe(queue.sycl_device).lacks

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


class DriverMirror(Mirror):
    """The results that a test sees are those of the second executor, whose mirror is `second`."""

    def __init__(self, rehearsal, second):
        self._rehearsal, self._second, self._current = rehearsal, second, second
        self._gpus = {queue: SyclMirror(queue) for queue in rehearsal.queues}
        self.lacks = self._gpus[rehearsal.queues[0]].lacks

    def upload(self, raw_bytes):
        return self._current.upload(raw_bytes)

    def view(self, memory, offset_bytes, like):
        return self._current.view(memory, offset_bytes, like)

    def download(self, array):
        return self._second.download(array)

    def perform(self, call, memories):
        def on(mirror, memories):
            self._current = mirror
            return call(memories)

        return self._rehearsal.call(
            lambda: on(self._second, memories), lambda queue: on(self._gpus[queue], {})
        )
