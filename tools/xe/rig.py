"""The self-check's cases on the interpreter, and what a run has reached."""

from typing import Any

import numpy as np

from dpops._tools.every_kernel import reachable_kernels
from dpops._tools.rig import Rig
from tools.xe.runtime import Array, HostArray, XeRuntime


class XeRig(Rig):
    """The public functions must be using this runtime."""

    def __init__(self, runtime: XeRuntime) -> None:
        super().__init__(runtime.executor)

    def to_device(self, array: HostArray, usm_type: str) -> Any:
        return Array.holding(array, usm_type)


def idle_kernels(runtime: XeRuntime) -> list[str]:
    """Those that the family could run, and has not."""
    workspace = runtime.executor.workspace
    launched = {kernel.name for kernel in (*workspace.kernels, *workspace.wide_kernels)}
    return sorted(reachable_kernels("gpu", workspace.device.lacks) - launched)


def coverage(runtime: XeRuntime) -> str:
    runs = np.concatenate([np.zeros(0, int), *[program.runs for program in runtime.programs]])
    idle = idle_kernels(runtime)
    return (
        f"{runtime.executor.workspace.device.name}: {len(runtime.programs)} kernels ran "
        f"{runs.sum():,} instructions, and reached {np.count_nonzero(runs):,} of their "
        f"{len(runs):,}. Not launched: {', '.join(idle) if 0 < len(idle) < 10 else len(idle)}."
    )
