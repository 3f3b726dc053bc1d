"""A reduction as the kernels take it."""

from typing import Any, NamedTuple

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import NAMES
from dpops._core.launch import can_run
from dpops._core.layout import DType
from dpops._ops.scatter.job import Job

_LANES = 4


class Fold(NamedTuple):
    family: str
    rows: dict[str, Any]
    options: Any
    state_bytes: int


def _ordering(reducer: str, dtype: DType) -> dict[str, int]:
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


def arithmetic_options(job: Job) -> tuple[int, ...]:
    """Floats are ordered in at least 32 bits, and negated for a max."""
    reduction, flip = job.options.reduction, 0
    number = reduction.number
    if reduction.selects and number.kind != "f":
        flip = _ordering(reduction.reducer, number)["flip"]
    elif reduction.reducer.endswith("max"):
        flip = -1 << (8 * max(4, number.itemsize) - 1)
    return job.options.include_self, reduction.averages, flip


def selection_options(job: Job) -> dict[str, Any]:
    reduction, include_self, _, arg, labels = job.options
    if job.cells.positions >> 32 and job.out.dtype.itemsize < 8:
        raise ValueError(f"{job.cells.positions:,} positions are too many to name a winner among")
    return _ordering(reduction.reducer, job.out.dtype) | {
        "include_self": include_self,
        "labels": labels or UNUSED,
        "has_labels": labels is not None,
        "arg": arg or UNUSED,
        "wants_arg": arg is not None,
    }


def fold_for(job: Job) -> Fold:
    """For the kernels that walk sorted runs, which need the updates evenly spaced."""
    job = job.with_even_updates()
    reduction = job.options.reduction
    itemsize = reduction.number.itemsize
    family = f"fold_{reduction.reducer.replace('max', 'min')}_{NAMES[reduction.number]}"
    aligned = job.word_bytes >= min(16, _LANES * itemsize)
    whole = job.update_row_bytes % (_LANES * itemsize) == 0 and not job.options.arg
    lanes = _LANES if aligned and whole and can_run(job.plan, f"{family}_{_LANES}") else 1
    if reduction.selects and lanes == 1:
        return Fold(
            f"select_{itemsize}", job.rows(itemsize), selection_options(job), max(8, 2 * itemsize)
        )
    rows, options = job.rows(lanes * itemsize), arithmetic_options(job)
    return Fold(f"{family}_{lanes}", rows, options, lanes * max(8, itemsize))
