"""Reading and updating what a NumPy index selects, each by the operation that suits the index."""

from math import prod
from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder, checked_nbytes
from dpops._core.dtypes import INT64
from dpops._core.layout import Shape, View, single_stride
from dpops._indices.bounds import CheckedIndices, checked_mode
from dpops._indices.selection import Entry, Selection, select
from dpops._indices.shapes import Indexing, broadcasts, nd_indexing
from dpops._ops import elementwise
from dpops._ops.casts import copyable_as
from dpops._ops.compress import compress
from dpops._ops.gather import gather
from dpops._ops.nonzero import nonzero
from dpops._ops.pieces import copy_array
from dpops._ops.reductions import Reduction, reduction_for
from dpops._ops.scatter.call import scatter_into
from dpops._ops.scatter.job import Options
from dpops._primitives.copy import copy, flattened, packed, packed_once


def _compressed(plan: Builder, selection: Selection) -> View:
    """For a lone mask, whose axes become one."""
    view, axis, mask = (
        selection.view.transposed(selection.order),
        selection.axis,
        selection.pickers[0].array,
    )
    end = axis + len(mask.shape)
    stride = single_stride(view.shape[axis:end], view.strides[axis:end])
    if stride is None:
        view = packed(plan, view)
        stride = view.strides[end - 1]
    shape = (*view.shape[:axis], prod(view.shape[axis:end]), *view.shape[end:])
    view = view.at(0, shape, (*view.strides[:axis], stride, *view.strides[end:]))
    return compress(plan, view, flattened(plan, mask), axis, None, 0, False)[0]


def _integer_indexing(plan: Builder, selection: Selection, mode: str) -> Indexing:
    """As in NumPy, an array of rank 0 is checked even where the others select nothing."""
    indexing = selection.indexing([own.array for own in selection.pickers])
    if 0 in indexing.index_shape and mode == "raise":
        for own in selection.pickers:
            if not own.array.shape:
                alone = nd_indexing((selection.view.shape[own.first],), (own.array,), 0, None)
                names = ((f"index[{own.number}]", own.axis),)
                CheckedIndices(plan, alone._replace(names=names), mode, True).check()
    return indexing


def get(plan: Builder, entries: tuple[Entry, ...], mode: Any, fill_value: Any) -> tuple[View]:
    x, *arrays = plan.operands
    selection = select(x, entries, arrays)
    view, pickers, _, order = selection
    mode = checked_mode(mode)
    if not pickers:
        copy_array(plan, result := plan.empty(view.shape, x.dtype, result=True), view)
        return (result,)
    if pickers[0].is_mask:
        return (_compressed(plan, selection),)
    indexing = _integer_indexing(plan, selection, mode)
    return (gather(plan, view.transposed(order), indexing, mode, True, fill_value),)


def fitted(plan: Builder, values: View, shape: Shape, x: View, reduce: str) -> View:
    """Broadcast as NumPy's assignment does, and ready for a copy to cast."""
    extra = max(0, len(values.shape) - len(shape))
    own = values.at(0, values.shape[extra:], values.strides[extra:])
    if prod(values.shape[:extra]) != 1 or not broadcasts(own.shape, shape):
        raise ValueError(f"values must broadcast to shape {shape}, got shape {values.shape}")
    if reduce != "set":
        dtypes.castable("values", values.dtype, x.dtype)
    checked_nbytes(plan.device, own.once().shape, x.dtype)
    return copyable_as(plan, own, x.dtype).broadcast_to(shape)


def _padded_indexing(plan: Builder, selection: Selection) -> Indexing:
    """A lone mask's hits with no wait for their number: the rest are out of range."""
    mask = selection.pickers[0].array
    hits, _ = nonzero(plan, mask, mask.size, None, INT64, False)
    rows = range(len(mask.shape))
    return selection.indexing([hits.at(row * mask.size, (mask.size,), (1,)) for row in rows])


def _update_all(plan: Builder, out: View, old: View, values: View, reduction: Reduction) -> None:
    if reduction.reducer == "set":
        is_clear = not (plan.is_out(out) and plan.aliasing(values))
        copy(plan, out, values if is_clear else packed_once(plan, values))
    elif elementwise.suits(out.dtype):
        elementwise.update_elements(plan, out, old, values, reduction)
    else:
        indices = CheckedIndices(plan, nd_indexing(out.shape, (), 0, None), "drop", False)
        scatter_into(plan, out, old, indices, values, Options(reduction))


def update(plan: Builder, entries: tuple[Entry, ...], reduce: str, mode: Any) -> tuple[View]:
    """In place if there is an `out`, which is then `x`. A mask comes with one value."""
    *arrays, values = plan.operands
    x = plan.out or arrays.pop(0)
    if reduce == "sub" and x.dtype.kind == "b":
        raise TypeError("bools cannot be subtracted")
    checks.output(plan.out, x.shape, x.dtype)
    result = plan.out or plan.empty(x.shape, x.dtype, result=True)
    are_wider = x.dtype.kind in "iu" and not np.can_cast(values.dtype, x.dtype)
    if reduce in ("min", "max") and are_wider:  # wrapped to fit, a value would compare wrongly
        dtypes.castable("values", values.dtype, x.dtype)
        copy(plan, wide := plan.empty(x.shape, np.dtype(f"{x.dtype.kind}8")), x)
        _update(plan, wide, wide, entries, arrays, values, reduce, mode)
        copy(plan, result, wide)
    else:
        _update(plan, result, x, entries, arrays, values, reduce, mode)
    return (result,)


def _update(
    plan: Builder,
    result: View,
    x: View,
    entries: tuple[Entry, ...],
    arrays: list[View],
    values: View,
    reduce: str,
    mode: Any,
) -> None:
    selection, reduction = select(x, entries, arrays), reduction_for(reduce, x.dtype)
    (view, pickers, _, order), mode = selection, checked_mode(mode)
    old = out = select(result, entries, arrays).view.transposed(order)
    if result is not x and view.size == x.size:
        old = view.transposed(order)
    elif result is not x:
        copy_array(plan, result, x)

    if not pickers:
        _update_all(plan, out, old, fitted(plan, values, out.shape, x, reduce), reduction)
        return
    mask = pickers[0].array if pickers[0].is_mask else None
    if mask and mask.shape == out.shape and out.is_contiguous and elementwise.suits(x.dtype):
        values = fitted(plan, values, (1,), x, reduce).at(0).broadcast_to(out.shape)
        elementwise.update_elements(plan, out, old, values, reduction, mask)
        return
    if mask:
        indexing, mode = _padded_indexing(plan, selection), "drop"
    else:
        indexing = _integer_indexing(plan, selection, mode)
    values = fitted(plan, values, indexing.gathered_shape, x, reduce)
    indices = CheckedIndices(plan, indexing, mode, True, result is x)
    scatter_into(plan, out, old, indices, values, Options(reduction))
