"""A stable radix sort of int64 records."""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch, share_of
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._primitives.scan import scan_rows

# Up to here, each GPU group sums the tiles' counts itself, which saves a launch in every pass.
_UNSCANNED_TILES = 256


def _digit_bits(plan: Builder, count: int, bits: int) -> int:
    """A CPU's digits are equally wide, and have fewer values than there are records."""
    most: int = CONSTANTS["digit_bits"][plan.tuning.shape]
    if plan.on_gpu:
        return most
    return ceil_div(bits, ceil_div(bits, min(most, count.bit_length())))


def sort(
    plan: Builder,
    records: View,
    low_bit: int,
    bits: int,
    *,
    result: bool = False,
    keys: View | None = None,
) -> View:
    """By these bits, above which all are 0. `records` is overwritten.

    On a CPU they may be yet to be made, from `keys` and their positions.
    """
    count = records.size
    if not (bits and count):
        return records
    digit_bits, share = _digit_bits(plan, count, bits), share_of(plan, "move_records", count, 16)
    tiles, digits = ceil_div(count, share), 1 << digit_bits
    spare = plan.empty((count,), INT64, result=result)
    counts = totals = plan.empty((digits, tiles), INT64)
    if is_scanned := plan.on_gpu and tiles > _UNSCANNED_TILES:
        totals = plan.empty((digits,), INT64)
    for shift in range(low_bit, low_bit + bits, digit_bits):
        new_bits = low_bit if keys else 0
        step = (keys or records, shift - new_bits, digits, counts, tiles)
        launch(plan, "count_digits", count, share=share, step=step)
        if is_scanned:
            scan_rows(plan, counts, tiles, totals)
        launch(
            plan,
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
