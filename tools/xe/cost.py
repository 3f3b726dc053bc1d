"""A model of what a kernel's instructions cost on an Intel GPU. bench/model.py reports it.

It models throughput, and measures nothing. Every engine is busy, nothing waits, and a launch is
free. An instruction takes its pipe for as many cycles as its widest operand, with its stride, fills
registers. float64 does one lane a cycle, and extended math four. A branch, message or sync takes
one issue slot. Pipes do not overlap. Atomics and local memory cost no more than their messages.
"""

from collections import Counter

import numpy as np

from dpops._core.layout import ceil_div
from tools.xe.forms import FLOATS, TYPE_BYTES, Form
from tools.xe.program import Program


def pipe_and_cycles(form: Form, register_bytes: int) -> tuple[str, int]:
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
    cycles = ceil_div(form.width * widest, register_bytes)
    return "float" if types & FLOATS else "integer", cycles


def tally(program: Program) -> Counter[str]:
    totals, numbers, records = Counter[str](), program.code.form_numbers, program.records
    weights = (program.runs, records["lanes"], records["lines"])
    columns = [np.bincount(numbers, column) for column in weights]
    for form, (runs, lanes, lines) in zip(
        program.code.forms, np.array(columns, int).T.tolist(), strict=True
    ):
        pipe, cycles = pipe_and_cycles(form, program.binary.registers.nbytes)
        totals.update({"instructions": runs, pipe: runs * cycles, "cycles": runs * cycles})
        if form.message and form.message.space == "LOCAL":
            totals["local"] += runs
        elif form.message:
            is_atomic = form.message.action not in ("LOAD", "STORE")
            totals.update({"global": runs, "lines": lines, "atomics": lanes * is_atomic})
    return totals
