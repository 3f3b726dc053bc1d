"""bincount: a scatter of ones or of weights, into as many bins as the largest value needs."""

from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.dtypes import INT32, INT64
from dpops._core.layout import DType, View
from dpops._indices.shapes import nd_indexing
from dpops._ops.scatter import Options, scatter
from dpops._primitives.best import Best, find_best, lines_along
from dpops._primitives.copy import packed_once
from dpops._primitives.ranks import order_of, rank_dtype


def _checked(builder: Builder, x: View) -> View:
    if len(x.shape) != 1:
        raise ValueError(f"x must have one axis, got shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"x must be integers, got dtype {x.dtype}")
    return packed_once(builder, x, INT32) if x.dtype.kind == "b" else x


def rank_of_largest(builder: Builder) -> tuple[View]:
    """One rank, or none if `x` is empty. Seen as unsigned, a negative value is the largest."""
    x = _checked(builder, builder.operands[0]).unbroadcast()
    rank = builder.empty((min(x.size, 1),), rank_dtype(x.dtype), result=True)
    if x.size:
        x = x._replace(dtype=np.dtype(f"u{x.dtype.itemsize}"))
        find_best(builder, lines_along(builder, x, 0), order_of(x.dtype, True), Best(ranks=rank))
    return (rank,)


def bins_needed(rank: np.ndarray[Any, Any], dtype: DType) -> int:
    """Take the `rank_of_largest` of an array of this dtype."""
    if not rank.size:
        return 0
    largest = int(np.iinfo(rank.dtype).max) - int(rank[0])
    if largest >> 63 or (dtype.kind == "i" and rank[0] < 0):
        raise ValueError(f"bincount: x must not be negative, got {largest - 256**rank.itemsize}")
    return largest + 1


def count(builder: Builder, size: Any) -> tuple[View]:
    x, shape = _checked(builder, builder.operands[0]), (checks.non_negative("size", size),)
    if len(builder.operands) == 1:
        updates, dtype = builder.constant(np.ones((), INT64)), INT64
    else:
        updates = builder.operands[1]
        dtype = dtypes.nearest_supported(np.dtype("float64"), builder.device)
        if updates.shape != x.shape:
            raise ValueError(f"weights must have the shape {x.shape} of x, got {updates.shape}")
        dtypes.castable("weights", updates.dtype, dtype)
    indexing = nd_indexing(shape, (x,), 0, None)
    options = Options("add", mode="drop", wrap_negative=False, dtype=dtype)
    return scatter(builder, shape, indexing, updates, options)[:1]
