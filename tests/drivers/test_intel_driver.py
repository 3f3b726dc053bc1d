"""Intel's driver, with no hardware. It builds kernels and accepts launches, but runs none."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dpops._core.manifest import KERNELS
from dpops._tools.every_kernel import reachable_kernels
from tools.driver import offline

pytestmark = pytest.mark.intel_driver
MIB = 1 << 20
LEVEL_ZERO = "Intel(R) oneAPI Unified Runtime over Level-Zero"
PLATFORMS = (LEVEL_ZERO, f"{LEVEL_ZERO} V2", "Intel(R) OpenCL Graphics")
# A simulated discrete GPU reports an implausible cache, so those are the families' own.
FACTS = {
    "dg2": ["dg2", 32, 16 * MIB, ["fp64"]],
    "bmg": ["bmg", 20, 18 * MIB // 20 * 20, []],
    "pvc": ["pvc", 64, 108 * MIB // 56 * 64, []],
    "lnl": ["lnl", 8, 8 * MIB, []],
}
LOGS = dict.fromkeys(("LogAllocationType", "LogAllocationMemoryPool", "LogAllocationStdout"), "1")


def simulate(product, function, **variables):
    """The function's findings, and all that the process printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [offline.DRIVER, product, "-m", "tests.drivers.simulated", function]
    finished = subprocess.run(
        command, env=os.environ | variables | {"PATH": path}, capture_output=True, text=True
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    findings = re.search(r"^findings: (.*)", finished.stdout, re.MULTILINE)
    return json.loads(findings[1]), finished.stdout


def test_every_module_is_valid():
    results = [
        subprocess.run(["spirv-val", kernel.path], capture_output=True, text=True)
        for kernel in KERNELS.values()
    ]
    assert [(result.args, result.stderr) for result in results if result.returncode] == []


@pytest.mark.parametrize("product", FACTS)
def test_the_self_check_passes(product):
    found, printed = simulate(product, "self_check", DPCTL_VERBOSITY="error", **LOGS)
    assert found["passed"], re.findall(r".* memory: .*", printed)
    assert found["facts"] == dict.fromkeys(PLATFORMS, FACTS[product])
    usable = reachable_kernels("gpu", frozenset(FACTS[product][-1]))
    assert found["built"] == [sorted(usable)] * len(PLATFORMS)

    allocations = set(re.findall(r"(?i)type: (\w+)", printed))
    assert "KERNEL_ISA" in allocations
    # A newer compiler than the record's may spill, with no change of ours.
    if json.loads(offline.RECORD.read_text())["compiler"] == offline.compiler_version():
        assert not allocations & {"PRIVATE_SURFACE", "SCRATCH_SURFACE"}


def test_planted_faults_of_the_host_are_found():
    faults, _ = simulate("bmg", "planted_faults")
    assert faults.pop("none") == ""
    assert "OverflowError" in faults.pop("signed table")
    assert re.search(r"entry \d of a table is 0xffff.* the plan has", faults.pop("shifted table"))
    assert "where the plan has" in faults.pop("misread address")
    assert re.search(r"pointer \d of concat.* the plan has", faults.pop("wrong offset"))


def test_cpu_shaped_kernels_get_their_addresses():
    counts, _ = simulate("bmg", "cpu_shaped")
    assert len(counts) == len(PLATFORMS)
    assert min(counts) >= 4


def test_new_lengths_and_tables_need_no_allocation_and_no_blocking_copy():
    asked, _ = simulate("bmg", "allocations_and_waits")
    assert asked.pop("copy") >= 400
    assert asked == {}


def test_the_self_check_notices_that_no_kernel_ran():
    faults, _ = simulate("bmg", "with_no_answers")
    assert all(re.search("WRONG|RuntimeError: .* did not finish", text) for text in faults)


@pytest.mark.parametrize("product", ["dg2", "bmg"])
def test_a_wide_buffer_gets_its_own_build_and_a_failed_build_has_a_log(product):
    found, _ = simulate(product, "builds")
    assert [own["wide"] for own in found] == [[0, product != "dg2"]] * len(PLATFORMS)
    for own in found:
        has_log = re.search(r"(?s)update_float64_gpu did not build.*log:.*Double", own["refusal"])
        assert bool(has_log) == (product == "dg2")


def test_two_gpus_in_an_opencl_context_keep_their_build_options():
    found, _ = simulate("dg2", "two_gpus", CreateMultipleRootDevices="2")
    assert found["dpops"] == [True, True]
    assert not all(found["dpctl"]), "dpops/_sycl/opencl.py may no longer be needed"
    assert found["faults"] == [""] * 4
