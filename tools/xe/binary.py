"""A compiled kernel: its instructions, and what its binary asks of the driver."""

import pickle
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tools.xe import assembly, forms
from tools.xe.assembly import Code, Registers
from tools.xe.families import Family
from tools.xe.forms import require
from tools.xe.native import digest

# The driver adds the size of its implicit arguments here, and with none that is 0.
_KNOWN_RELOCATIONS = {"__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0"}


class Binary(NamedTuple):
    name: str
    assembly_path: Path
    info: dict[str, Any]  # its entry in the .ze_info section
    registers: Registers
    code: Code


def _column(table: Path, number: int) -> list[str]:
    return [row.split(", ")[number] for row in table.read_text().splitlines()[1:]]


def _read(folder: Path, name: str, family: Family) -> Binary:
    kernels = yaml.load((folder / ".ze_info").read_text(), yaml.CSafeLoader)["kernels"]
    (info,) = [kernel for kernel in kernels if kernel["name"] == name]
    symbols = _column(folder / ".symtab", 1)
    relocated = {symbols[int(number)] for number in _column(folder / f".rel.text.{name}", 2)}
    require(relocated <= _KNOWN_RELOCATIONS, f"{name} has relocations")
    require("per_thread_memory_buffers" not in info, f"{name} needs scratch or private memory")

    environment, path = info["execution_env"], folder / f".text.{name}.asm"
    registers = Registers(
        environment["grf_count"], family.register_bytes, family.flag_bytes, environment["simd_size"]
    )
    return Binary(name, path, info, registers, assembly.parse(path.read_text(), registers))


@cache
def _parser_digest() -> str:
    return digest(
        *[Path(file).read_text() for file in (__file__, assembly.__file__, forms.__file__)]
    )


def load(folder: Path, name: str, family: Family) -> Binary:
    """From what `compiler.disassembled` made. Parsing is slow, so its result is kept there."""
    kept = folder / f"{name}-{_parser_digest()}.pickle"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=folder) as work:
            Path(work, "parsed").write_bytes(pickle.dumps(_read(folder, name, family)))
            Path(work, "parsed").replace(kept)
    binary: Binary = pickle.loads(kept.read_bytes())
    return binary._replace(assembly_path=folder / binary.assembly_path.name)
