"""How a GPU group sorts a tile in local memory.

The values stay where they are. The group sorts tags, each some bits of a rank above the value's
place in the tile, so the work is the same for every dtype, with positions or without. A tile is
always full: fillers take the places that have no value.
"""

from numba.core.types import int32, uint8

from kernels.common.collectives import group_scan, scan_scratch
from kernels.common.work import GROUP_SIZE
from kernels.intrinsics.groups import atomic_add, barrier, item_id
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Index, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where

# A split orders the tags by this many bits. An item then has as many counters as it has tags.
SPLIT_BITS = 4
TAGS_PER_ITEM = 1 << SPLIT_BITS
TILE = GROUP_SIZE * TAGS_PER_ITEM
PLACE_BITS = TILE.bit_length() - 1
_TAG_BYTES = 4
# With four unused words after each line, neighbouring items use different banks of local memory,
# whether they take neighbouring words or each take 16 in a row. A stripe is a word for each item.
_LINE_BITS, _PADDING = 5, 4
_PADDED_LINE = (1 << _LINE_BITS) + _PADDING
STRIPE = (GROUP_SIZE >> _LINE_BITS) * _PADDED_LINE

tile_words = local_array("tile_words", Index, TAGS_PER_ITEM * STRIPE)
private_words = private_array(Index, TAGS_PER_ITEM)


@device_function
def padded(place: Value) -> Value:
    return place + (place >> _LINE_BITS) * _PADDING


@device_function
def _word_at(words: Pointer, offset: Value) -> Pointer:
    """As `words + padded(place)`, from the place's offset in bytes, which saves a shift."""
    padding = (offset >> _LINE_BITS + 2) * (_PADDING * _TAG_BYTES)
    return pointer_to(Index, pointer_to(uint8, words) + (offset + padding))


@device_function
def item_anew(zero: int) -> Value:
    """The item's id, plus a 0 that the compiler cannot foresee, such as a small number's top bit.

    Otherwise it computes dozens of addresses ahead of a loop, and they take registers throughout.
    Each phase makes its 0 by another shift, so that phases share no addresses either.
    """
    return convert(item_id(), Index) + zero


@device_function
def _counter(counters: Pointer, tag: Value, shift: int) -> Pointer:
    return counters + ((tag >> shift) & (TAGS_PER_ITEM - 1)) * STRIPE


@device_function
def split(words: Pointer, item: Value, shift: int) -> None:
    """Stably sort the tile's tags by SPLIT_BITS bits from `shift`.

    An item takes consecutive tags. Each value of those bits has a stripe of counters, one for each
    item, so a scan of all the counters gives the new places, in bytes. No counter is shared, so
    equal digits do not contend: an atomic just does in one message what a load and a store do in
    two. Tags and counters share their memory, so a barrier precedes each phase. The last one
    publishes the sorted tags.
    """
    tags, places = private_words(), private_words()
    counters, consecutive = words + padded(item), words + padded(item * TAGS_PER_ITEM)
    for step in range(TAGS_PER_ITEM):
        tags[step] = consecutive[step]
    for step in range(TAGS_PER_ITEM):
        consecutive[step] = 0

    barrier()
    for step in range(TAGS_PER_ITEM):
        atomic_add(_counter(counters, tags[step], shift), _TAG_BYTES)

    barrier()
    total = convert(0, Index)
    for step in range(TAGS_PER_ITEM):
        total += consecutive[step]
    before = convert(group_scan(convert(total, int32), scan_scratch())[0], Index)
    for first in range(0, TAGS_PER_ITEM, 4):  # Reading the counts again saves registers.
        for step in range(4):
            places[step] = consecutive[first + step]
        for step in range(4):
            consecutive[first + step], before = before, before + places[step]

    barrier()
    for step in range(TAGS_PER_ITEM):
        places[step] = atomic_add(_counter(counters, tags[step], shift), _TAG_BYTES)

    barrier()
    for step in range(TAGS_PER_ITEM):
        _word_at(words, places[step])[0] = tags[step]
    barrier()


@device_function
def tags_below(words: Pointer, limit: Value) -> Value:
    """A binary search of the sorted tags: first for a line, by its last tag, and then in it."""
    line = column = convert(0, Index)
    for bit in range(PLACE_BITS - _LINE_BITS):
        more = line + (TILE >> _LINE_BITS + bit + 1)
        line = where(words[more * _PADDED_LINE - _PADDING - 1] < limit, more, line)
    tags = words + line * _PADDED_LINE
    for bit in range(_LINE_BITS):
        more = column + (1 << _LINE_BITS - bit - 1)
        column = where(tags[more - 1] < limit, more, column)
    return (line << _LINE_BITS) + where(tags[column] < limit, column + 1, column)
