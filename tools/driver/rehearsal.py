"""Calls on the simulated driver, with the answers that its kernels would have given.

The driver accepts launches but executes none. So each call is first made on the CPU device, with
the GPU's own plans, and what the host reads back there is noted: counts, flags and arrays. The call
is then made again on the GPU's queue, where the host reads those in place of the untouched memory.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import dpctl
import numpy as np

from dpops._api.calls import use_runtime
from dpops._core.device import Device
from dpops._core.plan import Launch
from dpops._core.replay import Binding
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from dpops._sycl import runtime
from dpops._sycl.queues import executor_for, queue_with
from tools.driver.arguments import DriverFaultError, check_arguments

_Result = TypeVar("_Result")


def _outline(outcome: Any) -> Any:
    """All of a result or an error that does not depend on a kernel's having run."""
    if isinstance(outcome, Exception):
        return type(outcome), str(outcome)
    if isinstance(outcome, tuple):
        return tuple(map(_outline, outcome))
    return [getattr(outcome, name, None) for name in ("shape", "dtype", "strides", "usm_type")]


class Rehearsal:
    """During a call it is the `Runtime`: dpnp's, but for the default queue and what is read."""

    device_array = staticmethod(runtime.device_array)
    check_queues = staticmethod(runtime.check_queues)
    is_writable = staticmethod(runtime.is_writable)
    freeze = staticmethod(runtime.freeze)

    def __init__(self, gpu: dpctl.SyclQueue, cpu: dpctl.SyclQueue) -> None:
        if not gpu.sycl_device.is_gpu:
            raise RuntimeError("the default device is no GPU: run this under scripts/intel-driver")
        # An executor lasts only while something else refers to its queue.
        self._queues = queue_with(gpu), queue_with(cpu)
        self.gpu, self.cpu = map(executor_for, self._queues)
        self.cpu.target, self._current = self.gpu.target, self.cpu
        self._noted: deque[Any] = deque()
        check_arguments(self.gpu)
        for executor in (self.cpu, self.gpu):
            self._relay_answers(executor)

    def plan_for(self, tuning: Tuning, device: Device | None = None) -> None:
        self.cpu.target = self.gpu.target = target_for(device or self.gpu.target.device, tuning)

    def call(self, function: Callable[[dpctl.SyclQueue], _Result]) -> _Result:
        """`function` makes its arrays on the queue that it is given. Returns the CPU's result."""
        outcomes: list[Any] = []
        self._noted.clear()
        use_runtime(self)
        try:
            for executor in (self.cpu, self.gpu):
                self._current = executor
                try:
                    outcomes.append(function(executor.queue))
                except Exception as error:
                    outcomes.append(error)
        finally:
            use_runtime(runtime)
        on_cpu, on_gpu = outcomes
        if _outline(on_gpu) != _outline(on_cpu) or self._noted:
            cause = on_gpu if isinstance(on_gpu, Exception) else None
            outlines = f"{_outline(on_gpu)} on the driver, but {_outline(on_cpu)} on the CPU"
            raise DriverFaultError(f"the call ended otherwise: {outlines}") from cause
        if isinstance(on_cpu, Exception):
            raise on_cpu
        result: _Result = on_cpu
        return result

    def bind(self, values: Sequence[Any]) -> Binding | None:
        return runtime.bind(values) if values else (self._current, [], [], ())

    def to_host(self, array: Any) -> np.ndarray[Any, Any]:
        values: np.ndarray[Any, Any] = self._relayed(array.shape, runtime.to_host(array))
        return values

    def _relayed(self, step: Any, value: Any) -> Any:
        """The value that this step of the call has on the CPU."""
        if self._current is self.cpu:
            self._noted.append((step, value))
            return value
        if not self._noted or self._noted[0][0] != step:
            raise DriverFaultError("the call takes a step that it did not take on the CPU")
        return self._noted.popleft()[1]

    def _relay_answers(self, executor: Any) -> None:
        submit = executor.submit

        def submit_and_relay(
            launches: tuple[Launch, ...],
            memories: list[Any],
            addresses: list[int],
            held_bytes: int | None,
        ) -> None:
            submit(launches, memories, addresses, held_bytes)
            mailbox = memoryview(memories[-1] if held_bytes is None else bytearray())
            mailbox[:] = self._relayed(launches, mailbox.tobytes())

        executor.submit = submit_and_relay
