"""The records of options that turn one fold kernel into several reductions."""

from typing import Any

import numpy as np

from dpops._core.layout import WIDEST_WORD_BYTES, DType, View
from dpops._core.manifest import CONSTANTS
from dpops._ops.reductions import Reduction
from dpops._primitives.ranks import order_of


def ordering(reducer: str, dtype: DType) -> dict[str, int]:
    """The fields of an `Order` under which the lowest rank wins."""
    ranks = np.iinfo(f"i{max(4, dtype.itemsize)}")
    order = order_of(dtype, descending=reducer.endswith("max"))
    nan_rank = ranks.max if reducer in ("fmin", "fmax") else ranks.min
    return dict(zip(order._fields, order._replace(nan_rank=nan_rank), strict=True))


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
