"""A reduction as the kernels take it."""

from typing import Any

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.launch import can_run
from dpops._core.layout import WIDEST_WORD_BYTES, DType
from dpops._core.manifest import CONSTANTS
from dpops._ops.fold_runs import Fold
from dpops._ops.reductions import Reduction
from dpops._ops.scatter.job import Job, Options


def ordering(reducer: str, dtype: DType) -> dict[str, int]:
    """How to rank this dtype's bits so that the winner has the lowest rank."""
    sign_bit = -1 << (8 * dtype.itemsize - 1)
    infinity = np.array(np.inf, dtype).view(f"i{dtype.itemsize}") if dtype.kind == "f" else 0
    ranks = np.iinfo(f"i{max(4, dtype.itemsize)}")
    return {
        "is_bool": dtype.kind == "b",
        "infinity": int(infinity),
        "flip": (sign_bit if dtype.kind == "u" else 0) ^ (-1 if reducer.endswith("max") else 0),
        "nan_rank": ranks.max if reducer.startswith("f") else ranks.min,
    }


def arithmetic_record(reduction: Reduction, include_self: bool) -> tuple[int, ...]:
    """The kernels' `Arithmetic`. Floats are ordered in at least 32 bits, and negated for a max."""
    number, flip = reduction.number, CONSTANTS["bitwise"].get(reduction.reducer, 0)
    if reduction.selects and number.kind != "f":
        flip = ordering(reduction.reducer, number)["flip"]
    elif reduction.reducer.endswith("max"):
        flip = -1 << (8 * max(4, number.itemsize) - 1)
    return include_self, reduction.averages, flip


def selection_record(options: Options, dtype: DType, positions: int) -> dict[str, Any]:
    """The kernels' `Selection`."""
    reduction, include_self, _, arg, labels, *_ = options
    if positions >> 32 and dtype.itemsize < 8:
        raise ValueError(f"{positions:,} positions are too many to name a winner among")
    return ordering(reduction.reducer, dtype) | {
        "include_self": include_self,
        "labels": labels or UNUSED,
        "has_labels": labels is not None,
        "arg": arg or UNUSED,
        "wants_arg": arg is not None,
    }


def arithmetic_options(job: Job) -> tuple[int, ...]:
    reduction, include_self, *_ = job.options
    if reduction.is_long_mean:  # the kernels' `IntegerMean`
        return include_self, job.out.dtype.kind == "i", reduction.number.kind == "i"
    return arithmetic_record(reduction, include_self)


def selection_options(job: Job) -> dict[str, Any]:
    return selection_record(job.options, job.out.dtype, job.cells.positions)


def vector_lanes(dtype: DType) -> int:
    """Of the words in which a GPU folds rows that are aligned to them."""
    return min(4, WIDEST_WORD_BYTES // dtype.itemsize)


def _state_bytes(reduction: Reduction, lanes: int) -> int:
    if reduction.is_float_product:  # a significand and an exponent for each part
        return 32 if reduction.number.kind == "c" else 16
    parts = 2 if reduction.fold == "mean" else 1
    return max(8, parts * lanes * max(4, reduction.number.itemsize))


def fold_for(job: Job) -> Fold:
    """For the kernels that walk sorted runs, which need the updates evenly spaced."""
    job = job.with_even_updates()
    reduction = job.options.reduction
    itemsize, lanes = reduction.number.itemsize, vector_lanes(reduction.number)
    family = f"fold_{reduction.family}"
    is_whole = job.word_bytes >= lanes * itemsize and not job.options.arg
    if not (is_whole and can_run(job.builder, f"{family}_{lanes}")):
        lanes = 1
    if reduction.selects and lanes == 1:
        return Fold(
            f"select_{itemsize}", job.rows(itemsize), selection_options(job), max(8, 2 * itemsize)
        )
    rows, options = job.rows(lanes * itemsize), arithmetic_options(job)
    return Fold(f"{family}_{lanes}", rows, options, _state_bytes(reduction, lanes))
