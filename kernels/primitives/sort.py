"""Sorts of int64 records.

Each pass of the radix sort counts a digit per tile, scans the counts (one row per digit value) and
moves the records. With few tiles, a GPU needs only one launch for a pass: the kernel that moves the
records also scans the counts, and counts the next digit. `group_sort` sorts within one group.
"""

from typing import NamedTuple

from numba.core.types import int32, int64, uint16

from kernels.common.collectives import group_scan, group_scan_64, scan_scratch
from kernels.common.work import GROUP_SIZE, Work, group_share
from kernels.intrinsics.groups import (
    atomic_add,
    barrier,
    group_id,
    item_count,
    item_id,
)
from kernels.intrinsics.memory import local_array, pointer_to, prefetch_next_line, private_array
from kernels.intrinsics.types import Int64s, Pointer, device_function

# The widest digit whose 16-bit counters, one per item and value, fit 32 KB with room to spare.
GPU_DIGIT_BITS = 5
_GPU_DIGITS = 1 << GPU_DIGIT_BITS
RECORDS_PER_ITEM = 8
SORT_TILE = GROUP_SIZE * RECORDS_PER_ITEM
_TILE_BITS = SORT_TILE.bit_length() - 1
# An item scans 32 counters as 8 words; a ninth, unused, keeps neighbours on different banks.
_WORDS_PER_ITEM = _GPU_DIGITS // 4
_PADDED_WORDS = _WORDS_PER_ITEM + 1
_ONE_PER_COUNTER = 0x0001000100010001
_HISTOGRAM_COPIES = GROUP_SIZE // _GPU_DIGITS

_tile_histogram = local_array("tile_histogram", int32, GROUP_SIZE)
_tile_words = local_array("tile_words", int64, GROUP_SIZE * _PADDED_WORDS)
_digit_shifts = local_array("digit_shifts", int64, 2 * _GPU_DIGITS)
# These are indexed by this digit, by which of two tiles a record goes to, and by the next digit.
_NEXT_COUNTERS = _GPU_DIGITS * 2 * _GPU_DIGITS
_next_counters = local_array("next_counters", int32, _NEXT_COUNTERS)
_count_parts = local_array("count_parts", int64, GROUP_SIZE)
private_records = private_array(int64, RECORDS_PER_ITEM)
_private_ranks = private_array(int32, RECORDS_PER_ITEM)

# With at most this many bits, the cursors and the lines that they write to fit the L2 cache.
CPU_DIGIT_BITS = 11
_digit_counters = private_array(int64, 1 << CPU_DIGIT_BITS)


class Pass(NamedTuple):
    records: Int64s
    shift: int  # The lowest bit of this pass's digit.
    digits: int  # The number of values that the digit can have.
    counts: Int64s  # A table of shape (digits, tiles).
    tiles: int
    later_passes: int  # If each pass counts for the next, this many more tables follow `counts`.


@device_function
def group_sort(records: Pointer, count: int) -> None:
    """A bitonic sort in local memory. Each merge starts by mirroring, so any count will do.

    An item owns pairs of records, and a barrier ends each round of exchanges.
    """
    sorted_length = 1
    while sorted_length < count:
        gap, partner_bits = sorted_length, 2 * sorted_length - 1
        while gap:
            for pair in range(item_id(), count >> 1, item_count()):
                low = (pair & -gap) << 1 | pair & (gap - 1)
                low ^= (gap - 1) & partner_bits  # This makes the higher partners ascend.
                high = low ^ partner_bits
                if high < count:
                    first, second = records[low], records[high]
                    records[low], records[high] = min(first, second), max(first, second)
            barrier()
            gap >>= 1
            partner_bits = gap
        sorted_length *= 2


@device_function
def _gpu_digit(pass_: Pass, record: int) -> int:
    return (record >> pass_.shift) & (_GPU_DIGITS - 1)


