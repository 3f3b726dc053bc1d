"""Intel's Level Zero driver, with no hardware. It builds and accepts kernels, but runs none."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dpops._core.manifest import KERNELS
from tests.drivers import offline

pytestmark = pytest.mark.intel_driver
MIB = 1 << 20
# The simulation's cache is implausible, so these are the families' own.
FACTS = {
    "dg2": ["dg2", 32, 16 * MIB, ["fp64"]],
    "bmg": ["bmg", 20, 18 * MIB // 20 * 20, []],
    "pvc": ["pvc", 64, 108 * MIB // 56 * 64, []],
}
LOGS = {"DPCTL_VERBOSITY": "error"} | dict.fromkeys(
    ("LogAllocationType", "LogAllocationMemoryPool", "LogAllocationStdout"), "1"
)


def simulate(product):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [offline.DRIVER, product, "-m", "tests.drivers.simulated"]
    return subprocess.run(
        command, env=os.environ | LOGS | {"PATH": path}, capture_output=True, text=True
    )


def test_every_module_is_valid():
    results = [
        subprocess.run(["spirv-val", kernel.path], capture_output=True, text=True)
        for kernel in KERNELS.values()
    ]
    assert [(result.args, result.stderr) for result in results if result.returncode] == []


@pytest.mark.parametrize("product", FACTS)
def test_every_kernel_is_built_and_launched(product, request):
    record, kernels = json.loads(offline.RECORD.read_text()), offline.kernels_for(product)
    are_unchanged = {(kernel, product) for kernel in kernels} <= offline.recorded_passes(record)
    if are_unchanged and record["compiler"] != offline.compiler_version():
        request.applymarker(pytest.mark.xfail(reason="the driver is newer than the record"))

    finished = simulate(product)
    assert (finished.returncode, finished.stderr) == (0, "")
    facts = json.loads(re.search(r"^facts: (.*)", finished.stdout, re.MULTILINE)[1])
    assert facts["device"] == FACTS[product]
    assert facts["built"] == sorted(kernel.name for kernel in kernels)
    assert facts["wide"] == [0, product != "dg2"]
    has_log = re.search(r"(?s)update_float64_gpu did not build.*log:.*Double", facts["refusal"])
    assert bool(has_log) == (product == "dg2")
    assert not facts["self_check_passed"], "no kernel ran, so the self-check must notice"
    allocations = set(re.findall(r"(?i)type: (\w+)", finished.stdout))
    assert "KERNEL_ISA" in allocations
    assert not allocations & {"PRIVATE_SURFACE", "SCRATCH_SURFACE"}
