"""The GPU's engines that gather each element's updates by atomics in scratch, then settle it."""

from typing import Any

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import INT32, INT64, NAMES
from dpops._core.launch import launch
from dpops._core.layout import View, round_up
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.atomics import tally
from dpops._ops.scatter.folds import arithmetic_options, selection_options
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import (
    NO_START,
    can_start_in_parts,
    confirm_for_out,
    start_apart,
    start_inside,
)
from dpops._primitives.fill import full

# Updates that may meet in one element, if what they lose to rounding is to stay under 2**-17 of
# its largest: with one sum of 64 bits, and with a second and finer one.
_ONE_SUM_BITS, MOST_SCALED_BITS = 23, 28
_SIGNIFICAND_BITS = 24


def _width(job: Job) -> int:
    return job.cells.row_bytes // job.options.reduction.number.itemsize


def _zeros(job: Job, *sizes: tuple[int, Any]) -> list[View]:
    """Arrays of these lengths and dtypes, cleared by one launch."""
    ends = np.cumsum([round_up(size * dtype.itemsize, 16) for size, dtype in sizes]).tolist()
    slot = full(job.builder, (ends[-1] // 8,), INT64, 0).slot
    pairs = zip([0, *ends], sizes, strict=False)
    return [View(slot, start, 0, (size,), (1,), dtype) for start, (size, dtype) in pairs]


def _count(job: Job, counts: View) -> None:
    ones = job.onto(counts).with_constant(np.ones((), INT32), reduction_for("add", INT32))
    tally(ones, "add_atomic_int32", counts, 1)


def _settle(job: Job, family: str, options: Any) -> None:
    confirm_for_out(job)
    start: tuple[Any, ...] = NO_START
    if can_start_in_parts(job) and job.cells.tile(job.out):
        _, start = start_inside(job, job.out.nbytes)
    else:
        start_apart(job)
    rows = job.rows(job.options.reduction.number.itemsize)
    launch(
        job.builder, family, job.cells.span * _width(job), rows=rows, options=options, start=start
    )


def add_scaled(job: Job) -> None:
    """Sums and means of float32 and float16. See kernels/ops/scatter/scaled_sums.py."""
    reduction, cells, width = job.options.reduction, job.cells, _width(job)
    size, name = cells.span * width, NAMES[reduction.number]
    bits = (cells.positions // cells.batches).bit_length()
    finer, precision = size if bits > _ONE_SUM_BITS else 0, 63 - max(bits, 2)
    peaks, sums, counts = _zeros(
        job, (size, INT32), (size + finer, INT64), (cells.span * reduction.averages, INT32)
    )
    gap = precision - _SIGNIFICAND_BITS + 1
    options = (
        *arithmetic_options(job),
        peaks,
        sums,
        counts if counts.size else UNUSED,
        precision,
        gap,
        finer,
    )
    tally(job, f"find_peaks_{name}", peaks, width, known=peaks)
    tally(job, f"add_scaled_{name}", sums, width, options, peaks)
    if reduction.averages:
        _count(job, counts)
    _settle(job, f"settle_scaled_{name}", options)


def add_whole(job: Job) -> None:
    """Sums and means of narrower integers, in 64 bits."""
    reduction, span, width = job.options.reduction, job.cells.span, _width(job)
    name = NAMES[reduction.number]
    sums, counts = _zeros(job, (span * width, INT64), (span, INT32))
    tally(job, f"add_whole_{name}", sums, width)
    _count(job, counts)
    _settle(job, f"settle_whole_{name}", (*arithmetic_options(job), sums, counts))


def hold_contest(job: Job) -> None:
    """Selections. A float's rank is not its bits, so its winner is fetched by position."""
    dtype, width = job.out.dtype, _width(job)
    needs_position = (
        dtype.kind == "f" or job.options.arg is not None or not job.options.include_self
    )
    passes, size = 1 + (dtype.itemsize == 8) + needs_position, job.cells.span * width
    digits = full(job.builder, (passes, size), INT32, np.iinfo(INT32).min)
    options = {"selection": selection_options(job), "digits": digits, "size": size}
    for digit in range(passes):
        own = digits.at(digit * size, (size,), (1,))
        tally(job, f"contest_{dtype.itemsize}", own, width, options | {"digit": digit}, digits)
    _settle(job, f"settle_contest_{dtype.itemsize}", options | {"digit": passes - 1})
