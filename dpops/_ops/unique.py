"""unique: sort the rows by their keys, mark where they change, and describe each run.

`extent`, `group` and `describe` are three plans, as each needs a number from the one before.
"""

from itertools import compress, product
from math import prod
from typing import Any

import numpy as np

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, View, single_stride
from dpops._core.limits import check_readable
from dpops._indices.runs import Runs
from dpops._indices.shapes import nd_indexing
from dpops._ops.gather import gather
from dpops._ops.keys import extreme_keys, keys_of
from dpops._ops.nonzero import flat_nonzero
from dpops._primitives.copy import flattened, packed
from dpops._primitives.fill import full
from dpops._primitives.sort import sort


def _along_axis(builder: Builder, x: View, axis: Any) -> tuple[View, int]:
    if axis is None:
        return flattened(builder, x), 0
    return x, checks.axis_number(axis, len(x.shape))


def _position_bits(rows: int) -> int:
    return max(rows - 1, 0).bit_length()


def extent(builder: Builder, axis: Any) -> tuple[View]:
    """A short array that includes the lowest and the highest key."""
    (x,) = builder.operands
    if x.dtype.kind == "c":
        raise TypeError(f"ar of dtype {x.dtype} is not supported: complex numbers are not sorted")
    if axis is not None:
        checks.axis_number(axis, len(x.shape))
    check_readable(builder.device, x.size)
    return (extreme_keys(builder, x) if x.size else full(builder, (1,), INT64, 0, result=True),)


def _as_rows(builder: Builder, x: View, axis: int) -> View:
    x = x.transposed((axis, *range(axis), *range(axis + 1, len(x.shape))))
    stride = single_stride(x.shape[1:], x.strides[1:])
    if stride is None:
        x, stride = packed(builder, x), 1
    return x.at(0, (x.shape[0], prod(x.shape[1:])), (x.strides[0], stride))


def group(
    builder: Builder, axis: Any, lowest: int, key_bits: int, equal_nan: bool
) -> tuple[View, ...]:
    """The sorted records, a byte for each that says whether it starts a run, and those starts.

    A record has room for only some bits of a key. So the sort goes in rounds, from the least
    significant bits of the last column to the most significant bits of the first.
    """
    x, axis = _along_axis(builder, builder.operands[0], axis)
    if x.size:
        rows = _as_rows(builder, x, axis)
    else:
        rows = builder.constant(np.zeros((), BYTE)).broadcast_to((x.shape[axis], 1))
    (count, columns), itemsize = rows.shape, rows.dtype.itemsize
    records = builder.empty((count,), INT64, result=True)
    runs = Runs(records=records, size=count, position_bits=_position_bits(count), cell_count=0)
    room = 63 - runs.position_bits
    rounds = [*product(reversed(range(columns)), range(0, key_bits or 1, room))]
    for number, (column, shift) in enumerate(rounds):
        bits = min(room, key_bits - shift)
        launch(
            builder,
            f"key_records_{itemsize}",
            count,
            unit_bytes=CACHE_LINE_BYTES if number else 16,
            keys=keys_of(rows.at(column * rows.strides[1], rows.shape, rows.strides)),
            digit={"lowest": lowest, "shift": shift, "mask": (1 << bits) - 1},
            runs=runs,
            is_first=not number,
        )
        records = sort(builder, runs.records, runs.position_bits, bits, result=True)
        runs = runs._replace(records=records)

    keys, heads = keys_of(rows), builder.empty((count,), BYTE, result=True)
    is_one_round = len(rounds) == 1
    unequal_key = -1  # NumPy treats NaNs as equal only in an array of one axis.
    if rows.dtype.kind == "f" and not (equal_nan and len(x.shape) == 1):
        unequal_key = min(keys["nan_rank"] - lowest * is_one_round, (1 << 63) - 1)
    launch(
        builder,
        f"mark_heads_{itemsize}",
        count,
        unit_bytes=16,
        keys=keys,
        columns=0 if is_one_round else columns,
        unequal_key=unequal_key,
        runs=runs,
        heads=heads,
    )
    return runs.records, heads, flat_nonzero(builder, heads)


def describe(builder: Builder, axis: Any, *wanted: bool) -> list[View]:
    """The unique values, then whichever are `wanted` of the first indices, inverse and counts."""
    given, records, heads, starts = builder.operands
    (x, along), (_, has_inverse, has_counts) = _along_axis(builder, given, axis), wanted
    size, bits = records.size, _position_bits(records.size)
    runs = Runs(records=records, size=size, position_bits=bits, cell_count=starts.size)
    firsts = inverse = counts = builder.empty(starts.shape, INT64, result=True)
    if has_counts:
        counts = builder.empty(starts.shape, INT64, result=True)
    launch(
        builder,
        "describe_groups",
        starts.size,
        unit_bytes=32,
        runs=runs,
        starts=starts,
        firsts=firsts,
        counts=counts,
        has_counts=has_counts,
    )
    if has_inverse:
        inverse = builder.empty(given.shape if axis is None else records.shape, INT64, result=True)
        launch(
            builder,
            "number_positions",
            runs.size,
            unit_bytes=CACHE_LINE_BYTES,
            runs=runs,
            starts=starts,
            heads=heads,
            out=inverse,
        )
    indexing = nd_indexing(x.shape, (firsts,), 0, along)
    values = gather(builder, x, indexing, "drop", wrap_negative=False)
    return [values, *compress((firsts, inverse, counts), wanted)]
