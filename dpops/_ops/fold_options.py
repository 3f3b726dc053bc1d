"""The records of options that turn one fold kernel into several reductions."""

from typing import Any

import numpy as np

from dpops._core.layout import WIDEST_WORD_BYTES, DType, View
from dpops._core.manifest import CONSTANTS
from dpops._ops.reductions import Reduction


def ordering(reducer: str, dtype: DType) -> dict[str, int]:
    """How to turn this dtype's bits into a signed integer, its rank. The lowest rank wins."""
    sign_bit = -1 << (8 * dtype.itemsize - 1)
    infinity = np.array(np.inf, dtype).view(f"i{dtype.itemsize}") if dtype.kind == "f" else 0
    ranks = np.iinfo(f"i{max(4, dtype.itemsize)}")
    ignores_nan = reducer in ("fmin", "fmax")
    return {
        "is_bool": dtype.kind == "b",
        "infinity": int(infinity),
        "flip": (sign_bit if dtype.kind == "u" else 0) ^ (-1 if reducer.endswith("max") else 0),
        "nan_rank": ranks.max if ignores_nan else ranks.min,
    }


def arithmetic_record(reduction: Reduction, include_self: bool) -> dict[str, Any]:
    """The kernels' `Arithmetic`."""
    number, flip = reduction.number, CONSTANTS["bitwise"].get(reduction.reducer, 0)
    if reduction.selects and number.kind != "f":
        flip = ordering(reduction.reducer, number)["flip"]
    elif reduction.reducer == "max":
        # The max of floats is the min of their negations. float16 is compared as float32.
        flip = -1 << (8 * max(4, number.itemsize) - 1)
    return {"include_self": include_self, "mean": reduction.averages, "flip": flip}


def ranking_record(
    reduction: Reduction,
    dtype: DType,
    positions: int,
    include_self: bool,
    arg: View | None = None,
    labels: View | None = None,
) -> dict[str, Any]:
    """The kernels' `Ranking`."""
    if positions >> 32 and dtype.itemsize < 8:  # A rank and a position share 64 bits.
        raise ValueError(f"{positions:,} positions are too many to name a winner among")
    return ordering(reduction.reducer, dtype) | {
        "include_self": include_self,
        "labels": labels,
        "has_labels": labels is not None,
        "arg": arg,
        "wants_arg": arg is not None,
    }


def vector_lanes(dtype: DType) -> int:
    """The length of the vectors in which a GPU folds rows, if the rows are aligned to them."""
    return min(4, WIDEST_WORD_BYTES // dtype.itemsize)
