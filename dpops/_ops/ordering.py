"""The order of whatever has several keys: complex numbers, lexsort's keys, and rows."""

from collections.abc import Sequence

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64, UINT64, real_part
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View
from dpops._indices.shapes import element_indexing
from dpops._ops.gather import gather
from dpops._primitives.copy import as_packed
from dpops._primitives.ranks import order_of
from dpops._primitives.sort import sort_rows

# Up to this many columns, a radix sort for each is quicker than comparing rows. An estimate.
_MOST_RADIX_COLUMNS = 4


def taken_along(builder: Builder, x: View, positions: View, axis: int = -1) -> View:
    """`x` at these positions of the axis, as a new result of the plan."""
    indexing = element_indexing(x.shape, positions, axis)
    return gather(builder, x, indexing, "clip", wrap_negative=False)


def _keys_of(builder: Builder, x: View) -> View:
    """Real keys along a new last axis, the most significant first, that order `x` as NumPy does."""
    if x.dtype.kind != "c":
        return x.at(0, (*x.shape, 1), (*x.strides, 1))
    keys = builder.empty((*x.shape, x.dtype.itemsize // 8), UINT64)
    parts, order = as_packed(builder, x), order_of(real_part(x.dtype))
    launch(builder, f"complex_keys_{x.dtype.itemsize}", x.size, parts=parts, order=order, out=keys)
    return keys


def _columns(keys: View) -> list[View]:
    """From the least significant to the most."""
    numbers = reversed(range(keys.shape[-1]))
    return [keys.at(n * keys.strides[-1], keys.shape[:-1], keys.strides[:-1]) for n in numbers]


def order_by_keys(
    builder: Builder, keys: Sequence[View], descending: bool = False, wanted: range | None = None
) -> View:
    """The positions that sort the last axis by these arrays, of which the last counts most.

    The positions are a result of the plan. `wanted` is as for `sort_rows`.
    """
    first, *others = [column for key in keys for column in _columns(_keys_of(builder, key))]
    wanted = None if others else wanted
    _, positions = sort_rows(builder, first, descending, positions=True, wanted=wanted, result=True)
    for key in others:
        _, moves = sort_rows(
            builder, taken_along(builder, key, positions), descending, positions=True
        )
        positions = taken_along(builder, positions, moves)
    return positions


def order_of_rows(builder: Builder, rows: View) -> View:
    """The positions that sort the rows of a matrix, whose first column counts most.

    Wide rows are compared whole by a merge sort, so that the launches do not grow with the width.
    """
    count, keys = rows.shape[0], rows
    if rows.dtype.kind == "c":
        keys = _keys_of(builder, rows)
        keys = keys.reshaped(count, keys.size // count)
    columns = keys.shape[1]
    if columns <= _MOST_RADIX_COLUMNS:
        return order_by_keys(builder, _columns(keys))
    table = {"values": as_packed(builder, keys), "rows": count, "columns": columns}
    positions, spare = (builder.empty((count,), INT64, result=True) for _ in range(2))
    for level in range((count - 1).bit_length() or 1):
        launch(
            builder,
            f"merge_rows_{keys.dtype.itemsize}",
            count,
            unit_bytes=4 * CACHE_LINE_BYTES,
            table=table,
            order=order_of(keys.dtype),
            positions=positions,
            length=1 << level,
            out=spare,
        )
        positions, spare = spare, positions
    return positions
