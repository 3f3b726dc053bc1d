"""Run by test_intel_driver.py on a simulated GPU: build and launch every kernel, and print facts.

No kernel executes there, so its arguments need only be of the right kinds.
"""

import contextlib
import io
import json

import dpctl.memory

from dpops._core.manifest import CONSTANTS, FAMILIES, KERNELS
from dpops._core.plan import Launch
from dpops._sycl import compat
from dpops._sycl.devices import queue_for
from dpops._sycl.queues import executor_for
from dpops._tools.every_kernel import all_cases
from dpops._tools.rig import Rig
from dpops._tools.self_check import check


def launch(executor, kernel, memory):
    packing, group_size = kernel.packing, CONSTANTS["group_size"]
    zeros, scalars = (0,) * len(packing.word_bytes), bytes(packing.scalar_format.size)
    own = Launch(kernel, 4 * group_size, group_size, zeros, zeros, scalars)
    executor.submit((own,), [memory], [compat.address_of(memory)], None)


def refusal(executor, kernel):
    try:
        executor.workspace.load(kernel)
    except compat.BuildError as error:
        return str(error)
    return ""


def main():
    rig = Rig(queue_for())
    executor, device = executor_for(rig.queue), rig.device
    with contextlib.redirect_stdout(io.StringIO()):
        passed = check(rig, all_cases())
    memory = dpctl.memory.MemoryUSMDevice(4096, queue=rig.queue)
    for kernel in FAMILIES["gpu"].values():
        if not kernel.requires & device.lacks:
            launch(executor, kernel, memory)
    wide_before = len(executor.workspace.wide_kernels)
    if device.largest_bytes > 5 << 30:
        launch(
            executor, KERNELS["fill_4_any"], dpctl.memory.MemoryUSMDevice(5 << 30, queue=rig.queue)
        )
    facts = {
        "self_check_passed": passed,
        "device": [device.family, device.compute_units, device.cache_bytes, sorted(device.lacks)],
        "built": sorted(kernel.name for kernel in executor.workspace.kernels),
        "wide": [wide_before, len(executor.workspace.wide_kernels)],
        "refusal": refusal(executor, KERNELS["update_float64_gpu"]),
    }
    print("\nfacts:", json.dumps(facts), flush=True)


if __name__ == "__main__":
    main()
