"""First step of nonzero: one bit per element, and a count of the set bits per tile.

Bit `lead + i` stands for element `i`. Bits are made PACK_BITS at a time, in a *pack*. The lead lets
every full pack load from an aligned address.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from numba.core.types import int32, int64, uint16

from kernels.common.collectives import group_sum
from kernels.common.work import GROUP_SIZE, Work, group_share, switch
from kernels.intrinsics.groups import group_id, item_id
from kernels.intrinsics.integers import count_ones
from kernels.intrinsics.memory import load_aligned, pointer_to
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes, where

PACK_BITS = 16
BITMAP_TILE = GROUP_SIZE * 32
_Packs = Annotated[Pointer, uint16]
_Weights = Vector("uint16", PACK_BITS)
_Quads = Vector("uint32", PACK_BITS // 4)


class Elements(NamedTuple):
    start: Bytes
    size: int
    lead: int  # This many unused bits come before the first element's.
    magnitude: int  # An element is a hit if it has any of these bits: all but a float's sign.


@device_function
def _full_byte_pack(start: Bytes, magnitude: int) -> int:
    """Test four bytes at a time. A sum sets each hit's top bit, and a product gathers those."""
    quads = load_aligned(_Quads, start)
    low_bits = 0x7F7F7F7F
    tops = (((quads & low_bits) + low_bits) | quads) & ~low_bits
    return or_lanes((tops * 0x00204081) >> 28 << (lane_numbers(_Quads) * 4))


def _packers(itemsize: int) -> tuple[Callable[[Bytes, int], int], Callable[[Elements, int], int]]:
    """Make two functions that return a pack. The first is only for packs inside the array."""
    parts = 2 if itemsize == 16 else 1  # A complex128 is tested as two 64-bit halves.
    part, vector = (Vector(f"uint{8 * itemsize // parts}", lanes) for lanes in (1, PACK_BITS))

    @device_function
    def full_wide_pack(start: Bytes, magnitude: int) -> int:
        weights = 1 << (lane_numbers(_Weights) >> (parts - 1))
        bits = 0
        for half in range(parts):
            values = load_aligned(vector, pointer_to(vector, start) + half)
            bits |= or_lanes(where(values & magnitude != 0, weights, 0)) << (8 * half)
        return bits

    full_pack = _full_byte_pack if itemsize == 1 else full_wide_pack

    @device_function
    def pack(x: Elements, bit: int) -> int:
        first = bit - x.lead
        if first >= 0 and first + PACK_BITS <= x.size:
            return full_pack(x.start + first * itemsize, x.magnitude)
        bits = 0
        for at in range(max(first, 0) * parts, min(first + PACK_BITS, x.size) * parts):
            if convert(pointer_to(part, x.start)[at] & x.magnitude, int64):
                bits |= 1 << ((at >> (parts - 1)) - first)
        return bits

    return full_pack, pack


# Call this as `pack_any(log2(itemsize), (elements, first bit))`.
pack_any = switch([_packers(1 << power)[1] for power in range(5)])


def pack_bits_gpu(itemsize: int) -> Callable[..., None]:
    full_pack, pack = _packers(itemsize)

    def kernel(x: Elements, bitmap: _Packs, counts: Int64s, work: Work) -> None:
        """Unit: bits. An item owns two packs, half a tile apart; both load before either stores."""
        begin, _ = group_share(work)
        first, half = begin + item_id() * PACK_BITS, BITMAP_TILE // 2
        if begin and begin + BITMAP_TILE <= x.size:
            start = x.start + (first - x.lead) * itemsize
            low = full_pack(start, x.magnitude)
            both = int32(low | full_pack(start + half * itemsize, x.magnitude) << PACK_BITS)
        else:
            both = int32(pack(x, first) | pack(x, first + half) << PACK_BITS)
        packs = bitmap + (begin // PACK_BITS + item_id())
        packs[0], packs[half // PACK_BITS] = both, both >> PACK_BITS
        total = group_sum(count_ones(both))
        if item_id() == 0:
            counts[begin // BITMAP_TILE] = total

    return kernel


def pack_bits_cpu(itemsize: int) -> Callable[..., None]:
    full_pack, pack = _packers(itemsize)

    def kernel(x: Elements, bitmap: _Packs, counts: Int64s, work: Work) -> None:
        """Unit: bits. An item's whole share is one tile, and its inner packs need no edge check."""
        begin, end = group_share(work)
        inner_begin = max(begin, PACK_BITS)
        inner_end = max(inner_begin, min(end, (x.lead + x.size) & -PACK_BITS))
        start = x.start + (inner_begin - x.lead) * itemsize
        for at in range(inner_begin // PACK_BITS, inner_end // PACK_BITS):
            bitmap[at] = full_pack(start, x.magnitude)
            start += PACK_BITS * itemsize
        if begin == 0:
            bitmap[0] = pack(x, 0)
        for first in range(inner_end, end, PACK_BITS):
            bitmap[first // PACK_BITS] = pack(x, first)
        total = 0
        for at in range(begin // 64, end // 64):
            total += count_ones(pointer_to(int64, bitmap)[at])
        counts[group_id()] = total

    return kernel
