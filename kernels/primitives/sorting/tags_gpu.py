"""How a GPU group sorts a tile in local memory.

The values stay where they are. The group sorts tags, each some bits of a rank above the value's
place in the tile, so the work is the same for every dtype, with positions or without. A tile is
always full: fillers take the places that have no value.
"""

from numba.core.types import int32

from kernels.common.collectives import group_scan, scan_scratch
from kernels.common.work import GROUP_SIZE
from kernels.intrinsics.groups import atomic_add, barrier, item_id
from kernels.intrinsics.memory import local_array, private_array
from kernels.intrinsics.types import Index, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert

# A split orders the tags by this many bits. An item then has as many counters as it has tags.
SPLIT_BITS = 4
TAGS_PER_ITEM = 1 << SPLIT_BITS
TILE = GROUP_SIZE * TAGS_PER_ITEM
PLACE_BITS = TILE.bit_length() - 1
# A stripe is a word for each item. With four unused words after every 32, neighbouring items use
# different banks of local memory, whether they take neighbouring words or each take 16 in a row.
STRIPE = GROUP_SIZE + GROUP_SIZE // 8

tile_words = local_array("tile_words", Index, TAGS_PER_ITEM * STRIPE)
private_words = private_array(Index, TAGS_PER_ITEM)


@device_function
def padded(place: Value) -> Value:
    return place + (place >> 5) * 4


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
    item, so a scan of all the counters gives the new places. No counter is shared: an atomic just
    does in one message what a load and a store do in two. Tags and counters share their memory, so
    a barrier precedes each phase. The last one publishes the sorted tags.
    """
    tags, places = private_words(), private_words()
    counters, consecutive = words + padded(item), words + padded(item * TAGS_PER_ITEM)
    for step in range(TAGS_PER_ITEM):
        tags[step] = consecutive[step]

    barrier()
    for step in range(TAGS_PER_ITEM):
        counters[step * STRIPE] = 0
    for step in range(TAGS_PER_ITEM):
        atomic_add(_counter(counters, tags[step], shift), 1)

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
        places[step] = atomic_add(_counter(counters, tags[step], shift), 1)

    barrier()
    for step in range(TAGS_PER_ITEM):
        words[padded(places[step])] = tags[step]
    barrier()