@device_function
def count_tile(pass_: Pass, loaded: Pointer, begin: int, end: int) -> None:
    """As a group, count a tile's digits. Several copies of the histogram reduce contention.

    The first barrier ends the clearing, the second the counting.
    """
    item, histogram, tile = item_id(), _tile_histogram(), begin // SORT_TILE
    histogram[item] = 0
    barrier()
    for number in range(RECORDS_PER_ITEM):
        if begin + number * GROUP_SIZE + item < end:
            copy = item & (_HISTOGRAM_COPIES - 1)
            digit = _gpu_digit(pass_, loaded[number])
            atomic_add(histogram + (digit * _HISTOGRAM_COPIES + copy), 1)
    barrier()
    if item < _GPU_DIGITS:
        total = 0
        for copy in range(_HISTOGRAM_COPIES):
            total += histogram[item * _HISTOGRAM_COPIES + copy]
        pass_.counts[item * pass_.tiles + tile] = total
    # Later passes add to their tables with atomics, so those start at zero.
    for row in range(_GPU_DIGITS + item, _GPU_DIGITS * (1 + pass_.later_passes), GROUP_SIZE):
        pass_.counts[row * pass_.tiles + tile] = 0


def count_digits_gpu(pass_: Pass, work: Work) -> None:
    """Unit: records."""
    begin, end = group_share(work)
    loaded = private_records()
    for number in range(RECORDS_PER_ITEM):
        loaded[number] = pass_.records[min(begin + number * GROUP_SIZE + item_id(), end - 1)]
    count_tile(pass_, loaded, begin, end)


@device_function
def _counter(digit: int, item: int) -> int:
    """Where an item counts a digit value. In this order, a scan of the counters gives ranks."""
    flat = digit * GROUP_SIZE + item
    return flat + (flat >> GPU_DIGIT_BITS) * 4


@device_function
def _scan_counters(words: Int64s) -> None:
    """Scan the group's counters in place. A product sums the four in a word at once."""
    item_words = words + item_id() * _PADDED_WORDS
    packed = 0
    for at in range(_WORDS_PER_ITEM):
        packed += item_words[at]
    before = int64(group_scan((packed * _ONE_PER_COUNTER) >> 48, scan_scratch())[0])
    for at in range(_WORDS_PER_ITEM):
        inclusive = item_words[at] * _ONE_PER_COUNTER
        item_words[at] = (inclusive << 16) + before * _ONE_PER_COUNTER
        before += inclusive >> 48


@device_function
def _sum_counts(pass_: Pass, tile: int) -> tuple[int, int]:
    """Item `d` gets the count of digit value `d` in all the tiles, and in those before `tile`.

    Several items sum each value's counts, and the barrier lets item `d` read their partial sums.
    """
    item, parts, total, before = item_id(), _count_parts(), 0, 0
    digit, part = item // _HISTOGRAM_COPIES, item & (_HISTOGRAM_COPIES - 1)
    for other in range(part, pass_.tiles, _HISTOGRAM_COPIES):
        count = pass_.counts[digit * pass_.tiles + other]
        total, before = total + count, before + (count if other < tile else 0)
    parts[item] = total << 32 | before
    barrier()
    both = 0
    for part in range(_HISTOGRAM_COPIES if item < _GPU_DIGITS else 0):
        both += parts[item * _HISTOGRAM_COPIES + part]
    return both >> 32, both & 0xFFFFFFFF


@device_function
def _count_next(pass_: Pass, records: Pointer, count: int, shifts: Pointer) -> None:
    """Count the next digit for the tiles that these records go to: at most two for each value.

    The first barrier ends the clearing, the second the counting.
    """
    counters, first_tiles = _next_counters(), shifts + _GPU_DIGITS
    for at in range(item_id(), _NEXT_COUNTERS, GROUP_SIZE):
        counters[at] = 0
    barrier()
    for rank in range(item_id(), count, GROUP_SIZE):
        digit = _gpu_digit(pass_, records[rank])
        later = _gpu_digit(pass_, records[rank] >> GPU_DIGIT_BITS)
        part = 2 * digit + (shifts[digit] + rank >> _TILE_BITS) - first_tiles[digit]
        atomic_add(counters + (part * _GPU_DIGITS + later), 1)
    barrier()
    for at in range(item_id(), _NEXT_COUNTERS, GROUP_SIZE):
        if counters[at]:
            part, row = at >> GPU_DIGIT_BITS, _GPU_DIGITS + (at & _GPU_DIGITS - 1)
            total = pass_.counts + (row * pass_.tiles + first_tiles[part >> 1] + (part & 1))
            atomic_add(pointer_to(int32, total), counters[at])  # The count fits the low half.


