"""The work-group scan, and the device-wide scan of counts that is built on it."""

from numba.core.types import int64

from kernels.intrinsics.groups import group_sum, group_sum_before, item_id
from kernels.intrinsics.memory import private_array
from kernels.intrinsics.types import Int64s, device_function
from kernels.work import GROUP_SIZE, Work, group_share

_COUNTS_PER_ITEM = 16
SCAN_TILE = GROUP_SIZE * _COUNTS_PER_ITEM
_held_counts = private_array(int64, _COUNTS_PER_ITEM)


@device_function
def group_scan(value: int) -> tuple[int, int]:
    """The sum of `value` over the items before this one, and over the whole group."""
    return group_sum_before(value), group_sum(value)


def scan_counts_gpu(counts: Int64s, length: int, totals: Int64s, work: Work) -> None:
    """Replace each row of `counts` by its exclusive prefix sums, and store its total. Unit: rows.

    A group owns a row and carries its sum from tile to tile, so no group waits for another.
    An item owns consecutive counts of the tile.
    """
    row, _ = group_share(work)
    counts += row * length
    held = _held_counts()
    carry = 0
    for tile in range(0, length, SCAN_TILE):
        first = tile + item_id() * _COUNTS_PER_ITEM
        own = 0
        for step in range(_COUNTS_PER_ITEM):
            held[step] = own
            own += counts[first + step] if first + step < length else 0
        before, total = group_scan(own)
        for step in range(_COUNTS_PER_ITEM):
            if first + step < length:
                counts[first + step] = carry + before + held[step]
        carry += total
    if item_id() == 0:
        totals[row] = carry


def scan_counts_cpu(counts: Int64s, length: int, totals: Int64s, work: Work) -> None:
    """As `scan_counts_gpu`. An item owns whole rows, which hold only a few counts per core."""
    begin, end = group_share(work)
    for row in range(begin, end):
        total = 0
        for at in range(row * length, (row + 1) * length):
            count = counts[at]
            counts[at] = total
            total += count
        totals[row] = total
