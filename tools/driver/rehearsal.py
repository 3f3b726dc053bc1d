"""Calls on the simulated driver, with the answers that its kernels would have given.

The driver accepts launches but executes none. So a second executor, the CPU device or the
interpreter, first makes each call with the GPU's own plans, and what the host reads back is noted:
counts, flags and arrays. The call is then made again through each of the driver's adapters, where
the host reads those in place of the untouched memory.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import dpctl
import numpy as np

from dpops._api.calls import use_runtime
from dpops._core.device import Device
from dpops._core.plan import Stage
from dpops._core.replay import Binding, Executor, Runtime
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from dpops._sycl import runtime as sycl_runtime
from dpops._sycl.devices import queue_for
from dpops._sycl.queues import executor_for, queue_with
from tools.driver.arguments import DriverFaultError, check_arguments

_Result = TypeVar("_Result")


def _outline(outcome: Any) -> Any:
    """All of a result or an error that does not depend on a kernel's having run."""
    if isinstance(outcome, Exception):
        return type(outcome), str(outcome)
    if isinstance(outcome, tuple):
        return tuple(map(_outline, outcome))
    return [getattr(outcome, name, None) for name in ("shape", "dtype", "usm_type")]


class Rehearsal:
    """During a call it is the `Runtime`, so that it sees what the host reads back."""

    def __init__(self, runtime: Runtime, executor: Executor) -> None:
        """These are the second executor's. Every GPU that is visible gets every call."""
        devices = dpctl.get_devices(device_type="gpu")
        if not devices:
            raise RuntimeError("there is no GPU: run this under tools/intel-driver")
        self.platforms = [device.sycl_platform.name for device in devices]
        self.queues = [queue_with(queue_for(device)) for device in devices]
        self.gpus = [executor_for(queue) for queue in self.queues]
        self._second = self._current = runtime, executor
        self._noted = deque[tuple[Any, Any]]()
        for gpu in self.gpus:
            check_arguments(gpu)
        for each_executor in (executor, *self.gpus):
            self._relay_answers(each_executor)
        self.plan_for(self.gpus[0].target.tuning)

    def plan_for(self, tuning: Tuning, device: Device | None = None) -> None:
        target = target_for(device or self.gpus[0].workspace.device, tuning)
        for executor in (self._second[1], *self.gpus):
            executor.target = target

    def call(
        self, first: Callable[[], _Result], again: Callable[[dpctl.SyclQueue], Any]
    ) -> _Result:
        """`first` makes the call on the second executor, and `again` on a GPU's queue."""
        self._noted.clear()
        outcome, steps = self._outcome(self._second, first), self._noted
        for gpu, platform in zip(self.gpus, self.platforms, strict=True):
            self._noted = steps.copy()
            repeated = self._outcome((sycl_runtime, gpu), partial(again, gpu.queue))
            if _outline(repeated) != _outline(outcome):
                raise DriverFaultError(
                    f"on {platform} the call gives {_outline(repeated)}, not {_outline(outcome)}"
                ) from (repeated if isinstance(repeated, Exception) else None)
            if self._noted:
                raise DriverFaultError(f"on {platform} the call leaves out its last steps")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _outcome(
        self, place: tuple[Runtime, Executor], call: Callable[[], _Result]
    ) -> _Result | Exception:
        self._current = place
        use_runtime(self)
        try:
            return call()
        except Exception as error:
            return error
        finally:
            self._current = self._second
            use_runtime(self._second[0])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current[0], name)

    def bind(self, values: Sequence[Any]) -> Binding | None:
        runtime, executor = self._current
        return runtime.bind(values) if values else (executor, [], [], ())

    def to_host(self, array: Any) -> np.ndarray[Any, Any]:
        values: np.ndarray[Any, Any] = self._relayed(array.shape, self._current[0].to_host(array))
        return values

    def _relayed(self, step: Any, value: Any) -> Any:
        """The value that this step of the call has on the second executor."""
        if self._current is self._second:
            self._noted.append((step, value))
            return value
        if not self._noted or self._noted[0][0] != step:
            raise DriverFaultError("the call takes a step that it did not take before")
        return self._noted.popleft()[1]

    def _relay_answers(self, executor: Executor) -> None:
        submit = executor.submit

        def submit_and_relay(
            stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
        ) -> None:
            submit(stage, memories, addresses, held_bytes)
            waits, mailbox = held_bytes is None, memories[-1]
            contents = memoryview(getattr(mailbox, "bytes", mailbox) if waits else bytearray())
            contents[:] = self._relayed(stage.launches, contents.tobytes())

        vars(executor)["submit"] = submit_and_relay
