"""Sorts of int64 records.

Each pass of the radix sort counts a digit per tile, scans the counts (one row per digit value) and
moves the records. A GPU with few tiles needs one launch for a pass: it sums the counts as it moves,
and counts the next digit. One group sorts a few by itself.
"""

from typing import NamedTuple

from numba.core.types import int32, int64, uint16

from kernels.common.work import GROUP_SIZE, Work, group_share
from kernels.intrinsics.groups import (
    atomic_add,
    barrier,
    group_id,
    group_sum_before,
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
# By this digit, by which of two tiles a record goes to, and by the next digit.
_NEXT_COUNTERS = _GPU_DIGITS * 2 * _GPU_DIGITS
_next_counters = local_array("next_counters", int32, _NEXT_COUNTERS)
_count_parts = local_array("count_parts", int64, GROUP_SIZE)
held_records = private_array(int64, RECORDS_PER_ITEM)
_held_ranks = private_array(int32, RECORDS_PER_ITEM)

# At most. The cursors, and the lines that they write to, then fit the second-level cache.
CPU_DIGIT_BITS = 11
_digit_counters = private_array(int64, 1 << CPU_DIGIT_BITS)


class Pass(NamedTuple):
    records: Int64s
    shift: int  # of this pass's digit
    digits: int  # the values that it can have
    counts: Int64s  # digit values by tiles
    tiles: int
    counted_on: int  # the later passes that the one before counts for; their counts follow these


@device_function
def group_sort(records: Pointer, count: int) -> None:
    """A bitonic sort in local memory. Each merge starts by mirroring, so any count will do.

    An item owns pairs of records, and a barrier ends each round of exchanges.
    """
    sorted_run = 1
    while sorted_run < count:
        gap, partner_bits = sorted_run, 2 * sorted_run - 1
        while gap:
            for pair in range(item_id(), count >> 1, item_count()):
                low = (pair & -gap) << 1 | pair & (gap - 1)
                low ^= (gap - 1) & partner_bits  # so that the higher partners come in order
                high = low ^ partner_bits
                if high < count:
                    first, second = records[low], records[high]
                    records[low], records[high] = min(first, second), max(first, second)
            barrier()
            gap >>= 1
            partner_bits = gap
        sorted_run *= 2


@device_function
def _gpu_digit(step: Pass, record: int) -> int:
    return (record >> step.shift) & (_GPU_DIGITS - 1)


@device_function
def count_held(step: Pass, held: Pointer, begin: int, end: int) -> None:
    """As a group, count a tile. Several copies of the histogram thin out the contention.

    The first barrier ends the clearing, the second the counting.
    """
    item, histogram, tile = item_id(), _tile_histogram(), begin // SORT_TILE
    histogram[item] = 0
    barrier()
    for number in range(RECORDS_PER_ITEM):
        if begin + number * GROUP_SIZE + item < end:
            copy = item & (_HISTOGRAM_COPIES - 1)
            atomic_add(histogram + (_gpu_digit(step, held[number]) * _HISTOGRAM_COPIES + copy), 1)
    barrier()
    if item < _GPU_DIGITS:
        total = 0
        for copy in range(_HISTOGRAM_COPIES):
            total += histogram[item * _HISTOGRAM_COPIES + copy]
        step.counts[item * step.tiles + tile] = total
    for row in range(_GPU_DIGITS + item, _GPU_DIGITS * (1 + step.counted_on), GROUP_SIZE):
        step.counts[row * step.tiles + tile] = 0


def count_digits_gpu(step: Pass, work: Work) -> None:
    """Unit: records."""
    begin, end = group_share(work)
    held = held_records()
    for number in range(RECORDS_PER_ITEM):
        held[number] = step.records[min(begin + number * GROUP_SIZE + item_id(), end - 1)]
    count_held(step, held, begin, end)


@device_function
def _counter(digit: int, item: int) -> int:
    """Where an item counts a digit value. In this order, a scan of the counters gives ranks."""
    flat = digit * GROUP_SIZE + item
    return flat + (flat >> GPU_DIGIT_BITS) * 4


@device_function
def _scan_counters(words: Int64s) -> None:
    """Scan the group's counters in place. A product sums the four in a word at once."""
    own = words + item_id() * _PADDED_WORDS
    packed = 0
    for at in range(_WORDS_PER_ITEM):
        packed += own[at]
    before = int64(group_sum_before(int32((packed * _ONE_PER_COUNTER) >> 48)))
    for at in range(_WORDS_PER_ITEM):
        inclusive = own[at] * _ONE_PER_COUNTER
        own[at] = (inclusive << 16) + before * _ONE_PER_COUNTER
        before += inclusive >> 48


@device_function
def _sum_counts(step: Pass, tile: int) -> tuple[int, int]:
    """For the item of each digit value: its count in all of a few tiles, and in those before.

    Several items share a value's tiles, and the barrier lets its own item read their sums.
    """
    item, parts, total, before = item_id(), _count_parts(), 0, 0
    digit, part = item // _HISTOGRAM_COPIES, item & (_HISTOGRAM_COPIES - 1)
    for other in range(part, step.tiles, _HISTOGRAM_COPIES):
        count = step.counts[digit * step.tiles + other]
        total, before = total + count, before + (count if other < tile else 0)
    parts[item] = total << 32 | before
    barrier()
    both = 0
    for part in range(_HISTOGRAM_COPIES if item < _GPU_DIGITS else 0):
        both += parts[item * _HISTOGRAM_COPIES + part]
    return both >> 32, both & 0xFFFFFFFF


@device_function
def _count_next(step: Pass, records: Pointer, count: int, shifts: Pointer) -> None:
    """Count the next digit for the tiles that these records go to: at most two for each value.

    The first barrier ends the clearing, the second the counting.
    """
    counters, first_tiles = _next_counters(), shifts + _GPU_DIGITS
    for at in range(item_id(), _NEXT_COUNTERS, GROUP_SIZE):
        counters[at] = 0
    barrier()
    for rank in range(item_id(), count, GROUP_SIZE):
        digit, later = (
            _gpu_digit(step, records[rank]),
            _gpu_digit(step, records[rank] >> GPU_DIGIT_BITS),
        )
        part = 2 * digit + (shifts[digit] + rank >> _TILE_BITS) - first_tiles[digit]
        atomic_add(counters + (part * _GPU_DIGITS + later), 1)
    barrier()
    for at in range(item_id(), _NEXT_COUNTERS, GROUP_SIZE):
        if counters[at]:
            part, row = at >> GPU_DIGIT_BITS, _GPU_DIGITS + (at & _GPU_DIGITS - 1)
            total = step.counts + (row * step.tiles + first_tiles[part >> 1] + (part & 1))
            atomic_add(pointer_to(int32, total), counters[at])  # the low half holds it all


def move_records_gpu(step: Pass, is_scanned: int, totals: Int64s, out: Int64s, work: Work) -> None:
    """Unit: records. An item ranks consecutive records, which keeps the sort stable.

    The tile is then put in order in local memory, so that each digit value leaves as one run.
    Counters and records share that memory, and a barrier ends each use of it.
    """
    begin, end = group_share(work)
    item, words, shifts = item_id(), _tile_words(), _digit_shifts()
    counters, held, ranks = pointer_to(uint16, words), held_records(), _held_ranks()
    for number in range(RECORDS_PER_ITEM):
        at = begin + item * RECORDS_PER_ITEM + number
        held[number] = step.records[at] if at < end else -1  # the filler sorts last
    digit_total, digit_start = 0, 0
    if not is_scanned:
        digit_total, digit_start = _sum_counts(step, begin // SORT_TILE)
    elif item < _GPU_DIGITS:
        digit_total, digit_start = totals[item], step.counts[item * step.tiles + begin // SORT_TILE]
    for number in range(_PADDED_WORDS):
        words[number * GROUP_SIZE + item] = 0
    barrier()

    for number in range(RECORDS_PER_ITEM):
        counter = counters + _counter(_gpu_digit(step, held[number]), item)
        ranks[number] = counter[0]
        counter[0] += 1
    barrier()
    _scan_counters(words)
    digit_start += group_sum_before(digit_total)
    barrier()
    for number in range(RECORDS_PER_ITEM):
        ranks[number] += counters[_counter(_gpu_digit(step, held[number]), item)]
    if item < _GPU_DIGITS:
        shifts[item] = digit_start - counters[_counter(item, 0)]
        shifts[_GPU_DIGITS + item] = digit_start >> _TILE_BITS
    barrier()

    for number in range(RECORDS_PER_ITEM):
        words[ranks[number]] = held[number]
    barrier()
    for rank in range(item, end - begin, GROUP_SIZE):
        out[shifts[_gpu_digit(step, words[rank])] + rank] = words[rank]
    if step.counted_on:
        _count_next(step, words, end - begin, shifts)


def count_digits_cpu(step: Pass, work: Work) -> None:
    """Unit: records. An item's whole share is one tile."""
    begin, end = group_share(work)
    counters = _digit_counters()
    for digit in range(step.digits):
        counters[digit] = 0
    for at in range(begin, end):
        counters[(step.records[at] >> step.shift) & (step.digits - 1)] += 1
    for digit in range(step.digits):
        step.counts[digit * step.tiles + group_id()] = counters[digit]


def move_records_cpu(step: Pass, new_bits: int, out: Int64s, work: Work) -> None:
    """Unit: records. An item keeps a cursor per digit value, and sums the few counts itself.

    Bare keys become records on the way, with their positions in `new_bits`.
    """
    begin, end = group_share(work)
    cursors, before = _digit_counters(), 0
    for digit in range(step.digits):
        for tile in range(step.tiles):
            if tile == group_id():
                cursors[digit] = before
            before += step.counts[digit * step.tiles + tile]
    position_mask = (1 << new_bits) - 1
    for at in range(begin, end):
        record = step.records[at]
        cursor = cursors + ((record >> step.shift) & (step.digits - 1))
        place = cursor[0]
        out[place], cursor[0] = record << new_bits | at & position_mask, place + 1
        prefetch_next_line(out + place)
