"""The kernels around unique's sort: values become keys, and equal neighbours become runs.

A key is the rank that `ranker` gives a value: -0.0 equals 0.0, and every NaN is above infinity.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64, uint64

from kernels.common.work import Work, item_share
from kernels.intrinsics.groups import global_id
from kernels.intrinsics.memory import load_volatile, pointer_to
from kernels.intrinsics.types import Bytes, Int64s, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.selections import bits_of, ranker
from kernels.primitives.records import Runs, cell_at, position_at
from kernels.primitives.rising import lower_bound


class Keys(NamedTuple):
    """Rows of values, with strides in elements. The last four fields are `ranker`'s options."""

    values: Bytes
    row_stride: int
    column_stride: int
    is_bool: int
    infinity: int
    flip: int
    nan_rank: int


class Digit(NamedTuple):
    """Some bits of a key's distance from the lowest."""

    lowest: int
    shift: int
    mask: int


def key_kernels(itemsize: int) -> tuple[Callable[..., None], ...]:
    bits, rank = bits_of(itemsize), ranker(itemsize)

    @device_function
    def key_of(keys: Keys, row: int, column: int) -> int:
        value = pointer_to(bits, keys.values)[row * keys.row_stride + column * keys.column_stride]
        return convert(rank(keys, value), int64)

    def find_extent(
        keys: Keys, size: int, spacing: int, step: int, out: Int64s, work: Work
    ) -> None:
        """Each item's lowest and highest key of one column. Unit: items.

        Items start `spacing` rows apart and advance by `step`. A GPU has a spacing of 1, so that
        neighbours read neighbouring rows, and a CPU has a step of 1.
        """
        item = global_id()
        if item >= work.end:
            return
        first = item * spacing
        low = high = key_of(keys, first, 0)
        end = min(first + spacing, size) if step == 1 else size
        if step == keys.row_stride == 1:  # A CPU's compiler vectorises this loop.
            for row in range(first, end):
                key = convert(rank(keys, pointer_to(bits, keys.values)[row]), int64)
                low, high = min(low, key), max(high, key)
            first = end
        for row in range(first, end, step):
            key = key_of(keys, row, 0)
            low, high = min(low, key), max(high, key)
        out[2 * item], out[2 * item + 1] = low, high

    def key_records(keys: Keys, digit: Digit, runs: Runs, is_first: int, work: Work) -> None:
        """Set each record's cell to this digit of its row's first key, in place. Unit: records."""
        begin, end = item_share(work)
        for at in range(begin, end):
            position = at if is_first else position_at(runs, at)
            distance = uint64(key_of(keys, position, 0) - digit.lowest)
            cell = int64(distance >> uint64(digit.shift)) & digit.mask
            runs.records[at] = cell << runs.position_bits | position

    def mark_heads(
        keys: Keys, columns: int, unequal_key: int, runs: Runs, heads: Bytes, work: Work
    ) -> None:
        """Mark each record whose row differs from the one before. Unit: records.

        If `columns` is 0, the records hold the complete keys. A row with `unequal_key`, which is
        NaN's key or -1 for none, differs from every row.
        """
        begin, end = item_share(work)
        if begin == 0 < end:
            heads[0] = 1
        for at in range(max(begin, 1), end):
            differs = cell_at(runs, at) != cell_at(runs, at - 1)
            if not columns:
                differs |= cell_at(runs, at) == unequal_key
            column = 0
            while column < columns and not differs:
                key = key_of(keys, position_at(runs, at), column)
                differs = key != key_of(keys, position_at(runs, at - 1), column)
                differs |= key == unequal_key and unequal_key >= 0
                column += 1
            heads[at] = differs

    return find_extent, key_records, mark_heads


def describe_groups(
    runs: Runs, starts: Int64s, firsts: Int64s, counts: Int64s, has_counts: int, work: Work
) -> None:
    """Write each run's first position and its size. Unit: runs."""
    begin, end = item_share(work)
    for run in range(begin, end):
        firsts[run] = position_at(runs, starts[run])
        if has_counts:
            stop = starts[run + 1] if run + 1 < runs.cell_count else runs.size
            counts[run] = stop - starts[run]


def number_positions(runs: Runs, starts: Int64s, heads: Bytes, out: Int64s, work: Work) -> None:
    """Give each position its run's number. Unit: records."""
    begin, end = item_share(work)
    run = lower_bound(starts, 0, runs.cell_count if begin < end else 0, begin) - 1
    for at in range(begin, end):
        run += heads[at]
        # This load is a prefetch: the cache misses of loads overlap, and those of stores do not.
        load_volatile(out + position_at(runs, at))
        out[position_at(runs, at)] = run
