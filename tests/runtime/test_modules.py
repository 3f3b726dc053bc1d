"""The shipped SPIR-V: its manifest, its validity, and what Intel's GPU compiler makes of it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from dpops._core.manifest import KERNELS
from dpops._sycl.devices import build_options

FOLDER = KERNELS["claim_gpu"].path.parent
GPU_KERNELS = [kernel for kernel in KERNELS.values() if kernel.shape != "cpu"]


def test_the_folder_holds_the_manifests_modules_and_stays_small():
    files = {path.name: path.stat().st_size for path in FOLDER.iterdir()}
    assert set(files) == {"manifest.json", *(kernel.path.name for kernel in KERNELS.values())}
    assert sum(files.values()) < 10_000_000


def test_only_double_arithmetic_requires_fp64():
    for name, kernel in KERNELS.items():
        is_double = "float64" in name or "complex128" in name
        has_double_states = name.startswith(("reduce_add_float", "share_add", "share_softmax"))
        assert ("fp64" in kernel.requires) == (is_double or has_double_states), name


def test_arguments_fit_the_smallest_limit():
    for kernel in GPU_KERNELS:
        assert 8 * (2 + len(kernel.packing.word_bytes)) < 1024


def run_all(commands):
    def run(command):
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    with ThreadPoolExecutor() as threads:
        return list(threads.map(run, commands))


@pytest.mark.offline_compiler
def test_every_module_is_valid():
    results = run_all(["spirv-val", kernel.path] for kernel in KERNELS.values())
    assert [(result.args, result.stdout) for result in results if result.returncode] == []


@pytest.mark.offline_compiler
@pytest.mark.parametrize(("device", "has_fp64"), [("tgllp", False), ("dg2", False), ("pvc", True)])
def test_every_gpu_module_compiles_without_spills(device, has_fp64, tmp_path):
    kernels = [kernel for kernel in GPU_KERNELS if has_fp64 or "fp64" not in kernel.requires]
    common = ["ocloc", "compile", "-spirv_input", "-device", device, "-out_dir", tmp_path]
    results = run_all(
        [*common, "-file", kernel.path, "-options", build_options(kernel, "opencl", is_gpu=True)]
        for kernel in kernels
    )
    faults = {
        kernel.name: result.stdout
        for kernel, result in zip(kernels, results, strict=True)
        if result.returncode or "spill" in result.stdout.lower()
    }
    assert faults == {}
    assert len(list(tmp_path.glob("*.bin"))) == len(kernels)
