"""Build dpops/_spirv: one SPIR-V module per variant, and the manifest that describes them."""

import argparse
import json
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from kernels.build.compiler import compile_kernel
from kernels.build.entry import describe_parameters, entry_point
from kernels.build.variants import CONSTANTS, NEED_REGISTERS, VARIANTS

_SHIPPED = Path(__file__).resolve().parents[2] / "dpops" / "_spirv"


def _compile(name: str) -> tuple[bytes, dict[str, Any]]:
    variant = VARIANTS[name]
    entry = entry_point(variant.function, variant.shape)
    spirv, requires = compile_kernel(*entry, name, variant.group_size, variant.is_scalar)
    requires += ["registers"] if name in NEED_REGISTERS else []
    return spirv, {"shape": variant.shape, "tile": variant.tile, "requires": requires}


def _manifest(entries: dict[str, dict[str, Any]]) -> str:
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
    sections = ['"generated": "by scripts/build-kernels from kernels/; do not edit"']
    for title, table in tables.items():
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in table.items())
        sections.append(f'"{title}": {{\n{lines}\n}}')
    return "{\n" + ",\n".join(sections) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-kernels", description=__doc__)
    parser.add_argument("--out", type=Path, default=_SHIPPED, help="the folder to build into")
    parser.add_argument("--only", metavar="REGEX", help="rebuild just the matching variants")
    options = parser.parse_args()
    manifest = options.out / "manifest.json"
    entries = json.loads(manifest.read_text())["kernels"] if options.only else {}
    names = [name for name in VARIANTS if name not in entries or re.search(options.only, name)]

    options.out.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        for name, (spirv, entry) in zip(names, pool.map(_compile, names), strict=True):
            (options.out / f"{name}.spv").write_bytes(spirv)
            entries[name] = entry
    for module in options.out.glob("*.spv"):
        if module.stem not in VARIANTS:
            module.unlink()
    manifest.write_text(_manifest(entries))
    print(f"built {len(names)} of {len(VARIANTS)} modules in {options.out}")


if __name__ == "__main__":
    main()
