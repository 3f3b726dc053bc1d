"""The GPU's sort of long rows: a pass for each digit of 8 bits, from the lowest up.

A row is cut into spans of whole tiles, and a group owns one span. A pass counts the digits of each
span, and then moves the values. Groups never wait for each other. Item `d` keeps the books of the
digit `d`. A pass is skipped if its digit is the same throughout each row, which only the device
knows. So each kernel works out which of two buffers to read, such that the last pass fills `out`.
Ranks count as unsigned here.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int32, int64, uint32

from kernels.common.collectives import group_scan_64
from kernels.common.ranks import Order, bits_of, of_integers, ranker, ranks_of
from kernels.common.work import GROUP_SIZE, Work
from kernels.intrinsics.groups import atomic_add, atomic_or, barrier, group_id, item_id
from kernels.intrinsics.integers import count_ones, divide
from kernels.intrinsics.memory import local_array, opaque, pointer_to, private_array
from kernels.intrinsics.types import (
    Bytes,
    Index,
    Int32s,
    Int64s,
    Pointer,
    Value,
    Vector,
    device_function,
)
from kernels.intrinsics.vectors import convert, pair, reinterpret, where
from kernels.primitives.sorting.outputs import Outputs
from kernels.primitives.sorting.tags_gpu import (
    PLACE_BITS,
    SPLIT_BITS,
    STRIPE,
    TAGS_PER_ITEM,
    TILE,
    item_anew,
    padded,
    private_words,
    split,
    tags_below,
    tile_words,
)

DIGIT_BITS = 2 * SPLIT_BITS
_DIGITS = 1 << DIGIT_BITS
assert _DIGITS == GROUP_SIZE
# Neighbouring items count in different copies of the histogram, so equal digits contend less.
_COPIES = 8
# An item has this many loads in flight.
_LOADS = 8
# The phases of a tile's move.
_WRITING, _LOW_SPLIT, _HIGH_SPLIT, _SEARCHING, _VALUES, _HIGH_HALVES, _POSITIONS = range(7)

_histograms = local_array("histograms", int32, _DIGITS * _COPIES + 1)
_digit_starts = local_array("digit_starts", Index, _DIGITS)
_digit_offsets = local_array("digit_offsets", int64, _DIGITS)
_Wide = Vector("int64")


class Pass(NamedTuple):
    number: int
    shift: int  # The lowest bit of this pass's digit.
    needed: int  # A bit for each pass that is needed, or 0 if the device finds that out.
    found: Int32s  # The same bits, which the first pass's count sets.
    source: Bytes  # The input, which the first pass that is needed reads.
    spare: Bytes  # The buffer of values other than the result.


class Spans(NamedTuple):
    row_length: int
    length: int
    in_row: int
    # Each row has a count for each span and digit. If they are scanned, the spans are the inner
    # axis, and otherwise the digits are.
    counts: Int64s
    is_scanned: int
    batch_bits: int  # The counts of 2 ** batch_bits digits are scanned together.
    totals: Int64s  # One for each such batch.


@device_function
def _own_span(spans: Spans, work: Work) -> tuple[int, int, int, int]:
    """The group's row, the number of its span, and where that begins and ends in the row."""
    row, span = divide(work.begin + group_id(), spans.in_row)
    return row, span, span * spans.length, min((span + 1) * spans.length, spans.row_length)


@device_function
def _own_count(spans: Spans, row: int, span: int) -> Pointer:
    at = item_id() * spans.in_row + span if spans.is_scanned else span * _DIGITS + item_id()
    return spans.counts + (row * spans.in_row * _DIGITS + at)


@device_function
def _needed_passes(pass_: Pass) -> tuple[int, int, int]:
    """Whether this pass is needed, and the numbers of needed passes before it and after it."""
    needed = int32(pass_.needed)
    if not needed:
        needed = max(pass_.found[0], int32(1))  # Even equal values must reach the result.
    own = int32(1 << pass_.number)
    return (
        needed & own,
        count_ones(int32(needed & (own - 1))),
        count_ones(int32(needed & (-2 * own))),
    )


@device_function
def _input(pass_: Pass, out: Bytes, earlier: int, later: int) -> Bytes:
    """What a pass reads, given the passes around it. It writes what the next one would read."""
    values = pass_.spare
    if later & 1:
        values = out
    if not earlier:
        values = pass_.source
    return values


@device_function
def _digit_of(pass_: Pass, rank: Value) -> Value:
    return convert(rank >> pass_.shift, Index) & _DIGITS - 1