def move_records_gpu(pass_: Pass, is_scanned: int, totals: Int64s, out: Int64s, work: Work) -> None:
    """Unit: records. An item ranks consecutive records, which keeps the sort stable.

    The tile is then put in order in local memory, so each digit value is written contiguously.
    Counters and records share that memory, and a barrier ends each use of it.
    """
    begin, end = group_share(work)
    item, words, shifts = item_id(), _tile_words(), _digit_shifts()
    counters, loaded, ranks = pointer_to(uint16, words), private_records(), _private_ranks()
    for number in range(RECORDS_PER_ITEM):
        at = begin + item * RECORDS_PER_ITEM + number
        loaded[number] = pass_.records[at] if at < end else -1  # The filler sorts last.
    digit_total, digit_start = 0, 0
    if not is_scanned:
        digit_total, digit_start = _sum_counts(pass_, begin // SORT_TILE)
    elif item < _GPU_DIGITS:
        digit_total = totals[item]
        digit_start = pass_.counts[item * pass_.tiles + begin // SORT_TILE]
    for number in range(_PADDED_WORDS):
        words[number * GROUP_SIZE + item] = 0
    barrier()

    for number in range(RECORDS_PER_ITEM):
        counter = counters + _counter(_gpu_digit(pass_, loaded[number]), item)
        ranks[number] = counter[0]
        counter[0] += 1
    barrier()
    _scan_counters(words)
    digit_start += group_scan_64(digit_total, _next_counters())[0]  # That memory is free for now.
    for number in range(RECORDS_PER_ITEM):
        ranks[number] += counters[_counter(_gpu_digit(pass_, loaded[number]), item)]
    if item < _GPU_DIGITS:
        shifts[item] = digit_start - counters[_counter(item, 0)]
        shifts[_GPU_DIGITS + item] = digit_start >> _TILE_BITS
    barrier()

    for number in range(RECORDS_PER_ITEM):
        words[ranks[number]] = loaded[number]
    barrier()
    for rank in range(item, end - begin, GROUP_SIZE):
        out[shifts[_gpu_digit(pass_, words[rank])] + rank] = words[rank]
    if pass_.later_passes:
        _count_next(pass_, words, end - begin, shifts)


def count_digits_cpu(pass_: Pass, work: Work) -> None:
    """Unit: records. An item's whole share is one tile."""
    begin, end = group_share(work)
    counters = _digit_counters()
    for digit in range(pass_.digits):
        counters[digit] = 0
    for at in range(begin, end):
        counters[(pass_.records[at] >> pass_.shift) & (pass_.digits - 1)] += 1
    for digit in range(pass_.digits):
        pass_.counts[digit * pass_.tiles + group_id()] = counters[digit]


def move_records_cpu(pass_: Pass, new_bits: int, out: Int64s, work: Work) -> None:
    """Unit: records. An item keeps a cursor per digit value, and sums the few counts itself.

    If `new_bits` is not zero, the input is bare keys, and each gets its position in that many bits.
    """
    begin, end = group_share(work)
    cursors, before = _digit_counters(), 0
    for digit in range(pass_.digits):
        for tile in range(pass_.tiles):
            if tile == group_id():
                cursors[digit] = before
            before += pass_.counts[digit * pass_.tiles + tile]
    position_mask = (1 << new_bits) - 1
    for at in range(begin, end):
        record = pass_.records[at]
        cursor = cursors + ((record >> pass_.shift) & (pass_.digits - 1))
        place = cursor[0]
        out[place], cursor[0] = record << new_bits | at & position_mask, place + 1
        prefetch_next_line(out + place)
