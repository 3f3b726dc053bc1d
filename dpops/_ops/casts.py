"""The casts that "same_kind" refuses and NumPy's assignment makes."""

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64, real_part
from dpops._core.layout import DType, View
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import nd_indexing
from dpops._ops.nonzero import flat_nonzero
from dpops._ops.scatter import scatter_into
from dpops._primitives.copy import packed_once


def _truth(builder: Builder, view: View, dtype: DType) -> View:
    """True is set at the hits of zeros."""
    own = view.once()
    out, hits = builder.empty((own.size,), dtype), flat_nonzero(builder, own, own.size)
    indices = CheckedIndices(builder, nd_indexing(out.shape, (hits,), 0, None), "drop", False)
    scatter_into(builder, out, None, indices, builder.constant(np.ones((), dtype)), "set")
    return out.reshaped(*own.shape).broadcast_to(view.shape)


def copyable_as(builder: Builder, view: View, dtype: DType) -> View:
    """Values that a copy turns into `view.astype(dtype)`."""
    if dtype.kind == "b" and view.dtype != dtype:
        return _truth(builder, view, dtype)
    if view.dtype.kind == "c" and dtype.kind != "c":
        strides = tuple([2 * stride for stride in view.strides])
        view = view._replace(strides=strides, dtype=real_part(view.dtype))
    if view.dtype.kind == "f" and dtype.kind in "iu":
        return packed_once(builder, view, INT64)
    return view
