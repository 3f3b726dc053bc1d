"""Non-decreasing arrays of int64. `count_below` turns sorted ids into offsets, and back."""

from kernels.common.work import Work, group_share, item_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.types import Int64s, device_function

# With up to this many values per key of a block, reading them all beats searching. An estimate.
_BLOCK_KEYS, _VALUES_PER_KEY = 256, 48


@device_function
def lower_bound(values: Int64s, low: int, high: int, key: int) -> int:
    """The first index from `low` whose value is at least `key`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@device_function
def _gallop(values: Int64s, low: int, size: int, key: int) -> int:
    """As `lower_bound`, by a galloping search, for a key that is probably near `low`."""
    step = 1
    while low + step <= size and values[low + step - 1] < key:
        low, step = low + step, 2 * step
    return lower_bound(values, low, min(low + step - 1, size), key)


@device_function
def _count_all(values: Int64s, size: int, shift: int, key: int, out: Int64s, count: int) -> int:
    """Count for a block of keys from `key`, given that at least `count` values are below it."""
    for at in range(_BLOCK_KEYS):
        out[at] = 0
    highest = count = _gallop(values, count, size, key << shift)
    while count < size and values[count] >> shift < key + _BLOCK_KEYS - 1:
        out[(values[count] >> shift) + 1 - key & _BLOCK_KEYS - 1] = count + 1
        count += 1
    for at in range(_BLOCK_KEYS):
        out[at] = highest = max(highest, out[at])
    return count


def count_below_gpu(
    values: Int64s, size: int, shift: int, first_key: int, out: Int64s, work: Work
) -> None:
    """For each key from `first_key`, count the values below `key << shift`. Unit: keys."""
    begin, end = group_share(work)
    at = begin + item_id()
    if at < end:
        out[at] = lower_bound(values, 0, size, first_key + at << shift)


def count_below_cpu(
    values: Int64s, size: int, shift: int, first_key: int, out: Int64s, work: Work
) -> None:
    """As `count_below_gpu`.

    A search mispredicts its branches. So where a block of keys has few values, each value
    instead writes its rank at the next key, and a running maximum fills the gaps.
    """
    begin, end = group_share(work)
    count = lower_bound(values, 0, size, first_key + begin << shift)
    for first in range(begin, end, _BLOCK_KEYS):
        stop, most = min(first + _BLOCK_KEYS, end), count + _BLOCK_KEYS * _VALUES_PER_KEY
        last_key = first_key + stop - 1 << shift
        is_dense = stop - first == _BLOCK_KEYS and (most >= size or values[most] >= last_key)
        if is_dense:
            count = _count_all(values, size, shift, first_key + first, out + first, count)
        else:
            for at in range(first, stop):
                out[at] = count = _gallop(values, count, size, first_key + at << shift)


def find_fall(values: Int64s, starts_at_zero: int, found: Int64s, work: Work) -> None:
    """Set `found` if the values ever decrease, or fail `starts_at_zero`. Unit: values."""
    begin, end = item_share(work)
    is_bad = begin == 0 and starts_at_zero != 0 and values[0] != 0
    for at in range(max(begin, 1), end):
        is_bad |= values[at] < values[at - 1]
    if is_bad:
        found[0] = 1


def differences(values: Int64s, out: Int64s, work: Work) -> None:
    """`out[n] = values[n + 1] - values[n]`. Unit: differences."""
    begin, end = item_share(work)
    for at in range(begin, end):
        out[at] = values[at + 1] - values[at]
