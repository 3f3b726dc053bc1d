"""bincount: a scatter of ones or of weights, into as many bins as the largest value needs."""

from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.dtypes import INT32, INT64
from dpops._core.layout import View
from dpops._indices.shapes import nd_indexing
from dpops._ops.keys import extreme_keys
from dpops._ops.scatter import Options, scatter
from dpops._primitives.copy import packed_once
from dpops._primitives.fill import full


def _checked(builder: Builder, x: View) -> View:
    if len(x.shape) != 1:
        raise ValueError(f"x must have one axis, got shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"x must be integers, got dtype {x.dtype}")
    return packed_once(builder, x, INT32) if x.dtype.kind == "b" else x


def extent(builder: Builder) -> tuple[View]:
    """A short int64 array with the same minimum and maximum as `x`. It is empty if `x` is."""
    x = _checked(builder, builder.operands[0])
    if x.dtype.kind == "u":
        x = packed_once(builder, x, INT64 if x.dtype.itemsize > 2 else INT32)
    return (extreme_keys(builder, x) if x.size else full(builder, (0,), INT64, 0, result=True),)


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
