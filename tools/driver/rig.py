"""The self-check's cases on the simulated driver."""

from typing import Any

import dpctl

from dpops._core.tuning import Tuning
from dpops._sycl.compat import as_dpnp, tensor
from dpops._tools.cases import Array, Case
from dpops._tools.rig import Rig
from tools.driver.rehearsal import Rehearsal


class DriverRig(Rig):
    def __init__(self, rehearsal: Rehearsal) -> None:
        super().__init__(rehearsal.gpu)
        self._rehearsal, self._queue = rehearsal, rehearsal.cpu.queue

    def to_device(self, array: Array, usm_type: str) -> Any:
        return as_dpnp(tensor.asarray(array, usm_type=usm_type, sycl_queue=self._queue))

    def use(self, tuning: Tuning) -> None:
        self._rehearsal.plan_for(tuning)

    def result_of(self, case: Case, usm_type: str = "device") -> Any:
        def on(queue: dpctl.SyclQueue) -> Any:
            self._queue = queue
            return case.ours(*self.upload(case, usm_type))

        return self._rehearsal.call(on)
