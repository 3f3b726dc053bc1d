"""The lowest rank in each block of a line of values, and the first position that has it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.ranks import Order, bits_of, of_integers, ranker, ranks_of
from kernels.common.work import GROUP_SIZE, Work, group_share
from kernels.intrinsics.groups import barrier, item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import (
    load,
    load_volatile,
    local_array,
    pointer_to,
    private_array,
    store,
    transpose_square,
)
from kernels.intrinsics.types import Bytes, Index, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, min_of_lanes, where

# An item of a GPU has this many loads in flight.
LOADS = 8
# A CPU notes only which chunk of this many vectors is best, and then reads that one again.
_CHUNK_VECTORS = 32
# A CPU searches blocks of up to this many values side by side. Measured on an AMD EPYC (Zen 3).
_SHORT = 64
# A CPU takes this many neighbouring lines together.
_STRIP = 1024
# A strip of several rows takes at least this many steps, so that joining its rows costs little.
_STEPS_PER_JOIN = 8
# A strip's findings stay in registers for this many steps. Measured on an AMD EPYC.
_STEPS_IN_REGISTERS = 8
_GROUP_BITS = GROUP_SIZE.bit_length() - 1
_team_places = local_array("team_places", Index, GROUP_SIZE)
_strip_places = private_array(Index, _STRIP)


class Blocks(NamedTuple):
    """Values of shape (outer, length, inner). Results have the shape (outer, in_line, inner)."""

    values: Bytes
    outer_stride: int
    step: int  # The stride along a line, which is the middle axis.
    inner_stride: int
    length: int
    inner: int
    size: int  # A block's length, which is below 2^31. A line's last block may be shorter.
    in_line: int  # The number of blocks in a line.


class Best(NamedTuple):
    ranks: Bytes  # They are as wide as the values.
    wants_ranks: int
    positions: Int64s
    wants_positions: int
    labels: Int64s  # These have the values' layout, and stand in for their positions.
    has_labels: int


@device_function
def _block_of(blocks: Blocks, result: int) -> tuple[int, int, int, int]:
    """A result's column, and its block's offset in the values, first position and size."""
    rest, column, block = result, 0, 0
    if blocks.inner > 1:
        rest, column = divide(result, blocks.inner)
    if blocks.in_line > 1:
        rest, block = divide(rest, blocks.in_line)
    first = block * blocks.size
    offset = rest * blocks.outer_stride + first * blocks.step + column * blocks.inner_stride
    return column, offset, first, min(blocks.size, blocks.length - first)


@device_function
def _like_blocks(blocks: Blocks, column: int, first: int, most: int) -> tuple[int, int, int]:
    """How many results from this one have evenly spaced blocks of one size.

    Also how far apart those lie in memory, and in their line.
    """
    if blocks.inner > 1:
        return min(blocks.inner - column, most), blocks.inner_stride, int64(0)
    if blocks.in_line > 1:
        whole = divide(blocks.length - first, blocks.size)[0]
        return min(whole, most), blocks.size * blocks.step, blocks.size
    return most, blocks.outer_stride, int64(0)


@device_function
def _rows_in_strip(step: int, size: int, columns: int, lanes: int) -> int:
    """Narrow rows with no gaps between them are read several at once, to fill whole vectors."""
    if columns < 2 or step != columns:
        return int64(1)
    return max(min(divide(_STRIP, columns)[0], size // _STEPS_PER_JOIN) & -lanes, 1)


@device_function
def _better(place: Value, lowest: Value, other_place: Value, other: Value) -> tuple[Value, Value]:
    """The finding with the lower rank or, of equal ranks, the earlier place."""
    place = where(other == lowest, min(place, other_place), place)
    return where(other < lowest, other_place, place), min(lowest, other)


@device_function
def _join_rows(ranks: Pointer, places: Pointer, rows: int, columns: int) -> None:
    """Leave each column's best finding in the strip's first row."""
    for row in range(1, rows):
        for column in range(columns):
            at = row * columns + column
            places[column], ranks[column] = _better(
                places[column], ranks[column], places[at] + row, ranks[at]
            )


def _writer(itemsize: int) -> Callable[..., None]:
    bits = bits_of(itemsize)

    @device_function
    def write(best: Best, result: int, rank: Value, position: int, offset: int) -> None:
        if best.wants_ranks:
            pointer_to(bits, best.ranks)[result] = rank
        if best.wants_positions:
            best.positions[result] = best.labels[offset] if best.has_labels else position

    return write


def find_best_gpu(itemsize: int) -> Callable[..., None]:
    bits, rank, write = bits_of(itemsize), ranker(itemsize), _writer(itemsize)
    team_ranks = local_array("team_ranks", ranks_of(itemsize), GROUP_SIZE)
    loaded = private_array(ranks_of(itemsize), LOADS)

    @device_function
    def search(
        order: Order, block: Pointer, step: int, size: int, member: Value, team: int
    ) -> Value:
        """A member's lowest rank and its place. One with no value of its own takes the last."""
        place = at = min(member, size - 1)
        values, ranks = block + convert(at, int64) * step, loaded()
        lowest = rank(order, values[0])
        while at < size - (LOADS - 1) * team:
            for number in range(LOADS):
                ranks[number] = rank(order, values[number * team * step])
            for number in range(LOADS):
                place = where(ranks[number] < lowest, at + number * team, place)
                lowest = min(lowest, ranks[number])
            values, at = values + LOADS * team * step, at + LOADS * team
        while at < size:
            ranked = rank(order, values[0])
            place, lowest = where(ranked < lowest, at, place), min(lowest, ranked)
            values, at = values + team * step, at + team
        return lowest, place

    def kernel(
        blocks: Blocks, order: Order, team_bits: int, is_along: int, best: Best, work: Work
    ) -> None:
        """Unit: results. A team owns one, and its members take turns along the block.

        With `is_along`, neighbouring items are in one team. Otherwise they take neighbouring lines.
        A tree joins the members' findings, and a barrier publishes each of its levels.
        """
        begin, end = group_share(work)
        item, team = convert(item_id(), Index), 1 << team_bits
        member, number, spacing = item & team - 1, item >> team_bits, int32(1)
        if not is_along:
            spacing = int32(work.share)
            member, number = item >> _GROUP_BITS - team_bits, item & spacing - 1
        result = begin + convert(number, int64)
        _, offset, first, size = _block_of(blocks, min(result, end - 1))
        block = pointer_to(bits, blocks.values) + offset
        if itemsize > 1 and not order.infinity:
            lowest, place = search(of_integers(order), block, blocks.step, size, member, team)
        else:
            lowest, place = search(order, block, blocks.step, size, member, team)

        ranks, places, half = team_ranks(), _team_places(), int32(team >> 1)
        while half:
            if member < 2 * half and member >= half:
                ranks[item], places[item] = lowest, place
            barrier()
            if member < half:
                other, other_place = ranks[item + half * spacing], places[item + half * spacing]
                place, lowest = _better(place, lowest, other_place, other)
            half = int32(half >> 1)
        if member == 0 and result < end:
            at = convert(place, int64)
            write(best, result, lowest, first + at, offset + at * blocks.step)

    return kernel


