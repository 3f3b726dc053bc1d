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
    """The kernels' `Pass`."""

    records: View
    shift: int  # The lowest bit of this pass's digit.
    digits: int  # The number of values that the digit can have.
    counts: View  # A table of shape (digits, tiles).
    tiles: int
    later_passes: int  # If each pass counts for the next, this many more tables follow `counts`.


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
    """Sort by `bits` bits from `low_bit`. All higher bits must be 0. `records` is overwritten.

    The first pass can also make the records. A CPU makes them from `keys` and their positions. A
    GPU calls `make`, which must also count that pass's digits.
    """
    count = records.size
    if not (bits and count):
        return records
    digit_bits = _digit_bits(builder, count, bits)
    share = share_of(builder, "move_records", count, unit_bytes=16)
    tiles, digits, passes = ceil_div(count, share), 1 << digit_bits, ceil_div(bits, digit_bits)
    is_scanned = builder.on_gpu and tiles > builder.tuning.unscanned_tiles
    # With few tiles, the launch that moves the records also scans, and counts the next digit.
    is_fused = builder.on_gpu and not is_scanned
    spare = builder.empty((count,), INT64, result=result)
    table = builder.empty((passes if is_fused else 1, digits, tiles), INT64)
    totals = builder.empty((digits,), INT64) if is_scanned else table
    for number in range(passes):
        new_bits = low_bit if keys else 0
        counts = table.at(number * digits * tiles * is_fused, (digits, tiles), (tiles, 1))
        pass_ = Pass(
            records=keys or records,
            shift=low_bit + number * digit_bits - new_bits,
            digits=digits,
            counts=counts,
            tiles=tiles,
            later_passes=passes - 1 - number if is_fused else 0,
        )
        if make and not number:
            make(pass_)
        elif not (number and is_fused):
            launch(builder, "count_digits", count, share=share, pass_=pass_)
        if is_scanned:
            scan_rows(builder, counts, tiles, totals)
        launch(
            builder,
            "move_records",
            count,
            share=share,
            pass_=pass_,
            is_scanned=is_scanned,
            totals=totals,
            new_bits=new_bits,
            out=spare,
        )
        records, spare, keys = spare, records, None
    return records