def count_digits_gpu(itemsize: int) -> Callable[..., None]:
    bits, rank = bits_of(itemsize), ranker(itemsize)
    private_ranks = private_array(ranks_of(itemsize), _LOADS)

    @device_function
    def count_span(pass_: Pass, order: Order, row: Pointer, begin: int, end: int) -> Value:
        """Return a bit for each digit in which one of the item's values differs from the first."""
        first, own_copy = rank(order, row[0]), _histograms() + (item_id() & _COPIES - 1)
        values, left = row + (begin + item_id()), int32(end - begin)
        in_any, in_all, ranks = first, first, private_ranks()
        while left >= _LOADS * GROUP_SIZE:
            for step in range(_LOADS):
                ranks[step] = rank(order, values[step * GROUP_SIZE])
            for step in range(_LOADS):
                atomic_add(own_copy + _digit_of(pass_, ranks[step]) * _COPIES, 1)
                in_any, in_all = in_any | ranks[step], in_all & ranks[step]
            values, left = values + _LOADS * GROUP_SIZE, int32(left - _LOADS * GROUP_SIZE)
        while left > int32(item_id()):
            ranked = rank(order, values[0])
            atomic_add(own_copy + _digit_of(pass_, ranked) * _COPIES, 1)
            in_any, in_all = in_any | ranked, in_all & ranked
            values, left = values + GROUP_SIZE, int32(left - GROUP_SIZE)
        digits = convert(0, Index)
        for number in range(itemsize):
            differs = (in_any ^ in_all) >> number * DIGIT_BITS & _DIGITS - 1 != 0
            digits = where(differs, digits | 1 << number, digits)
        return digits

    def kernel(pass_: Pass, order: Order, spans: Spans, out: Bytes, work: Work) -> None:
        """Unit: spans. The first barrier ends the clearing, and the second the counting."""
        values, finds_passes = pass_.source, not (pass_.number or pass_.needed)
        if pass_.number:
            is_needed, earlier, later = _needed_passes(pass_)
            if not is_needed:
                return
            values = _input(pass_, out, earlier, later)
        row, span, begin, end = _own_span(spans, work)
        item, histograms = convert(item_id(), Index), _histograms()
        group_found = histograms + _DIGITS * _COPIES
        for copy in range(_COPIES):
            histograms[item + copy * _DIGITS] = 0
        if item == 0:
            group_found[0] = 0
        barrier()

        row_values = pointer_to(bits, values) + row * spans.row_length
        if itemsize > 1 and not order.infinity:
            found = count_span(pass_, of_integers(order), row_values, begin, end)
        else:
            found = count_span(pass_, order, row_values, begin, end)
        if finds_passes:
            atomic_or(group_found, found)
        barrier()

        total = convert(0, Index)
        for copy in range(_COPIES):
            total += histograms[item * _COPIES + copy]
        _own_count(spans, row, span)[0] = total
        if finds_passes and item == 0:
            atomic_or(pass_.found, group_found[0])

    return kernel


@device_function
def _sum_of_counts(counts: Pointer, spans: int) -> int:
    """Sum one digit's counts over consecutive spans."""
    total, left = 0, convert(spans, Index)
    while left >= _LOADS:
        for step in range(_LOADS):
            total += counts[step * _DIGITS]
        counts, left = counts + _LOADS * _DIGITS, left - _LOADS
    while left > 0:
        total, counts, left = total + counts[0], counts + _DIGITS, left - 1
    return total


@device_function
def _first_place(spans: Spans, row: int, span: int) -> int:
    """Where the span's first value of the item's digit goes. The scan borrows `_digit_offsets`."""
    if spans.is_scanned:
        total = spans.totals[(row * _DIGITS + item_id()) >> spans.batch_bits]
        # Only a batch's last digit adds its total, so each digit gets that of the earlier batches.
        is_last_of_batch = not (item_id() + 1) & ((1 << spans.batch_bits) - 1)
        total, before = total if is_last_of_batch else 0, _own_count(spans, row, span)[0]
    else:
        counts = _own_count(spans, row, 0)
        before = _sum_of_counts(counts, span)
        total = before + _sum_of_counts(counts + span * _DIGITS, spans.in_row - span)
    return row * spans.row_length + group_scan_64(total, _digit_offsets())[0] + before


@device_function
def _zero(fillers: int, phase: int) -> int:
    """A 0 for `item_anew` and `opaque`, which a compiler cannot foresee or share among phases.

    It is 0 because a tile has fewer fillers than places.
    """
    return int32(fillers >> PLACE_BITS + phase)


@device_function
def _stage(tile: Pointer, stride: int, zero: int) -> None:
    """Copy a word for each place to local memory, with neighbouring items on neighbouring words.

    The first barrier waits for that memory to be free, and the second for it to be filled.
    """
    item = item_anew(zero)
    own = opaque(tile + item * stride, zero)
    barrier()
    for step in range(TAGS_PER_ITEM):
        (tile_words() + item)[step * GROUP_SIZE] = own[step * GROUP_SIZE * stride]
    barrier()


@device_function
def _staged(tag: Value, zero: int) -> Value:
    return tile_words()[tag & TILE - 1 + zero]


@device_function
def _store(to: Pointer, step: int, fillers: Value, tags: Pointer, value: Value) -> None:
    """`to` and `fillers` are counted from the item's first sorted place."""
    if fillers <= step * GROUP_SIZE:
        to[_digit_offsets()[tags[step] >> PLACE_BITS] + step * GROUP_SIZE] = value


