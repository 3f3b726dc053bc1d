"""The shipped SPIR-V and its manifest. tools/driver records what Intel's compiler makes of them."""

import json

from dpops._core.manifest import KERNELS
from kernels.build.digest import digest_of, source_digest

FOLDER = KERNELS["last_position_gpu"].path.parent


def test_the_folder_holds_the_manifests_modules_and_stays_small():
    files = {path.name: path.stat().st_size for path in FOLDER.iterdir()}
    assert set(files) == {"manifest.json", *(kernel.path.name for kernel in KERNELS.values())}
    assert sum(files.values()) < 11_000_000


def test_only_double_arithmetic_requires_fp64():
    for name, kernel in KERNELS.items():
        is_double = "float64" in name or "complex128" in name
        has_double_states = name.startswith(
            ("accumulate_add_float", "merge_path_add", "merge_path_mean", "merge_path_softmax")
        )
        assert ("fp64" in kernel.requires) == (is_double or has_double_states), name


def test_only_cpu_kernels_import_an_intrinsic_of_llvm():
    shapes = {kernel.shape for kernel in KERNELS.values() if b"llvm." in kernel.path.read_bytes()}
    assert shapes == {"cpu"}


def test_arguments_fit_the_smallest_limit():
    for kernel in KERNELS.values():
        assert 8 * len(kernel.packing.word_bytes) + kernel.packing.scalar_format.size <= 1024


def test_the_modules_come_from_a_whole_build_of_todays_source():
    assert json.loads((FOLDER / "manifest.json").read_bytes())["sources"] == source_digest()


def test_the_digest_follows_code_and_ignores_prose():
    code = "def double(x):\n    return 2 * x"
    explained = '"""Sums."""\ndef double(x):\n    """Twice."""\n    return (2*x)  # Exact.'
    assert digest_of(code) == digest_of(explained)
    others = [code.replace("2", other) for other in ("2.0", "3", "0", "None", "False")]
    assert len({digest_of(source) for source in (code, *others)}) == 6


def test_no_kernel_has_a_local_atomic_of_64_bits():
    """Arc A and Arc B would take a lock on the whole group for it."""
    assert [name for name, kernel in KERNELS.items() if "local_atomic64" in kernel.requires] == []
