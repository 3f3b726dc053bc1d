"""A stable radix sort of int64 records."""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch, share_of
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._primitives.scan import scan_rows


def sort(plan: Builder, records: View, low_bit: int, bits: int) -> View:
    """By these bits, above which all are 0. `records` is overwritten."""
    count, digit_bits = records.size, CONSTANTS["digit_bits"][plan.tuning.shape]
    share = share_of(plan, "move_records", count, 16)
    tiles, digits = ceil_div(count, share), 1 << digit_bits
    spare = plan.empty((count,), INT64)
    counts, totals = plan.empty((digits, tiles), INT64), plan.empty((digits,), INT64)
    for shift in range(low_bit, low_bit + bits, digit_bits):
        step = (records, shift, counts, tiles)
        launch(plan, "count_digits", count, share=share, step=step)
        scan_rows(plan, counts, tiles, totals)
        launch(plan, "move_records", count, share=share, step=step, totals=totals, out=spare)
        records, spare = spare, records
    return records
