"""Build dpops/_spirv: one SPIR-V module per variant, and the manifest that describes them."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from kernels.build.compiler import compile_kernel
from kernels.build.digest import source_digest
from kernels.build.entry import describe_parameters, entry_point
from kernels.build.variants import CONSTANTS, VARIANTS

_SHIPPED = Path(__file__).resolve().parents[2] / "dpops" / "_spirv"
_MANIFEST = _SHIPPED / "manifest.json"


def _compile(name: str) -> tuple[bytes, list[str]]:
    """The module, and what it requires of a device or its driver."""
    variant = VARIANTS[name]
    entry = entry_point(variant.function, variant.shape)
    return compile_kernel(*entry, name, variant.group_size, variant.is_scalar)


def _manifest(requirements: dict[str, list[str]], sources: str) -> str:
    """One line per parameter list and per kernel, so that a diff shows what changed."""
    signatures: dict[str, str] = {}
    kernels: dict[str, dict[str, Any]] = {}
    for name, variant in VARIANTS.items():
        parameters = json.dumps(describe_parameters(variant.function))
        kernels[name] = {
            "shape": variant.shape,
            "tile": variant.tile,
            "requires": requirements[name],
            "signature": signatures.setdefault(parameters, name),
        }
        if variant.state:
            kernels[name]["state"] = (variant.state.dtype.name, variant.state.lanes)
    tables = {
        "constants": CONSTANTS,
        "signatures": {name: json.loads(parameters) for parameters, name in signatures.items()},
        "kernels": kernels,
    }
    sections = ['"generated": "by tools/build-kernels from kernels/; do not edit"']
    sections.append(f'"sources": "{sources}"')
    for title, table in tables.items():
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in table.items())
        sections.append(f'"{title}": {{\n{lines}\n}}')
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _build(names: list[str]) -> Iterator[tuple[str, bytes, list[str]]]:
    with ProcessPoolExecutor() as pool:
        for name, (spirv, requires) in zip(names, pool.map(_compile, names), strict=True):
            yield name, spirv, requires


def _shipped_requirements() -> dict[str, list[str]]:
    entries = json.loads(_MANIFEST.read_text())["kernels"]
    return {name: entry["requires"] for name, entry in entries.items()}


def _check(every: int, first: int) -> None:
    requirements, names = _shipped_requirements(), [*VARIANTS][first % every :: every]
    for name, spirv, requires in _build(names):
        requirements[name] = requires
        if spirv != (_SHIPPED / f"{name}.spv").read_bytes():
            sys.exit(f"{name}.spv is not what kernels/ compiles to")
    if _MANIFEST.read_text() != _manifest(requirements, source_digest()):
        sys.exit("manifest.json is not what a whole build of kernels/ writes")
    print(f"{len(names)} of {len(VARIANTS)} modules were rebuilt, and are the same")


def _write(only: str | None) -> None:
    sources = "a partial build" if only else source_digest()
    requirements = _shipped_requirements() if only else {}
    names = [name for name in VARIANTS if name not in requirements or re.search(only or "", name)]
    for name, spirv, requires in _build(names):
        (module := _SHIPPED / f"{name}.spv").write_bytes(spirv)
        subprocess.run(["spirv-val", module], check=True)
        requirements[name] = requires
    for module in _SHIPPED.glob("*.spv"):
        if module.stem not in VARIANTS:
            module.unlink()
    _MANIFEST.write_text(_manifest(requirements, sources))
    print(f"built {len(names)} of {len(VARIANTS)} modules")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/build-kernels", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", metavar="REGEX", help="rebuild just the matching variants")
    choice.add_argument(
        "--check", nargs=2, type=int, metavar=("N", "K"), help="compare every Nth, from the Kth"
    )
    options = parser.parse_args()
    if options.check:
        _check(*options.check)
    else:
        _write(options.only)


if __name__ == "__main__":
    main()