def find_best_cpu(itemsize: int) -> Callable[..., None]:
    lanes = min(16, 32 // itemsize)
    bits, vector, places_type = bits_of(itemsize), bits_of(itemsize, lanes), bits_of(4, lanes)
    rank, ranks_of_vector = (ranker(itemsize, n, is_narrow=True) for n in (1, lanes))
    write, strip_ranks, chunk = (
        _writer(itemsize),
        private_array(bits, _STRIP),
        _CHUNK_VECTORS * lanes,
    )

    private_transposed = private_array(bits, _SHORT * lanes)

    @device_function
    def search_strided(order: Order, block: Pointer, step: int, size: int) -> Value:
        lowest, place = rank(order, block[0]), convert(0, Index)
        for at in range(1, size):
            ranked = rank(order, block[at * step])
            place, lowest = where(ranked < lowest, convert(at, Index), place), min(lowest, ranked)
        return lowest, convert(place, int64)

    @device_function
    def lowest_in(order: Order, block: Pointer, size: int, floor: int) -> Value:
        """The lowest rank of at least a vector of values, and the first chunk that has it."""
        lowest, best_chunk = rank(order, block[0]), 0
        for first in range(0, size, chunk):
            end = min(first + chunk, size)
            lows = ranks_of_vector(order, load(vector, block + (end - lanes)))
            for at in range(first, end - lanes, 2 * lanes):  # Pairs halve the chain of minimums.
                one = ranks_of_vector(order, load(vector, block + at))
                other = ranks_of_vector(order, load(vector, block + min(at + lanes, end - lanes)))
                lows = min(lows, min(one, other))
            low = min_of_lanes(lows)
            best_chunk, lowest = first if low < lowest else best_chunk, min(lowest, low)
            if lowest == floor:
                break
        return lowest, best_chunk

    @device_function
    def place_of(order: Order, block: Pointer, first: int, size: int, lowest: Value) -> int:
        """This reads the whole chunk, backwards, so that no branch depends on the values."""
        places, end = convert(size, places_type), min(first + chunk, size)
        for stop in range(end, first, -lanes):
            at = max(stop - lanes, 0)
            is_lowest = ranks_of_vector(order, load(vector, block + at)) == lowest
            places = where(is_lowest, lane_numbers(places_type) + at, places)
        return convert(min_of_lanes(places), int64)

    @device_function
    def search_strip(order: Order, block: Pointer, step: int, size: int, strip: Value) -> None:
        """Search contiguous columns, `rows` rows to a step, which must fill at least a vector.

        A step's last vector overlaps the one before, and so does the last step.
        """
        ranks, places, rows, columns = strip
        width, last, all_steps = rows * columns, size - rows, divide(size + rows - 1, rows)[0]
        for done in range(0, all_steps, _STEPS_IN_REGISTERS):
            row, steps = done * rows, min(_STEPS_IN_REGISTERS, all_steps - done)
            for first in range(0, width, lanes):
                column = min(first, width - lanes)
                values = block + column
                lowest = ranks_of_vector(order, load(vector, values + min(row, last) * step))
                best_step = convert(0, vector)
                for number in range(1, steps):
                    at = min(row + number * rows, last)
                    ranked = ranks_of_vector(order, load(vector, values + at * step))
                    best_step = where(ranked < lowest, number, best_step)
                    lowest = min(lowest, ranked)
                place = min(convert(best_step, places_type) * rows + row, last)
                if row:
                    earlier = load(vector, ranks + column)
                    place = where(lowest < earlier, place, load(places_type, places + column))
                    lowest = min(lowest, earlier)
                store(places + column, place)
                store(ranks + column, lowest)
        _join_rows(ranks, places, rows, columns)

    @device_function
    def search_short(order: Order, first: Pointer, step: int, size: int, batch: Any) -> None:
        """Search at least a vector of blocks. They are transposed, so that each takes one lane."""
        ranks, places, count, spacing = batch
        transposed = private_transposed()
        for done in range(0, count, lanes):
            number = min(done, count - lanes)
            block = first + number * spacing
            if step == 1 and size >= lanes:
                for start in range(0, size, lanes):
                    at = min(start, size - lanes)
                    transpose_square(vector, transposed + at * lanes, lanes, block + at, spacing)
            else:
                for at in range(size):
                    for lane in range(lanes):
                        transposed[at * lanes + lane] = load_volatile(
                            block + (lane * spacing + at * step)
                        )
            lowest, place = ranks_of_vector(order, load(vector, transposed)), convert(0, vector)
            for at in range(1, size):
                ranked = ranks_of_vector(order, load(vector, transposed + at * lanes))
                place, lowest = where(ranked < lowest, at, place), min(lowest, ranked)
            store(ranks + number, lowest)
            store(places + number, convert(place, places_type))

    @device_function
    def search_all(blocks: Blocks, order: Order, floor: int, best: Best, work: Work) -> None:
        result, end = group_share(work)
        ranks, places, step = strip_ranks(), _strip_places(), blocks.step
        while result < end:
            column, offset, first, size = _block_of(blocks, result)
            block = pointer_to(bits, blocks.values) + offset
            count, spacing, advance = _like_blocks(blocks, column, first, end - result)
            count = min(count, _STRIP)
            rows = _rows_in_strip(step, size, count, lanes)
            if rows * count >= lanes and spacing == 1:
                search_strip(order, block, step, size, (ranks, places, rows, count))
            elif count >= lanes and size <= _SHORT:
                search_short(order, block, step, size, (ranks, places, count, spacing))
            elif size >= lanes and step == 1:
                count, (ranks[0], at) = 1, lowest_in(order, block, size, floor)
                if best.wants_positions:
                    places[0] = place_of(order, block, at, size, ranks[0])
            else:
                count, (ranks[0], places[0]) = 1, search_strided(order, block, step, size)
            for number in range(count):
                at = convert(places[number], int64)
                position, own_offset = first + number * advance + at, offset + number * spacing
                write(best, result + number, ranks[number], position, own_offset + at * step)
            result += count

    def kernel(blocks: Blocks, order: Order, floor: int, best: Best, work: Work) -> None:
        """Unit: results. No rank is below `floor`, so a search ends when it meets that."""
        if itemsize > 1 and order.infinity:
            search_all(blocks, order, floor, best, work)
        else:
            search_all(blocks, of_integers(order), floor, best, work)

    return kernel
