"""The self-check's cases on the simulated driver, with the interpreter as the second executor."""

from typing import Any

import dpctl

from dpops._api.calls import use_runtime
from dpops._core.tuning import Tuning
from dpops._sycl.devices import describe
from dpops._tools.cases import Case
from dpops._tools.rig import on_queue
from tools.driver.rehearsal import Rehearsal
from tools.xe.families import FAMILIES
from tools.xe.rig import XeRig
from tools.xe.runtime import XeRuntime


class DriverRig(XeRig):
    def __init__(self) -> None:
        # Arc B's code can run the plans of a family that the interpreter does not have.
        name = describe(dpctl.select_gpu_device()).family
        use_runtime(runtime := XeRuntime(FAMILIES.get(name, FAMILIES["bmg"])))
        self.rehearsal = Rehearsal(runtime, runtime.executor)
        super().__init__(runtime)

    def use(self, tuning: Tuning) -> None:
        self.rehearsal.plan_for(tuning)

    def result_of(self, case: Case, usm_type: str = "device") -> Any:
        return self.rehearsal.call(
            lambda: case.ours(*self.upload(case, usm_type)),
            lambda queue: case.ours(*[on_queue(array, usm_type, queue) for array in case.arrays]),
        )