def move_values_gpu(itemsize: int) -> Callable[..., None]:
    bits, rank = bits_of(itemsize), ranker(itemsize)

    @device_function
    def write_tags(pass_: Pass, order: Order, tile: Pointer, item: Value) -> None:
        digits, place, own = private_words(), item, tile + item
        while place < TILE:
            for step in range(_LOADS):
                digits[step] = _digit_of(pass_, rank(order, own[step * GROUP_SIZE]))
            for step in range(_LOADS):
                tag = (digits[step] << PLACE_BITS | place) + step * GROUP_SIZE
                (tile_words() + padded(place))[step * STRIPE] = tag
            place, own = place + _LOADS * GROUP_SIZE, own + _LOADS * GROUP_SIZE

    @device_function
    def sort_tags(pass_: Pass, order: Order, tile: Pointer, fillers: int) -> None:
        """A filler has the lowest digit, so it stays before the values.

        The first barrier waits for local memory to be free, and the second for the tags.
        """
        words, item = tile_words(), item_anew(_zero(fillers, _WRITING))
        barrier()
        if itemsize > 1 and not order.infinity:
            write_tags(pass_, of_integers(order), tile, item)
        else:
            write_tags(pass_, order, tile, item)
        while item < fillers:
            words[padded(item)], item = item, item + GROUP_SIZE
        barrier()
        split(words, item_anew(_zero(fillers, _LOW_SPLIT)), PLACE_BITS)
        split(words, item_anew(_zero(fillers, _HIGH_SPLIT)), PLACE_BITS + SPLIT_BITS)

    @device_function
    def move_values(to: Pointer, tile: Pointer, fillers: int, item: Value, tags: Pointer) -> None:
        """Values of 8 bytes pass through local memory in two halves."""
        zero = _zero(fillers, _VALUES)
        if itemsize < 8:
            _stage(tile, 1, zero)
            for step in range(TAGS_PER_ITEM):
                _store(to, step, fillers - item, tags, _staged(tags[step], zero))
            return
        low = private_words()
        _stage(pointer_to(Index, tile), 2, zero)
        for step in range(TAGS_PER_ITEM):
            low[step] = _staged(tags[step], zero)
        zero = _zero(fillers, _HIGH_HALVES)
        _stage(pointer_to(Index, tile) + 1, 2, zero)
        for step in range(TAGS_PER_ITEM):
            halves = pair(low[step], _staged(tags[step], zero))
            _store(to, step, fillers - item, tags, reinterpret(halves, _Wide))

    def kernel(
        pass_: Pass,
        order: Order,
        spans: Spans,
        outputs: Outputs,
        spare_positions: Int32s,
        work: Work,
    ) -> None:
        """Unit: spans. Each tile is sorted by the digit, so that stores are mostly contiguous.

        A row's last tile overlaps the one before it, whose values count as fillers there. Until the
        last pass, positions have 32 bits, and lie in `spare_positions` or in the result's memory.
        The barrier publishes where each digit starts in the tile, and where it goes.
        """
        is_needed, earlier, later = _needed_passes(pass_)
        if not is_needed:
            return
        row, span, begin, end = _own_span(spans, work)
        values = pointer_to(bits, _input(pass_, outputs.values, earlier, later))
        moved = pointer_to(bits, _input(pass_, outputs.values, earlier + 1, later - 1))
        positions, moved_positions = spare_positions, pointer_to(int32, outputs.positions)
        if later & 1:
            positions, moved_positions = moved_positions, positions
        starts, cursor = _digit_starts(), _first_place(spans, row, span)
        words, tags, own_positions = tile_words(), private_words(), private_words()

        for tile in range(begin, end, TILE):
            at = min(tile, end - TILE)
            first, fillers = row * spans.row_length + at, int32(tile - at)
            sort_tags(pass_, order, values + first, fillers)
            item = item_anew(_zero(fillers, _SEARCHING))
            starts[item] = start = max(tags_below(words, item << PLACE_BITS), fillers)
            _digit_offsets()[item] = cursor - convert(start, int64)
            for step in range(TAGS_PER_ITEM):
                tags[step] = (words + padded(item))[step * STRIPE]
            barrier()
            next_start = where(item < _DIGITS - 1, starts[min(item + 1, _DIGITS - 1)], TILE)
            cursor += convert(next_start - start, int64)

            if later or outputs.wants_values:
                move_values(moved + item, values + first, fillers, item, tags)
            if not outputs.wants_positions:
                continue
            zero = _zero(fillers, _POSITIONS)
            item = item_anew(zero)
            if earlier:
                _stage(positions + first, 1, zero)
                for step in range(TAGS_PER_ITEM):
                    own_positions[step] = _staged(tags[step], zero)
            else:
                for step in range(TAGS_PER_ITEM):
                    own_positions[step] = (tags[step] & TILE - 1) + at
            if later:
                for step in range(TAGS_PER_ITEM):
                    _store(moved_positions + item, step, fillers - item, tags, own_positions[step])
            else:
                for step in range(TAGS_PER_ITEM):
                    position = convert(own_positions[step], uint32)
                    _store(outputs.positions + item, step, fillers - item, tags, position)

    return kernel
