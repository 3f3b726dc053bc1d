"""`at(x)[index]`: translate a NumPy index, and hand it to the operation that does the work.

| The index has     | get      | set, add and so on |
| ----------------- | -------- | ------------------ |
| no arrays         | copy     | update_view        |
| a single mask     | compress | update_masked      |
| arrays of indices | gather   | scatter            |
"""

from typing import Any

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._indices.bounds import CheckedIndices, checked_mode
from dpops._indices.selection import Entry, Selection, select
from dpops._indices.shapes import Indexing, nd_indexing
from dpops._ops.casts import fit_values
from dpops._ops.compress import compress_axes
from dpops._ops.elementwise import update_masked, update_view
from dpops._ops.gather import gather
from dpops._ops.pieces import copy_array
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter import scatter_into


def _mask_axes(selection: Selection) -> range:
    """The axes that a single mask covers, once the view is in the selection's order."""
    return range(selection.axis, selection.axis + selection.index_arrays[0].rank)


def _integer_indexing(
    builder: Builder, selection: Selection, mode: str, wrap_negative: bool
) -> Indexing:
    """As in NumPy, an array of rank 0 is checked even if the other arrays select nothing."""
    indexing = selection.indexing([picker.array for picker in selection.index_arrays])
    if 0 in indexing.index_shape and mode == "raise":
        for picker in selection.index_arrays:
            if not picker.array.shape:
                alone = nd_indexing((selection.view.shape[picker.first],), (picker.array,), 0, None)
                names = ((f"index[{picker.number}]", picker.axis),)
                CheckedIndices(builder, alone._replace(names=names), mode, wrap_negative).check()
    return indexing


def get(
    builder: Builder, entries: tuple[Entry, ...], mode: Any, wrap_negative: bool, fill_value: Any
) -> tuple[View]:
    x, *arrays = builder.operands
    selection, mode = select(x, entries, arrays), checked_mode(mode)
    view, index_arrays = selection.view.transposed(selection.order), selection.index_arrays
    if not index_arrays:
        result = builder.empty(view.shape, x.dtype, result=True)
        copy_array(builder, result, view)
    elif index_arrays[0].is_mask:
        result, _ = compress_axes(builder, view, index_arrays[0].array, _mask_axes(selection))
    else:
        indexing = _integer_indexing(builder, selection, mode, wrap_negative)
        result = gather(builder, view, indexing, mode, wrap_negative, fill_value)
    return (result,)


def update(
    builder: Builder, entries: tuple[Entry, ...], reduce: str, mode: Any, wrap_negative: bool
) -> tuple[View]:
    """The operands are `x`, the index arrays and the values. In place, `x` is `out` instead."""
    *arrays, values = builder.operands
    x = builder.out or arrays.pop(0)
    if reduce == "sub" and x.dtype.kind == "b":
        raise TypeError("bools cannot be subtracted")
    checks.output(builder.out, x.shape, x.dtype)
    result = builder.out or builder.empty(x.shape, x.dtype, result=True)
    selection = select(x, entries, arrays)
    reduction_for(reduce, x.dtype)  # This refuses a reduction that the dtype lacks.
    mode, index_arrays = checked_mode(mode), selection.index_arrays

    # A new result starts as a copy of `x`, unless the update will write all of it anyway.
    old = out = select(result, entries, arrays).view.transposed(selection.order)
    if result is not x and out.size == x.size:
        old = selection.view.transposed(selection.order)
    elif result is not x:
        copy_array(builder, result, x)

    if not index_arrays:
        update_view(builder, out, old, values, reduce)
    elif index_arrays[0].is_mask:
        update_masked(
            builder, out, old, values, reduce, index_arrays[0].array, _mask_axes(selection)
        )
    else:
        indexing = _integer_indexing(builder, selection, mode, wrap_negative)
        values = fit_values(builder, values, indexing.gathered_shape, x.dtype, reduce)
        indices = CheckedIndices(builder, indexing, mode, wrap_negative, writes_out=result is x)
        scatter_into(builder, out, old, indices, values, reduce)
    return (result,)
