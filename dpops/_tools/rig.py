"""Test rigs, which run, check and time cases under any tuning profile."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import dpctl
import numpy as np

from dpops._api.calls import runtime_in_use
from dpops._core.dtypes import nearest_supported
from dpops._core.plan import Plan, Stage
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from dpops._sycl.compat import as_dpnp, tensor
from dpops._sycl.queues import executor_for, queue_with
from dpops._tools.cases import Array, Case


class Rig(ABC):
    """Wraps an executor, and records the plans that it runs and the kernels that it launches."""

    def __init__(self, executor: Any) -> None:
        self.plans: list[Plan] = []
        self.launched: set[str] = set()
        self._executor, run, submit = executor, executor.run, executor.submit
        self.device, self.tuning = executor.target.device, executor.target.tuning

        def recording_run(plan: Plan, *others: Any) -> Any:
            self.plans.append(plan)
            return run(plan, *others)

        def recording_submit(stage: Stage, *others: Any) -> None:
            self.launched.update([launch.kernel.name for launch in stage.launches])
            submit(stage, *others)

        executor.run, executor.submit = recording_run, recording_submit

    @abstractmethod
    def to_device(self, array: Array, usm_type: str) -> Any: ...

    def use(self, tuning: Tuning) -> None:
        self._executor.target = target_for(self.device, tuning)

    def supports(self, case: Case) -> bool:
        dtypes = [*(array.dtype for array in case.arrays), *map(np.dtype, case.other_dtypes)]
        return all(nearest_supported(dtype, self.device) == dtype for dtype in dtypes)

    def upload(self, case: Case, usm_type: str = "device") -> list[Any]:
        return [self.to_device(array, usm_type) for array in case.arrays]

    def result_of(self, case: Case, usm_type: str = "device") -> Any:
        return case.ours(*self.upload(case, usm_type))


def on_queue(array: Array, usm_type: str, queue: dpctl.SyclQueue) -> Any:
    return as_dpnp(tensor.asarray(array, usm_type=usm_type, sycl_queue=queue))


class QueueRig(Rig):
    """A rig on a private queue, so that no other call is planned for its tuning profile."""

    def __init__(self, like: dpctl.SyclQueue, tuning: Tuning | None = None) -> None:
        self.queue = queue_with(like, tuning=tuning)
        super().__init__(executor_for(self.queue))

    def to_device(self, array: Array, usm_type: str) -> Any:
        return on_queue(array, usm_type, self.queue)

    def seconds(self, call: Callable[[], Any]) -> float:
        self.queue.wait()
        start = time.perf_counter()
        call()
        self.queue.wait()
        return time.perf_counter() - start


def is_right(result: Any, expected: Any, tolerance: float, usm_type: str = "device") -> bool:
    if isinstance(expected, tuple):
        pairs = zip(result, expected, strict=True)
        return all(is_right(*pair, tolerance, usm_type) for pair in pairs)
    runtime = runtime_in_use()
    array = runtime.device_array(result)
    actual = runtime.to_host(array)
    if (actual.shape, actual.dtype, array.usm_type) != (expected.shape, expected.dtype, usm_type):
        return False
    if tolerance:
        return bool(np.allclose(actual, expected, rtol=tolerance, atol=0))
    return bool((actual == expected).all())
