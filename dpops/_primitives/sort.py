"""A stable radix sort of int64 records."""

from collections.abc import Callable
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch, share_of
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._primitives.scan import scan_rows


class Pass(NamedTuple):
    """As the kernels have it."""

    records: View
    shift: int
    digits: int
    counts: View
    tiles: int
    counted_on: int


NO_PASS = Pass(None, 0, 0, None, 0, 0)


def _digit_bits(builder: Builder, count: int, bits: int) -> int:
    """A CPU's digits are equally wide, and have fewer values than there are records."""
    most: int = CONSTANTS["digit_bits"][builder.tuning.shape]
    if builder.on_gpu:
        return most
    return ceil_div(bits, ceil_div(bits, min(most, count.bit_length())))


def sort(
    builder: Builder,
    records: View,
    low_bit: int,
    bits: int,
    *,
    result: bool = False,
    keys: View | None = None,
    make: Callable[[Pass], None] | None = None,
) -> View:
    """By these bits, above which all are 0. `records` is overwritten.

    They may be yet to be made: on a CPU from `keys` and their positions, and on a GPU by `make`,
    which also counts for the first pass.
    """
    count = records.size
    if not (bits and count):
        return records
    digit_bits, share = (
        _digit_bits(builder, count, bits),
        share_of(builder, "move_records", count, 16),
    )
    tiles, digits, passes = ceil_div(count, share), 1 << digit_bits, ceil_div(bits, digit_bits)
    is_scanned = builder.on_gpu and tiles > builder.tuning.unscanned_tiles
    counts_on = builder.on_gpu and not is_scanned
    spare = builder.empty((count,), INT64, result=result)
    table = builder.empty((passes if counts_on else 1, digits, tiles), INT64)
    totals = builder.empty((digits,), INT64) if is_scanned else table
    for number in range(passes):
        new_bits = low_bit if keys else 0
        counts = table.at(number * digits * tiles * counts_on, (digits, tiles), (tiles, 1))
        shift, later = low_bit + number * digit_bits - new_bits, passes - 1 - number
        step = Pass(keys or records, shift, digits, counts, tiles, later * counts_on)
        if make and not number:
            make(step)
        elif not (number and counts_on):
            launch(builder, "count_digits", count, share=share, step=step)
        if is_scanned:
            scan_rows(builder, counts, tiles, totals)
        launch(
            builder,
            "move_records",
            count,
            share=share,
            step=step,
            is_scanned=is_scanned,
            totals=totals,
            new_bits=new_bits,
            out=spare,
        )
        records, spare, keys = spare, records, None
    return records
