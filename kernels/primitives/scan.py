"""The device-wide scan of counts."""

from typing import NamedTuple

from numba.core.types import int64

from kernels.common.collectives import group_scan_64
from kernels.common.work import GROUP_SIZE, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.memory import local_array, private_array
from kernels.intrinsics.types import Int64s, device_function

_COUNTS_PER_ITEM = 4
SCAN_TILE = GROUP_SIZE * _COUNTS_PER_ITEM
_scan_scratch = local_array("wide_scan_scratch", int64, GROUP_SIZE)
_private_counts = private_array(int64, _COUNTS_PER_ITEM)


class Starts(NamedTuple):
    """Counts scanned in two levels: in rows of SCAN_TILE, and then the rows' totals."""

    in_row: Int64s  # For each count, the sum of those before it in its row.
    of_row: Int64s  # For each row, the sum of the rows before it.


@device_function
def start_at(starts: Starts, number: int) -> int:
    """`of_row[0]` is never read, because a single row has no second level."""
    in_row = starts.in_row[number]
    return in_row + (starts.of_row[number // SCAN_TILE] if number >= SCAN_TILE else 0)


def scan_counts_gpu(
    counts: Int64s, size: int, row_size: int, totals: Int64s, report: Int64s, work: Work
) -> None:
    """Replace each row of `counts` by its exclusive prefix sums, and store its total. Unit: rows.

    The last row may be short. A group owns a row and carries its sum from tile to tile, so no
    group waits for another. An item owns consecutive counts of the tile. The total goes to
    `totals` for later kernels, and to `report` for the host.
    """
    row, _ = group_share(work)
    end = min((row + 1) * row_size, size)
    values = _private_counts()
    carry = 0
    for tile in range(row * row_size, end, SCAN_TILE):
        first = tile + item_id() * _COUNTS_PER_ITEM
        for step in range(_COUNTS_PER_ITEM):
            values[step] = counts[first + step] if first + step < end else 0
        item_sum = 0
        for step in range(_COUNTS_PER_ITEM):
            values[step], item_sum = item_sum, item_sum + values[step]
        before, total = group_scan_64(item_sum, _scan_scratch())
        for step in range(_COUNTS_PER_ITEM):
            if first + step < end:
                counts[first + step] = carry + before + values[step]
        carry += total
    if item_id() == 0:
        totals[row] = report[row] = carry


def scan_counts_cpu(
    counts: Int64s, size: int, row_size: int, totals: Int64s, report: Int64s, work: Work
) -> None:
    """As `scan_counts_gpu`. An item owns whole rows, which hold only a few counts per core."""
    begin, end = group_share(work)
    for row in range(begin, end):
        total = 0
        for at in range(row * row_size, min((row + 1) * row_size, size)):
            counts[at], total = total, total + counts[at]
        totals[row] = report[row] = total
