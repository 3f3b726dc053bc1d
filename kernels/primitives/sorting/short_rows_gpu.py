"""The GPU's sort of rows that fit a tile. One launch sorts them all, many to a group.

Ranks count as unsigned here.
"""

from collections.abc import Callable

from numba.core.types import int32, int64

from kernels.common.places import is_in_tile, item_place
from kernels.common.ranks import Order, bits_of, ranker
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import atomic_or, barrier, item_id
from kernels.intrinsics.integers import bit_length, divide_small, reciprocal
from kernels.intrinsics.memory import local_array, pointer_to
from kernels.intrinsics.types import Bytes, Index, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.primitives.sorting.outputs import Outputs
from kernels.primitives.sorting.tags_gpu import (
    PLACE_BITS,
    SPLIT_BITS,
    STRIPE,
    TAGS_PER_ITEM,
    TILE,
    item_anew,
    padded,
    split,
    tile_words,
)

# A tag has room for five splits, and a round takes four, so that two rounds make up 32 bits.
_ROUND_BITS = 16
_ROUND_MASK, _SPLIT_MASK = (1 << _ROUND_BITS) - 1, (1 << SPLIT_BITS) - 1
_varying_halves = local_array("varying_halves", int32, 2)


def sort_short_rows_gpu(itemsize: int) -> Callable[..., None]:
    bits, rank = bits_of(itemsize), ranker(itemsize)
    rank_bits = 8 * itemsize
    rank_rounds = -(-rank_bits // _ROUND_BITS)

    @device_function
    def varying_bits(order: Order, values: Pointer, size: int) -> int:
        """The bits in which the tile's ranks differ. Barriers end the clearing and the joining."""
        halves, first = _varying_halves(), rank(order, values[0])
        if item_id() < 2:
            halves[item_id()] = 0
        barrier()
        differences = first ^ first
        for step in range(TAGS_PER_ITEM):
            differences |= rank(order, values[item_place(step, size)]) ^ first
        atomic_or(halves, differences)
        if itemsize == 8:
            atomic_or(halves + 1, convert(differences, int64) >> 32)
        barrier()
        return int64(halves[1]) << 32 | halves[0] & (1 << min(rank_bits, 32)) - 1

    @device_function
    def retag(stripe: Pointer, step: int, size: Value, place: Value, new_bits: Value) -> None:
        """A filler has all its bits set, so it stays behind the values."""
        new_bits = where(size > step * GROUP_SIZE, convert(new_bits, Index), -1)
        stripe[step * STRIPE] = new_bits << PLACE_BITS | place

    def kernel(source: Bytes, order: Order, length: int, outputs: Outputs, work: Work) -> None:
        """Unit: rows. The whole tile is sorted by rank, and then by the number of the row.

        Each round puts the next bits in the tags, and a barrier publishes them. Bits that are the
        same throughout the tile need no split.
        """
        begin, end = group_share(work)
        first, size, inverse = begin * length, int32((end - begin) * length), reciprocal(length)
        values, words = pointer_to(bits, source) + first, tile_words()
        stripe, varying = (
            words + padded(convert(item_id(), Index)),
            varying_bits(order, values, size),
        )
        for step in range(TAGS_PER_ITEM):
            stripe[step * STRIPE] = item_place(step, size)

        for round_ in range(rank_rounds + (work.share > 1)):
            low_bit, is_by_row = round_ * _ROUND_BITS, round_ == rank_rounds
            to_split = varying >> (low_bit & 63) & _ROUND_MASK
            item = item_anew(int32(size >> PLACE_BITS + 1 + round_))
            own, own_size = words + padded(item), size - item
            if is_by_row:
                to_split = (1 << bit_length(end - begin - 1)) - 1
                for step in range(TAGS_PER_ITEM):
                    place = own[step * STRIPE] & TILE - 1
                    retag(own, step, own_size, place, divide_small(place, length, inverse)[0])
            elif to_split:
                for step in range(TAGS_PER_ITEM):
                    place = own[step * STRIPE] & TILE - 1
                    retag(own, step, own_size, place, rank(order, values[place]) >> low_bit)
            barrier()
            shift = int32(PLACE_BITS)
            while to_split:
                if to_split & _SPLIT_MASK:
                    split(words, item_anew(shift >> 31), shift)
                to_split, shift = to_split >> SPLIT_BITS, int32(shift + SPLIT_BITS)

        sorted_values, positions = pointer_to(bits, outputs.values), outputs.positions
        for done in range(0, size, WORDS_PER_ITEM * GROUP_SIZE):
            at, later = first + done + item_id(), stripe + done // GROUP_SIZE * STRIPE
            for step in range(WORDS_PER_ITEM):
                place = later[step * STRIPE] & TILE - 1
                if outputs.wants_values:
                    value = values[place]
                    if is_in_tile(step, size - done):
                        sorted_values[at + step * GROUP_SIZE] = value
                if outputs.wants_positions and is_in_tile(step, size - done):
                    positions[at + step * GROUP_SIZE] = divide_small(place, length, inverse)[1]

    return kernel
