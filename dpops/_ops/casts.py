"""NumPy's rules for assigned values: how they broadcast, and the casts that "same_kind" refuses."""

from math import prod

import numpy as np

from dpops._core.builder import Builder, checked_nbytes
from dpops._core.dtypes import INT64, castable, real_part
from dpops._core.layout import DType, Shape, View
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import broadcasts, nd_indexing
from dpops._ops.nonzero import flat_nonzero
from dpops._ops.scatter import scatter_into
from dpops._primitives.copy import packed_once


def _as_bool(builder: Builder, view: View, dtype: DType) -> View:
    """The copy kernels cannot cast to bool, so this scatters True to the non-zero elements."""
    distinct = view.unbroadcast()
    out = builder.empty((distinct.size,), dtype)
    hits = flat_nonzero(builder, distinct, distinct.size)
    indexing = nd_indexing(out.shape, (hits,), 0, None)
    indices = CheckedIndices(builder, indexing, "drop", wrap_negative=False)
    scatter_into(builder, out, None, indices, builder.constant(np.ones((), dtype)), "set")
    return out.reshaped(*distinct.shape).broadcast_to(view.shape)


def copyable_as(builder: Builder, view: View, dtype: DType) -> View:
    """Values that a copy turns into `view.astype(dtype)`."""
    if dtype.kind == "b" and view.dtype != dtype:
        return _as_bool(builder, view, dtype)
    if view.dtype.kind == "c" and dtype.kind != "c":
        strides = tuple([2 * stride for stride in view.strides])
        view = view._replace(strides=strides, dtype=real_part(view.dtype))
    if view.dtype.kind == "f" and dtype.kind in "iu":
        return packed_once(builder, view, INT64)
    return view


def fit_values(builder: Builder, values: View, shape: Shape, dtype: DType, reduce: str) -> View:
    """Broadcast as NumPy's assignment does, and make the values ready for a copy to cast."""
    extra = max(0, len(values.shape) - len(shape))
    trimmed = values.at(0, values.shape[extra:], values.strides[extra:])
    if prod(values.shape[:extra]) != 1 or not broadcasts(trimmed.shape, shape):
        raise ValueError(f"values must broadcast to shape {shape}, got shape {values.shape}")
    if reduce != "set":
        castable("values", values.dtype, dtype)
    checked_nbytes(builder.device, trimmed.unbroadcast().shape, dtype)
    return copyable_as(builder, trimmed, dtype).broadcast_to(shape)
