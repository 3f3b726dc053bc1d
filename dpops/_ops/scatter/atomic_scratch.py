"""The GPU's engines that reduce by integer atomics in scratch, and then finalize each element.

Integer atomics give the same total in any order, so these are reproducible without a sort.
"""

from typing import Any

import numpy as np

from dpops._core.dtypes import INT32, INT64, NAMES
from dpops._core.launch import can_run, launch
from dpops._core.layout import DType, View, round_up
from dpops._core.lean import LEAN_LIMIT
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.atomics import atomic_pass
from dpops._ops.scatter.folds import arithmetic_options, ranking_options
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import (
    arrange_old_values,
    can_copy_in_parts,
    fill_arg,
    wait_for_check,
)
from dpops._primitives.fill import full

# Each update loses a little to rounding. For an element to lose under 2**-17 of its largest
# update, at most 2**23 may meet in one sum of 64 bits, or 2**28 with a second and finer sum.
_ONE_SUM_BITS, _TWO_SUMS_BITS = 23, 28
_SIGNIFICAND_BITS = 24


def _has_kernel(job: Job, family: str) -> bool:
    """Counts and positions are kept in int32. An element may have two totals."""
    fits = job.cells.positions < 1 << 30 and 2 * job.cells.span * job.row_numbers < LEAN_LIMIT
    return fits and can_run(job.builder, family)


def _zeros(job: Job, *arrays: tuple[int, DType]) -> list[View]:
    """Arrays of these lengths and dtypes, in one allocation so that one launch clears them."""
    ends = np.cumsum([round_up(size * dtype.itemsize, 16) for size, dtype in arrays]).tolist()
    slot = full(job.builder, (ends[-1] // 8,), INT64, 0).slot
    pairs = zip([0, *ends], arrays, strict=False)
    return [View(slot, start, 0, (size,), (1,), dtype) for start, (size, dtype) in pairs]


def _count_updates(job: Job, counts: View) -> None:
    ones = job.onto(counts).with_constant(np.ones((), INT32), reduction_for("add", INT32))
    atomic_pass(ones, "atomic_add_int32", counts, cell_stride=1)


def _finalize(job: Job, family: str, options: dict[str, Any]) -> None:
    """Turn each element's totals into its result. The atomics have checked the indices."""
    wait_for_check(job)
    visits_every_element = can_copy_in_parts(job) and job.cells.cover(job.out)
    old_values = arrange_old_values(job, job.out.nbytes if visits_every_element else 0)
    rows, size = job.rows(job.reduction.number.itemsize), job.cells.span * job.row_numbers
    launch(job.builder, family, size, rows=rows, options=options, old_values=old_values)


def _count_bits(job: Job) -> int:
    """The bits needed to count the updates that may meet in one element."""
    return (job.cells.positions // job.cells.batches).bit_length()


def can_use_fixed_point(job: Job) -> bool:
    return (
        job.reduction.reducer == "add"
        and _has_kernel(job, f"add_fixed_point_{NAMES[job.reduction.number]}")
        and _count_bits(job) <= _TWO_SUMS_BITS
    )


def fixed_point_sum(job: Job) -> None:
    """Sums and means of float32 and float16. kernels/ops/scatter/fixed_point.py has the method."""
    reduction, width, count_bits = job.reduction, job.row_numbers, _count_bits(job)
    size, name = job.cells.span * width, NAMES[reduction.number]
    fine_size = size if count_bits > _ONE_SUM_BITS else 0
    precision = 63 - max(count_bits, 2)
    exponents, sums, counts = _zeros(
        job, (size, INT32), (size + fine_size, INT64), (job.cells.span * reduction.averages, INT32)
    )
    options = {
        "arithmetic": arithmetic_options(job),
        "exponents": exponents,
        "sums": sums,
        "counts": counts if reduction.averages else None,
        "precision": precision,
        "fine_bits": precision - _SIGNIFICAND_BITS + 1,
        "fine_offset": fine_size,
    }
    atomic_pass(job, f"find_exponents_{name}", exponents, width, earlier=exponents)
    atomic_pass(job, f"add_fixed_point_{name}", sums, width, options, earlier=exponents)
    if reduction.averages:
        _count_updates(job, counts)
    _finalize(job, f"finalize_fixed_point_{name}", options)


def can_sum_in_int64(job: Job) -> bool:
    return job.reduction.reducer == "add" and _has_kernel(
        job, f"add_integer_{NAMES[job.reduction.number]}"
    )


def integer_sum(job: Job) -> None:
    """Means of int32, and sums into memory that allows no atomics, from 64-bit sums and counts."""
    span, width, name = job.cells.span, job.row_numbers, NAMES[job.reduction.number]
    sums, counts = _zeros(job, (span * width, INT64), (span, INT32))
    atomic_pass(job, f"add_integer_{name}", sums, width)
    _count_updates(job, counts)
    options = {"arithmetic": arithmetic_options(job), "sums": sums, "counts": counts}
    _finalize(job, f"finalize_integer_{name}", options)


def can_find_argmin(job: Job) -> bool:
    return job.reduction.selects and _has_kernel(job, f"atomic_argmin_{job.out.dtype.itemsize}")


def argmin(job: Job) -> None:
    """Every min and max, with or without an arg, as the argmin of the updates' ranks.

    Each pass finds one 32-bit digit of the winner: those of its rank, and then its position.
    An integer's rank gives back its value. A float's does not, so its winner is read again.
    """
    fill_arg(job)
    dtype, width = job.out.dtype, job.row_numbers
    needs_position = dtype.kind == "f" or job.arg is not None or not job.include_self
    passes, size = 1 + (dtype.itemsize == 8) + needs_position, job.cells.span * width
    digits = full(job.builder, (passes, size), INT32, np.iinfo(INT32).min)
    options = {"ranking": ranking_options(job), "digits": digits, "size": size}
    for digit in range(passes):
        family, totals = f"atomic_argmin_{dtype.itemsize}", digits.at(digit * size, (size,), (1,))
        atomic_pass(job, family, totals, width, options | {"digit": digit}, earlier=digits)
    _finalize(job, f"finalize_argmin_{dtype.itemsize}", options | {"digit": passes - 1})
