"""Modelled costs of whole calls, from Intel's machine code as tools/xe interprets it.

Nothing here is a measurement. "Cycles" are engine cycles, and "lines" are accesses to 64 bytes of
global memory, both for each KB that the call must read or write. At its peak bandwidth an Arc B580
has 1000 cycles and 125 lines to spend on a KB. The last columns give the worst of a call's kernels.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

import dpops
from bench.report import table
from dpops._api.calls import use_runtime
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.self_check import fault
from tools.xe.cost import tally
from tools.xe.families import FAMILIES
from tools.xe.program import Program
from tools.xe.rig import XeRig
from tools.xe.runtime import Array, XeRuntime

_MEGABYTES = (1.0, 3.7, 13.0)
_FLOATS, _WORDS = ("float16", "float32"), ("uint8", "float16", "float32", "int64")


class Modelled(NamedTuple):
    case: Case
    read_bytes: int = 0  # if that is not the size of all the case's arrays


def _nbytes(arrays: Any) -> int:
    return sum(map(_nbytes, arrays)) if isinstance(arrays, tuple) else int(arrays.nbytes)


def _quantized(size: int, width: int, dtype: str) -> Modelled:
    arrays = cases.concat(size // (2 * width), (width, width), dtype).arrays
    return Modelled(
        Case(
            "concat_quantized",
            arrays,
            lambda *parts: dpops.concat_quantized(parts, [2, 3], axis=1, dtype=dtype),
            lambda a, b: np.hstack([2 * a, 3 * b]),
        )
    )


def _gather_reduce(size: int, width: int, dtype: str) -> Modelled:
    """The Segments is made beforehand, as a program that reuses it would."""
    case = cases.gather_reduce("add", size // width // 8, size // width, width, dtype)
    x, indices, ids, weights = case.arrays
    segments = dpops.Segments(Array.holding(ids), len(x))
    case = case._replace(ours=lambda x, i, _, w: dpops.gather_reduce(x, i, segments, weights=w))
    return Modelled(case, _nbytes((x[indices], indices, weights)))


def _scatter(reduce: str, crowding: int, way: str = "") -> Callable[[int, int, str], Modelled]:
    return lambda size, width, dtype: Modelled(
        cases.scatter(reduce, size // width // crowding, size // width, width, dtype, way)
    )


def _plain(make: Callable[[int, int, str], Case]) -> Callable[[int, int, str], Modelled]:
    return lambda size, width, dtype: Modelled(make(size // width, width, dtype))


def _pass(size: int, width: int, dtype: str) -> Modelled:
    """A sort makes a pass for each byte of its dtype, which reads and writes all the values."""
    case = cases.sort((size,), dtype)
    return Modelled(case, _nbytes(case.arrays) * (2 * np.dtype(dtype).itemsize - 1))


_nonzero = _plain(lambda n, w, dtype: cases.nonzero((n, w) if w > 1 else n, dtype))
_gather = _plain(lambda n, w, dtype: cases.gather(n, n, w, dtype))
_concat = _plain(lambda n, w, dtype: cases.concat(n, (w * 3 // 8, w - w * 3 // 8), dtype))
_unique = _plain(
    lambda n, w, dtype: Case("unique", cases.unique(n, dtype).arrays, dpops.numpy.unique, np.unique)
)
# Each maker takes the main array's elements, the width of its rows, and its dtype.
_CALLS: dict[str, tuple[Callable[[int, int, str], Modelled], tuple[int, ...], tuple[str, ...]]] = {
    "nonzero": (_nonzero, (1, 500), ("bool", "float32")),
    "compress": (_plain(cases.compress), (1, 3, 64), _WORDS),
    "gather": (_gather, (1, 3, 64), _WORDS),
    "concat": (_concat, (8, 100, 4096), _WORDS),
    "gather_reduce": (_gather_reduce, (20, 64, 256), _FLOATS),
    "set": (_scatter("set", 1), (1,), _WORDS),
    "set of rows": (_scatter("set", 1), (20, 64), _FLOATS),
    "add in any order": (_scatter("add", 8, "any order"), (1,), ("int32", "float32", "int64")),
    "add": (_scatter("add", 8), (1,), _FLOATS),
    "add of rows": (_scatter("add", 8), (20, 64, 256), _FLOATS),
    "concat_quantized": (_quantized, (100, 256), ("int8",)),
    "unique": (_unique, (1,), ("int32",)),
    "sort": (_plain(lambda n, w, dtype: cases.sort((n,), dtype)), (1,), _WORDS),
    "a pass of the sort": (_pass, (1,), _WORDS),
    "argsort": (_plain(lambda n, w, dtype: cases.argsort((n,), dtype)), (1,), _WORDS),
    "argsort of rows": (
        _plain(lambda n, w, dtype: cases.argsort((n, w), dtype)),
        (20, 900),
        _FLOATS,
    ),
    "top_k": (_plain(lambda n, w, dtype: cases.top_k((n, w), 8, dtype)), (700, 40_000), _FLOATS),
    "argmin": (_plain(lambda n, w, dtype: cases.argmin((n, w), 1, dtype)), (20, 40_000), _WORDS),
}


class Cost(NamedTuple):
    cycles: float
    lines: float
    registers: int
    simd: int
    local_kb: float

    def as_cells(self) -> list[str]:
        return [f"{number:.0f}" for number in self]


def _cost(programs: list[Program], nbytes: int) -> Cost:
    total = sum(map(tally, programs), Counter[str]())
    return Cost(
        cycles=total["cycles"] * 1e3 / nbytes,
        lines=total["lines"] * 1e3 / nbytes,
        registers=max(program.binary.registers.general for program in programs),
        simd=min(program.binary.registers.simd for program in programs),
        local_kb=max(program.environment.get("slm_size", 0) for program in programs) / 1024,
    )


def _costs(rig: XeRig, runtime: XeRuntime, modelled: Modelled) -> Iterator[tuple[str, Cost]]:
    """The cost of the whole call, whose result is checked first, and then that of each kernel."""
    case = modelled.case
    for program in runtime.programs:
        program.clear_counts()
    if problem := fault(rig, case):
        sys.exit(problem)
    nbytes = (modelled.read_bytes or _nbytes(case.arrays)) + _nbytes(case.reference(*case.arrays))
    programs = [program for program in runtime.programs if program.runs.any()]
    yield "", _cost(programs, nbytes)
    yield from ((program.binary.name, _cost([program], nbytes)) for program in programs)


def _summary(name: str, costs: list[Cost]) -> list[str]:
    cycles, lines, registers, simd, local_kb = zip(*costs, strict=True)
    worst = Cost(0, geometric_mean(lines), max(registers), min(simd), max(local_kb))
    return [name, f"{geometric_mean(cycles):.0f} ({max(cycles):.0f})", *worst.as_cells()[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.model", description=__doc__)
    parser.add_argument("--family", choices=FAMILIES, default="bmg")
    parser.add_argument("--only", default="", metavar="REGEX", help="just the matching cases")
    parser.add_argument("--kernels", action="store_true", help="also give each kernel's share")
    parser.add_argument("--megabytes", type=float, nargs="+", default=_MEGABYTES)
    options = parser.parse_args()
    use_runtime(runtime := XeRuntime(FAMILIES[options.family]))
    rig, runtime.executor.settings.counts_lines = XeRig(runtime), True
    rows, summaries = [], []
    for name, (make, widths, dtypes) in _CALLS.items():
        costs = []
        for width, dtype, megabytes in product(widths, dtypes, options.megabytes):
            label = f"{name}: {dtype}, width {width}, {megabytes:g} MB"
            if re.search(options.only, label):
                size = int(megabytes * 1e6) // np.dtype(dtype).itemsize
                (_, cost), *kernels = _costs(rig, runtime, make(size, width, dtype))
                costs.append(cost)
                rows.append([label, *cost.as_cells()])
                rows += [[f"· {k}", *each.as_cells()] for k, each in kernels if options.kernels]
        summaries += [_summary(name, costs)] if costs else []
    header = ["Lines", "Registers", "SIMD", "Local KB"]
    print(f"Modelled for the {runtime.executor.workspace.device.name}.", end="\n\n")
    print(table(["Case", "Cycles", *header], rows), end="\n\n")
    print(table(["Geometric mean (worst)", "Cycles", *header], summaries))


if __name__ == "__main__":
    main()
