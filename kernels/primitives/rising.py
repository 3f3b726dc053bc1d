"""Arrays of int64 that never fall: a segment's ids and its offsets are each other's ranks."""

from kernels.common.work import Work, item_share
from kernels.intrinsics.types import Int64s, device_function


@device_function
def first_from(values: Int64s, low: int, high: int, key: int) -> int:
    """The first place from `low` whose value is at least `key`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


def count_below(
    values: Int64s, size: int, shift: int, first_key: int, out: Int64s, work: Work
) -> None:
    """For each key from the first, how many values are below `key << shift`. Unit: keys.

    After its first key, an item looks ahead in steps that double.
    """
    begin, end = item_share(work)
    count, step = 0, size
    for at in range(begin, end):
        key = (first_key + at) << shift
        if count < size and values[count] < key:
            while count + step < size and values[count + step] < key:
                count, step = count + step, 2 * step
            count = first_from(values, count + 1, min(count + step, size), key)
        out[at], step = count, 1


def find_fall(values: Int64s, starts_at_zero: int, found: Int64s, work: Work) -> None:
    """Set `found` if a value is below the one before. Unit: values."""
    begin, end = item_share(work)
    falls = begin == 0 and starts_at_zero != 0 and values[0] != 0
    for at in range(max(begin, 1), end):
        falls |= values[at] < values[at - 1]
    if falls:
        found[0] = 1


def differences(values: Int64s, out: Int64s, work: Work) -> None:
    """From each value to the next. Unit: differences."""
    begin, end = item_share(work)
    for at in range(begin, end):
        out[at] = values[at + 1] - values[at]
