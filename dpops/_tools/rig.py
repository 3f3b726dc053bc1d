"""A queue of its own on which cases are run, checked and timed under any tuning row."""

import time
from collections.abc import Callable
from typing import Any

import dpctl
import numpy as np

from dpops._core.dtypes import nearest_supported
from dpops._core.plan import Launch, Plan
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from dpops._sycl.compat import as_dpnp, tensor
from dpops._sycl.queues import executor_for, queue_with
from dpops._tools.cases import Case


class Rig:
    """It notes the plans that it runs, and the names of the kernels that it launches."""

    def __init__(self, like: dpctl.SyclQueue, tuning: Tuning | None = None) -> None:
        self.queue = queue_with(like, tuning=tuning)
        self.plans: list[Plan] = []
        self.launched: set[str] = set()
        executor: Any = executor_for(self.queue)
        self._executor, run, submit = executor, executor.run, executor.submit
        self.device, self.tuning = executor.target.device, executor.target.tuning

        def noted_run(plan: Plan, *others: Any) -> Any:
            self.plans.append(plan)
            return run(plan, *others)

        def noted_submit(launches: tuple[Launch, ...], *others: Any) -> None:
            self.launched.update([launch.kernel.name for launch in launches])
            submit(launches, *others)

        executor.run, executor.submit = noted_run, noted_submit

    def use(self, tuning: Tuning) -> None:
        self._executor.target = target_for(self.device, tuning)

    def can_hold(self, case: Case) -> bool:
        dtypes = [*(own.dtype for own in case.arrays), *map(np.dtype, case.other_dtypes)]
        return all(nearest_supported(dtype, self.device) == dtype for dtype in dtypes)

    def upload(self, case: Case) -> list[Any]:
        return [as_dpnp(tensor.asarray(array, sycl_queue=self.queue)) for array in case.arrays]

    def seconds(self, call: Callable[[], Any]) -> float:
        self.queue.wait()
        start = time.perf_counter()
        call()
        self.queue.wait()
        return time.perf_counter() - start


def is_right(result: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple):
        return all(is_right(a, b, tolerance) for a, b in zip(result, expected, strict=True))
    own = tensor.asnumpy(result.get_array())
    if (own.shape, own.dtype) != (expected.shape, expected.dtype):
        return False
    return bool(np.allclose(own, expected, tolerance, 0) if tolerance else (own == expected).all())
