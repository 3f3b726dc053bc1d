"""unique: sort the values or rows, mark where they change, and describe each run."""

from itertools import compress
from typing import Any

from dpops._core import checks, layout
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64, real_part
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div
from dpops._core.limits import check_readable
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import COUNT
from dpops._ops.compress import compress_axes
from dpops._ops.gather import picked_rows
from dpops._ops.nonzero import nonzero
from dpops._ops.ordering import order_of_rows
from dpops._primitives.copy import as_packed, flattened
from dpops._primitives.fill import full
from dpops._primitives.ranks import order_of
from dpops._primitives.sort import Sorted, sort_rows

_GROUP_SIZE: int = CONSTANTS["group_size"]
# A GPU's item compares about this many columns of a row. An estimate.
_COLUMNS_PER_ITEM = 4


def _sorted_slices(builder: Builder, slices: View, wants_positions: bool) -> Sorted:
    """Sort along the first axis. The values come contiguous, and in the same shape."""
    count = slices.shape[0]
    if slices.size == count and slices.dtype.kind != "c":
        line = slices.at(0, (count,), slices.strides[:1])
        values, positions = sort_rows(builder, line, values=True, positions=wants_positions)
        return Sorted(values.reshaped(*slices.shape), positions)
    rows = as_packed(builder, slices).reshaped(count, slices.size // count)
    positions = order_of_rows(builder, rows)
    return Sorted(picked_rows(builder, rows, positions).reshaped(*slices.shape), positions)


def _heads(builder: Builder, slices: View, equal_nan: bool) -> View:
    """A byte for each sorted slice, which is set if it starts a run."""
    count, part = slices.shape[0], real_part(slices.dtype)
    heads, row_bytes = builder.empty((count,), BYTE), slices.nbytes // count
    columns = row_bytes // part.itemsize
    team_bits = (min(ceil_div(columns, _COLUMNS_PER_ITEM), _GROUP_SIZE) - 1).bit_length()
    launch(
        builder,
        f"mark_heads_{part.itemsize}",
        count,
        unit_bytes=row_bytes,
        share=_GROUP_SIZE >> team_bits if builder.on_gpu and columns > 1 else 0,
        table={"values": slices, "rows": count, "columns": columns},
        order=order_of(part),
        equal_nan=equal_nan,
        team_bits=team_bits,
        heads=heads,
    )
    return heads


def _describe(
    builder: Builder, heads: View, positions: View, inverse: View | None, *wanted: bool
) -> list[View | None]:
    """Fill `inverse`. Return it, between the runs' first positions and counts if `wanted`."""
    starts, runs = nonzero(builder, heads, None, None, INT64, return_count=True)
    firsts, counts = (builder.counted((COUNT,), INT64) if each else None for each in wanted)
    if inverse:
        launch(
            builder,
            "number_positions",
            heads.size,
            unit_bytes=CACHE_LINE_BYTES,
            starts=starts,
            runs=runs,
            heads=heads,
            positions=positions,
            out=inverse,
        )
    launch(
        builder,
        "describe_runs",
        heads.size * any(wanted),
        unit_bytes=32,
        starts=starts,
        runs=runs,
        size=heads.size,
        positions=positions if firsts else None,
        firsts=firsts,
        wants_firsts=firsts is not None,
        counts=counts,
        wants_counts=counts is not None,
    )
    return [firsts, inverse, counts]


def unique(builder: Builder, axis: Any, equal_nan: bool, *wanted: bool) -> list[View | None]:
    """The distinct values, then whichever are `wanted` of the first indices, inverse and counts."""
    (given,), (wants_firsts, wants_inverse, wants_counts) = builder.operands, wanted
    along = 0 if axis is None else checks.axis_number(axis, len(given.shape))
    check_readable(builder.device, given.size)
    x = flattened(builder, given) if axis is None else given
    before, count, after = x.shape[:along], x.shape[along], x.shape[along + 1 :]
    inverse_shape = given.shape if axis is None else (count,)
    if not x.size:  # Empty slices are all equal.
        runs = min(count, 1)
        extras = compress((((runs,), 0), (inverse_shape, 0), ((runs,), count)), wanted)
        values = builder.empty((*before, runs, *after), x.dtype, result=True)
        return [values, *[full(builder, shape, INT64, n, result=True) for shape, n in extras]]

    order = (along, *range(along), *range(along + 1, len(x.shape)))
    slices, positions = _sorted_slices(builder, x.transposed(order), wants_firsts or wants_inverse)
    # NumPy treats NaNs as equal only in an array of one axis.
    heads = _heads(builder, slices, equal_nan and len(order) == 1)
    in_place = slices.transposed(layout.inverse(order))
    values, _ = compress_axes(builder, in_place, heads, range(along, along + 1))
    if not any(wanted):
        return [values]
    inverse = builder.empty(inverse_shape, INT64, result=True) if wants_inverse else None
    return [values, *_describe(builder, heads, positions, inverse, wants_firsts, wants_counts)]
