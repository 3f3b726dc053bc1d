"""First step of nonzero: one bit per element, and a count of the set bits per tile.

Bit `lead + i` stands for element `i`. The lead lets every full pack load from an aligned address.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from numba.core.types import int32, int64, uint16

from kernels.intrinsics.groups import group_id, group_sum, item_id
from kernels.intrinsics.integers import count_ones
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes, where
from kernels.work import GROUP_SIZE, Work, group_share

PACK_BITS = 16
BITMAP_TILE = GROUP_SIZE * 32
_Packs = Annotated[Pointer, uint16]
_Weights = Vector("uint16", PACK_BITS)
_SixteenBytes = Vector("uint64", 2)


class Elements(NamedTuple):
    start: Bytes
    count: int
    lead: int
    magnitude: int  # the bits that make an element non-zero: all but a float's sign


@device_function
def _full_byte_pack(start: Bytes, magnitude: int) -> int:
    """Test eight bytes at a time: carry into each top bit, then multiply those into one byte."""
    octets = pointer_to(_SixteenBytes, start)[0]
    low_bits = 0x7F7F7F7F7F7F7F7F
    tops = (((octets & low_bits) + low_bits) | octets) & ~low_bits
    gathered = (tops * 0x0002040810204081) >> 56
    return or_lanes(gathered << (lane_numbers(_SixteenBytes) * 8))


def _packer(itemsize: int) -> Callable[[Elements, int], int]:
    parts = 2 if itemsize == 16 else 1  # complex128 is tested as two 64-bit halves
    part, vector = (Vector(f"uint{8 * itemsize // parts}", lanes) for lanes in (1, PACK_BITS))

    @device_function
    def full_wide_pack(start: Bytes, magnitude: int) -> int:
        weights = 1 << (lane_numbers(_Weights) >> (parts - 1))
        bits = 0
        for half in range(parts):
            values = pointer_to(vector, start)[half]
            bits |= or_lanes(where(values & magnitude != 0, weights, 0)) << (8 * half)
        return bits

    full_pack = _full_byte_pack if itemsize == 1 else full_wide_pack

    @device_function
    def pack(x: Elements, bit: int) -> int:
        first = bit - x.lead
        if first >= 0 and first + PACK_BITS <= x.count:
            return full_pack(x.start + first * itemsize, x.magnitude)
        bits = 0
        for at in range(max(first, 0) * parts, min(first + PACK_BITS, x.count) * parts):
            if convert(pointer_to(part, x.start)[at] & x.magnitude, int64):
                bits |= 1 << ((at >> (parts - 1)) - first)
        return bits

    return pack


def pack_bits_gpu(itemsize: int) -> Callable[..., None]:
    pack = _packer(itemsize)

    def kernel(x: Elements, bitmap: _Packs, counts: Int64s, work: Work) -> None:
        """Unit: bits. An item owns two packs, half a tile apart; both load before either stores."""
        begin, _ = group_share(work)
        first = begin + item_id() * PACK_BITS
        second = first + BITMAP_TILE // 2
        low, high = pack(x, first), pack(x, second)
        bitmap[first // PACK_BITS], bitmap[second // PACK_BITS] = low, high
        total = group_sum(count_ones(int32(low | high << PACK_BITS)))
        if item_id() == 0:
            counts[begin // BITMAP_TILE] = total

    return kernel


def pack_bits_cpu(itemsize: int) -> Callable[..., None]:
    pack = _packer(itemsize)

    def kernel(x: Elements, bitmap: _Packs, counts: Int64s, work: Work) -> None:
        """Unit: bits. An item's whole share is one tile."""
        begin, end = group_share(work)
        total = 0
        for first in range(begin, end, PACK_BITS):
            bits = pack(x, first)
            bitmap[first // PACK_BITS] = bits
            total += count_ones(bits)
        counts[group_id()] = total

    return kernel
