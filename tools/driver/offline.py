"""Compile the GPU modules with Intel's current compiler, for each family, and refuse a spill.

That compiler changes with no commit of ours. So passes are recorded in compiled.json, and a module
fails only where it, or its options, differ from that record. Commit the record with the modules.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dpops._core.families import needing_registers
from dpops._core.manifest import FAMILIES, Kernel
from dpops._sycl.devices import build_options
from tools.xe.compiler import DRIVER

RECORD = Path(__file__).with_name("compiled.json")
PRODUCTS = ("tgllp", "dg2", "mtl", "lnl", "bmg", "ptl", "pvc")
WITHOUT_FP64 = ("tgllp", "dg2")


def kernels_for(product: str) -> list[Kernel]:
    kernels = FAMILIES["gpu"].values()
    has_fp64 = product not in WITHOUT_FP64
    return [kernel for kernel in kernels if has_fp64 or "fp64" not in kernel.requires]


def compiler_version() -> str:
    return subprocess.check_output([DRIVER, "version"], text=True).strip()


def _digest(kernel: Kernel) -> str:
    return hashlib.sha256(kernel.path.read_bytes()).hexdigest()[:12]


def _options(kernel: Kernel, product: str) -> str:
    return build_options(kernel, "opencl", product)


def _entry(kernel: Kernel, product: str) -> str:
    """A product's name in the record, with a mark if it is told to use the large register file."""
    return product + "+" * (kernel.name in needing_registers(product))


def recorded_passes(record: dict[str, Any]) -> set[tuple[Kernel, str]]:
    """Pairs of a kernel and a product, for the modules that have not changed since."""
    passes = set[tuple[Kernel, str]]()
    for kernel in FAMILIES["gpu"].values():
        digest, *entries = record["passed"].get(kernel.name, "none").split()
        if digest == _digest(kernel):
            passes.update((kernel, each) for each in PRODUCTS if _entry(kernel, each) in entries)
    return passes


def fault(kernel: Kernel, product: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [DRIVER, "ocloc", "compile", "-spirv_input", "-device", product]
        command += ["-out_dir", folder, "-file", kernel.path, "-options", _options(kernel, product)]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        is_built = not run.returncode and any(Path(folder).glob("*.bin"))
    return "" if is_built and "spill" not in run.stdout.lower() else run.stdout.strip() or "crashed"


def _write_record(passes: set[tuple[Kernel, str]]) -> None:
    passed = {
        kernel.name: " ".join(
            [_digest(kernel), *(_entry(kernel, p) for p in PRODUCTS if (kernel, p) in passes)]
        )
        for kernel in FAMILIES["gpu"].values()
    }
    record = {"compiler": compiler_version(), "passed": passed}
    RECORD.write_text(json.dumps(record, indent=0) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.driver.offline", description=__doc__)
    parser.add_argument("products", nargs="*", default=PRODUCTS, help=" ".join(PRODUCTS))
    parser.add_argument("--again", type=int, metavar="N", help="also every Nth recorded pass")
    parser.add_argument("--record", action="store_true", help="add the passes to the record")
    options = parser.parse_args()

    record = json.loads(RECORD.read_text())
    passes, version = recorded_passes(record), compiler_version()
    pairs = [(kernel, product) for product in options.products for kernel in kernels_for(product)]
    todo = [pair for pair in pairs if pair not in passes]
    todo += [pair for pair in pairs if pair in passes][:: options.again] if options.again else []
    print(f"{version}: compiling {len(todo)} of {len(pairs)}", flush=True)
    failed = False
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        faults = tqdm(threads.map(lambda pair: fault(*pair), todo), total=len(todo), disable=None)
        for (kernel, product), text in zip(todo, faults, strict=True):
            is_ours = (kernel, product) not in passes or version == record["compiler"]
            if text:
                verdict = "FAILED" if is_ours else "the new compiler differs"
                print(f"{verdict}: {kernel.name} on {product}: {text}", flush=True)
                passes.discard((kernel, product))
                failed |= is_ours
            else:
                passes.add((kernel, product))
    if options.record:
        _write_record(passes)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
