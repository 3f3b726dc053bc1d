"""Build dpops/_spirv: one SPIR-V module per variant, and the manifest that describes them."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from kernels.build.compiler import compile_kernel
from kernels.build.digest import source_digest
from kernels.build.entry import describe_parameters, entry_point
from kernels.build.variants import CONSTANTS, NEED_REGISTERS, VARIANTS

_SHIPPED = Path(__file__).resolve().parents[2] / "dpops" / "_spirv"
_MANIFEST = _SHIPPED / "manifest.json"


def _compile(name: str) -> tuple[bytes, dict[str, Any]]:
    variant = VARIANTS[name]
    entry = entry_point(variant.function, variant.shape)
    spirv, requires = compile_kernel(*entry, name, variant.group_size, variant.is_scalar)
    requires += ["registers"] if name in NEED_REGISTERS else []
    return spirv, {"shape": variant.shape, "tile": variant.tile, "requires": requires}


def _manifest(entries: dict[str, dict[str, Any]], sources: str) -> str:
    """One line per parameter list and per kernel, so that a diff shows what changed."""
    signatures: dict[str, str] = {}
    kernels = {}
    for name, variant in VARIANTS.items():
        parameters = json.dumps(describe_parameters(variant.function))
        kernels[name] = {**entries[name], "signature": signatures.setdefault(parameters, name)}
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


def _build(names: list[str]) -> Iterator[tuple[str, bytes, dict[str, Any]]]:
    with ProcessPoolExecutor() as pool:
        for name, (spirv, entry) in zip(names, pool.map(_compile, names), strict=True):
            yield name, spirv, entry


def _check(every: int, first: int) -> None:
    text = _MANIFEST.read_text()
    entries, names = json.loads(text)["kernels"], [*VARIANTS][first % every :: every]
    for name, spirv, entry in _build(names):
        entries[name] = entry
        if spirv != (_SHIPPED / f"{name}.spv").read_bytes():
            sys.exit(f"{name}.spv is not what kernels/ compiles to")
    if text != _manifest(entries, source_digest()):
        sys.exit("manifest.json is not what a whole build of kernels/ writes")
    print(f"{len(names)} of {len(VARIANTS)} modules were rebuilt, and are the same")


def _write(only: str | None) -> None:
    sources = "a partial build" if only else source_digest()
    entries = json.loads(_MANIFEST.read_text())["kernels"] if only else {}
    names = [name for name in VARIANTS if name not in entries or re.search(only or "", name)]
    for name, spirv, entry in _build(names):
        (_SHIPPED / f"{name}.spv").write_bytes(spirv)
        entries[name] = entry
    for module in _SHIPPED.glob("*.spv"):
        if module.stem not in VARIANTS:
            module.unlink()
    _MANIFEST.write_text(_manifest(entries, sources))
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
