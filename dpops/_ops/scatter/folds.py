"""A reduction as the kernels that walk sorted runs take it."""

from typing import Any, NamedTuple

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import INT64, NAMES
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
    return {
        "is_bool": dtype.kind == "b",
        "infinity": int(infinity),
        "flip": (sign_bit if dtype.kind == "u" else 0) ^ (-1 if reducer.endswith("max") else 0),
        "nan_rank": np.iinfo(INT64).max if reducer.startswith("f") else np.iinfo(INT64).min,
    }


def fold_for(job: Job) -> Fold:
    reduction, include_self, _, arg, labels = job.options
    itemsize = reduction.number.itemsize
    if reduction.selects:
        options = _ordering(reduction.reducer, job.out.dtype) | {
            "include_self": include_self,
            "labels": labels or UNUSED,
            "arg": arg or UNUSED,
            "wants_arg": arg is not None,
        }
        return Fold(f"select_{itemsize}", job.rows(itemsize), options, 16)
    family = f"fold_{reduction.reducer}_{NAMES[reduction.number]}"
    aligned = job.word_bytes >= min(16, _LANES * itemsize)
    whole = job.cells.row_bytes % (_LANES * itemsize) == 0
    lanes = _LANES if aligned and whole and can_run(job.plan, f"{family}_{_LANES}") else 1
    settings = (include_self, reduction.averages)
    return Fold(f"{family}_{lanes}", job.rows(lanes * itemsize), settings, lanes * max(8, itemsize))
