"""Reading and updating what a NumPy index selects, each by the operation that suits the index."""

from math import prod
from typing import Any

from dpops._core import checks, dtypes
from dpops._core.builder import Builder, checked_nbytes
from dpops._core.layout import Shape, View
from dpops._indices.bounds import CheckedIndices, checked_mode
from dpops._indices.selection import Entry, Selection, select
from dpops._indices.shapes import Indexing, broadcasts, nd_indexing
from dpops._ops.casts import copyable_as
from dpops._ops.compress import compress_axes
from dpops._ops.elementwise import update_elements
from dpops._ops.gather import gather
from dpops._ops.pieces import copy_array
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter import scatter_into
from dpops._primitives.copy import copy, packed_once


def _mask_axes(selection: Selection) -> range:
    """Those of the view, in the selection's order, that a lone mask covers."""
    return range(selection.axis, selection.axis + selection.pickers[0].rank)


def _integer_indexing(
    builder: Builder, selection: Selection, mode: str, wrap_negative: bool
) -> Indexing:
    """As in NumPy, an array of rank 0 is checked even where the others select nothing."""
    indexing = selection.indexing([own.array for own in selection.pickers])
    if 0 in indexing.index_shape and mode == "raise":
        for own in selection.pickers:
            if not own.array.shape:
                alone = nd_indexing((selection.view.shape[own.first],), (own.array,), 0, None)
                names = ((f"index[{own.number}]", own.axis),)
                CheckedIndices(builder, alone._replace(names=names), mode, wrap_negative).check()
    return indexing


def get(
    builder: Builder, entries: tuple[Entry, ...], mode: Any, wrap_negative: bool, fill_value: Any
) -> tuple[View]:
    x, *arrays = builder.operands
    selection, mode = select(x, entries, arrays), checked_mode(mode)
    view, pickers = selection.view.transposed(selection.order), selection.pickers
    if not pickers:
        copy_array(builder, result := builder.empty(view.shape, x.dtype, result=True), view)
        return (result,)
    if pickers[0].is_mask:
        return (compress_axes(builder, view, pickers[0].array, _mask_axes(selection))[0],)
    indexing = _integer_indexing(builder, selection, mode, wrap_negative)
    return (gather(builder, view, indexing, mode, wrap_negative, fill_value),)


def fitted(builder: Builder, values: View, shape: Shape, x: View, reduce: str) -> View:
    """Broadcast as NumPy's assignment does, and ready for a copy to cast."""
    extra = max(0, len(values.shape) - len(shape))
    own = values.at(0, values.shape[extra:], values.strides[extra:])
    if prod(values.shape[:extra]) != 1 or not broadcasts(own.shape, shape):
        raise ValueError(f"values must broadcast to shape {shape}, got shape {values.shape}")
    if reduce != "set":
        dtypes.castable("values", values.dtype, x.dtype)
    checked_nbytes(builder.device, own.once().shape, x.dtype)
    return copyable_as(builder, own, x.dtype).broadcast_to(shape)


def _update_all(builder: Builder, out: View, old: View, values: View, reduce: str) -> None:
    values = fitted(builder, values, out.shape, out, reduce)
    if reduce != "set":
        update_elements(builder, out, old, values, reduce)
        return
    overlaps = builder.is_out(out) and builder.aliasing(values)
    copy(builder, out, packed_once(builder, values) if overlaps else values)


def _update_masked(
    builder: Builder, out: View, old: View, values: View, reduce: str, selection: Selection
) -> None:
    """Every hit meets the same values, so the hits need no numbers, and nothing waits."""
    mask, axes = selection.pickers[0].array, _mask_axes(selection)
    before, after = out.shape[: axes.start], out.shape[axes.stop :]
    values = fitted(builder, values, (*before, 1, *after), out, reduce)
    if mask.size:
        strides = (
            *values.strides[: axes.start],
            *[0] * len(axes),
            *values.strides[axes.start + 1 :],
        )
        values = values.at(0, out.shape, strides)
        mask = mask.at(0, out.shape, (0,) * len(before) + mask.strides + (0,) * len(after))
        update_elements(builder, out, old, values, reduce, mask)
    elif old is not out:
        copy(builder, out, old)


def update(
    builder: Builder, entries: tuple[Entry, ...], reduce: str, mode: Any, wrap_negative: bool
) -> tuple[View]:
    """In place if there is an `out`, which is then `x`. With a mask, no value differs by hit."""
    *arrays, values = builder.operands
    x = builder.out or arrays.pop(0)
    if reduce == "sub" and x.dtype.kind == "b":
        raise TypeError("bools cannot be subtracted")
    checks.output(builder.out, x.shape, x.dtype)
    result = builder.out or builder.empty(x.shape, x.dtype, result=True)
    selection = select(x, entries, arrays)
    reduction_for(reduce, x.dtype)
    (view, pickers, _, order), mode = selection, checked_mode(mode)
    old = out = select(result, entries, arrays).view.transposed(order)
    if result is not x and view.size == x.size:
        old = view.transposed(order)
    elif result is not x:
        copy_array(builder, result, x)

    if not pickers:
        _update_all(builder, out, old, values, reduce)
    elif pickers[0].is_mask:
        _update_masked(builder, out, old, values, reduce, selection)
    else:
        indexing = _integer_indexing(builder, selection, mode, wrap_negative)
        values = fitted(builder, values, indexing.gathered_shape, x, reduce)
        indices = CheckedIndices(builder, indexing, mode, wrap_negative, result is x)
        scatter_into(builder, out, old, indices, values, reduce)
    return (result,)
