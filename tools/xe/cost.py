"""What typical calls execute, and whether that or memory would bound them on an Arc B580.

This is a model of throughput, and no measurement. Every engine is busy, nothing waits, and a launch
is free. An instruction takes its pipe for as many cycles as its widest operand, with its stride,
fills registers. float64 does one lane a cycle, and extended math four. A branch, message or sync
takes one issue slot. "best" lets the pipes and those slots overlap fully, and "worst" not at all.
A core serves one line of 64 bytes of global memory a cycle. Memory moves only the bytes that the
call must, at its peak rate. Atomics and local memory cost no more than their messages.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import dpops
from dpops._api.calls import use_runtime
from dpops._core.layout import ceil_div
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.self_check import fault
from tools.xe.families import FAMILIES
from tools.xe.forms import FLOATS, TYPE_BYTES, Form
from tools.xe.program import Program
from tools.xe.rig import XeRig
from tools.xe.runtime import Array, XeRuntime

_FAMILY = FAMILIES["bmg"]
_ENGINES, _HERTZ, _BYTES_PER_SECOND = 160, 2.85e9, 456e9
_PIPES = ("integer", "float", "other")
_COUNTS = ("instructions", "cycles", "global", "local", "lines", "atomics")


def pipe_and_cycles(form: Form) -> tuple[str, int]:
    if not form.operands:
        return "other", 1
    types = {operand.type for operand in form.operands}
    if "df" in types:
        return "float", form.width
    if form.opcode.startswith("math."):
        return "integer", ceil_div(form.width, 4)  # these two share a port
    destination = form.operands[0]
    widest = max(
        TYPE_BYTES[destination.type] * destination.stride, *map(TYPE_BYTES.__getitem__, types)
    )
    cycles = ceil_div(form.width * widest, _FAMILY.register_bytes)
    return "float" if types & FLOATS else "integer", cycles


def tally(program: Program) -> Counter[str]:
    totals, numbers, records = Counter[str](), program.code.form_numbers, program.records
    weights = (program.runs, records["lanes"], records["lines"])
    columns = [np.bincount(numbers, column) for column in weights]
    for form, (runs, lanes, lines) in zip(
        program.code.forms, np.array(columns, int).T.tolist(), strict=True
    ):
        pipe, cycles = pipe_and_cycles(form)
        totals.update({"instructions": runs, pipe: runs * cycles, "cycles": runs * cycles})
        if form.message and form.message.space == "LOCAL":
            totals["local"] += runs
        elif form.message:
            is_atomic = form.message.action not in ("LOAD", "STORE")
            totals.update({"global": runs, "lines": lines, "atomics": lanes * is_atomic})
    return totals


def _nbytes(arrays: Any) -> int:
    return sum(map(_nbytes, arrays)) if isinstance(arrays, tuple) else int(arrays.nbytes)


def _typical(size: int) -> Iterator[tuple[str, Case]]:
    rows = size // 64
    yield "nonzero, a fifth set", cases.nonzero(size, "bool")
    yield "nonzero, 2 axes", cases.nonzero((size // 512, 512), "bool")
    yield "compress", cases.compress(size, 1, "float32")
    yield "gather", cases.gather(size, size, 1, "float32")
    yield "gather rows of 64", cases.gather(rows, rows, 64, "float32")
    yield "add", cases.scatter("add", size // 8, size, 1, "float32")
    yield "add, any order", cases.scatter("add", size // 8, size, 1, "float32", "any order")
    yield "add rows of 64", cases.scatter("add", rows // 8, rows, 64, "float32")
    yield "set", cases.scatter("set", size, size, 1, "float32")
    yield "set rows of 64", cases.scatter("set", rows, rows, 64, "float32")
    yield "concat, flat", cases.concat(1, (size // 2, size // 2), "float32")
    yield "concat columns 3 + 5", cases.concat(size // 8, (3, 5), "float32")
    quantized = Case(
        "concat_quantized",
        cases.concat(size // 512, (256, 256), "int8").arrays,
        lambda *parts: dpops.concat_quantized(parts, [2, 3], axis=1, dtype="int8"),
        lambda a, b: np.hstack([2 * a, 3 * b]),
    )
    yield "concat_quantized int8", quantized
    values = cases.unique(size, "int32").arrays
    yield "unique int32", Case("unique", values, dpops.numpy.unique, np.unique)


def _measured_cases(size: int) -> Iterator[tuple[str, Case, int]]:
    """Each with the bytes that it must read."""
    yield from ((name, case, _nbytes(case.arrays)) for name, case in _typical(size))
    case = cases.gather_reduce("add", size // 512, size // 64, 64, "float32")
    x, indices, ids, weights = case.arrays
    segments = dpops.Segments(Array.holding(ids), len(x))
    case = case._replace(ours=lambda x, i, _, w: dpops.gather_reduce(x, i, segments, weights=w))
    yield "gather_reduce rows of 64", case, _nbytes((x[indices], indices, weights))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.xe.cost", description=__doc__)
    parser.add_argument("elements", type=int, nargs="?", default=1 << 22)
    size = parser.parse_args().elements
    use_runtime(runtime := XeRuntime(_FAMILY))
    rig, runtime.executor.settings.counts_lines = XeRig(runtime), True
    print(f"Modelled, for {size:,} elements. Counts are for each KB that must move, times in µs.")
    names = ("MB", *_COUNTS, "memory", "best", "worst", "cache")
    print(f"{'':25}" + "".join(f"{name[:8]:>9}" for name in names))
    for name, case, read_bytes in _measured_cases(size):
        for program in runtime.programs:
            program.clear_counts()
        if problem := fault(rig, case):
            print(problem)
            return 1
        total = sum(map(tally, runtime.programs), Counter[str]())
        nbytes = read_bytes + _nbytes(case.reference(*case.arrays))
        seconds = (
            nbytes / _BYTES_PER_SECOND,
            max(total[pipe] for pipe in _PIPES) / _ENGINES / _HERTZ,
            total["cycles"] / _ENGINES / _HERTZ,
            total["lines"] / _FAMILY.device.compute_units / _HERTZ,
        )
        counts = [total[count] * 1e3 / nbytes for count in _COUNTS]
        numbers = (nbytes / 1e6, *counts, *(time * 1e6 for time in seconds))
        print(f"{name:25}" + "".join(f"{number:9.1f}" for number in numbers), flush=True)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
