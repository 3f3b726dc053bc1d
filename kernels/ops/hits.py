"""The walk over a bitmap's set bits, the hits, that nonzero and compress share.

Each hit has a column: the number of hits before it. What goes there is up to a `Writer`.
A small input takes a single launch, which also makes the bitmap and counts its hits.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint16, uint32

from kernels.common.collectives import group_scan
from kernels.common.work import Work, nth_share
from kernels.intrinsics.groups import (
    barrier,
    fence,
    global_id,
    group_id,
    item_id,
)
from kernels.intrinsics.integers import count_ones, divide, trailing_zeros
from kernels.intrinsics.memory import local_array, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, Pointer, UnsignedIndex, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.primitives.bitmap import BITMAP_TILE, PACK_BITS, Elements, pack_any
from kernels.primitives.scan import Starts, start_at

SINGLE_LAUNCH_BITS = 4 * BITMAP_TILE
_tile_hits = local_array("tile_hits", uint16, BITMAP_TILE)
_item_word = private_array(uint32, 1)

# Shorter blocks write more partial cache lines; longer ones overflow 16-bit offsets.
BLOCK_BITS = 8192
LANES = 8
Offsets = Vector("uint16", LANES)
_byte_table = private_array(Offsets, 256)
_block_hits = private_array(uint16, BLOCK_BITS + LANES)
_item_bitmap = private_array(uint16, SINGLE_LAUNCH_BITS // PACK_BITS)


class Columns(NamedTuple):
    size: int  # The result's columns, or -1 for one per hit.
    strips: int  # This many groups share the writing of each tile.
    groups: int  # The groups of all tiles, which share the padding.


class HitList(NamedTuple):
    """Some consecutive hits."""

    offsets: Pointer  # Hit `n` is element `first + offsets[n]`.
    length: int
    first: int
    column: int  # The first hit's column.
    columns: int  # The result's number of columns.


class Writer(NamedTuple):
    """Every item of a group calls each function."""

    result: type  # The record that says where to write.
    write: Callable[..., None]  # (result, hits, strip, strips)
    pad: Callable[..., None]  # (result, total, columns, part, parts): fill the unused columns.


class _Walker(NamedTuple):
    """How a GPU or a CPU lists hits, and hands them to a writer."""

    walk: Callable[..., None]  # (result, part, bits, lead, column, columns, strip, strips)
    part_of: Callable[..., Pointer]  # (bitmap, first bit): where an item's part of a tile starts.
    new_part: Callable[[], Pointer]  # The kernel calls it: a private array ends with its caller.
    # (x, size_code, first bit, part): pack all of `x`, and keep the item's part of one tile. It
    # returns the hits before that tile, and all the hits.
    pack_all: Callable[..., tuple[int, int]]


@device_function
def _pack_all_gpu(x: Elements, size_code: int, first: int, part: Pointer) -> tuple[int, int]:
    """Both counts fit 16 bits, so they share one sum."""
    word, counts = convert(0, UnsignedIndex), int32(0)
    for number in range(2 * ((x.lead + x.size + BITMAP_TILE - 1) // BITMAP_TILE)):
        tile, shift = (number >> 1) * BITMAP_TILE, (number & 1) * PACK_BITS
        pack = int32(pack_any(size_code, (x, tile + item_id() * 32 + shift)))
        word |= pack << shift if tile == first else 0
        counts = int32(counts + count_ones(pack) * (1 + ((tile < first) << 16)))
    part[0], (_, both) = word, group_scan(counts, _tile_hits())
    return both >> 16, both & 0xFFFF


@device_function
def _stage_tile(word: int, staged: Pointer) -> int:
    """An item owns a word of 32 bits, and the work-group scan says where their hits belong.

    After the barrier any item can read any hit, so neighbours can write neighbouring columns.
    """
    bits = uint32(word)
    slot, total = group_scan(count_ones(bits), staged)
    while bits:
        staged[slot] = item_id() * 32 + int64(trailing_zeros(bits))
        slot, bits = int32(slot + 1), uint32(bits & (bits - 1))
    barrier()
    return int64(total)


def _walker_gpu(write: Callable[..., None]) -> _Walker:
    @device_function
    def walk(
        result: Any,
        part: Pointer,
        bits: tuple[int, int],
        lead: int,
        column: int,
        columns: int,
        strip: int,
        strips: int,
    ) -> None:
        staged = _tile_hits()
        length = max(0, min(_stage_tile(part[0], staged), columns - column))
        write(result, HitList(staged, length, bits[0] - lead, column, columns), strip, strips)

    part_of = device_function(lambda bitmap, at: pointer_to(uint32, bitmap) + (at >> 5) + item_id())
    return _Walker(walk, part_of, _item_word, _pack_all_gpu)


@device_function
def _pack_all_cpu(x: Elements, size_code: int, first: int, part: Pointer) -> tuple[int, int]:
    """There is just one tile. It has whole words of 64 bits, and at least one."""
    total = 0
    for bit in range(0, max(x.lead + x.size + 63 & -64, 64), PACK_BITS):
        part[bit // PACK_BITS] = pack = pack_any(size_code, (x, bit))
        total += count_ones(pack)
    return 0, total


@device_function
def _build_byte_table(table: Pointer) -> None:
    """For each byte, the positions of its set bits."""
    for byte in range(256):
        table[byte] = 0
        positions = pointer_to(uint16, table + byte)
        rest = byte
        for slot in range(count_ones(byte)):
            positions[slot] = trailing_zeros(rest)
            rest &= rest - 1


@device_function
def _list_hits(words: Pointer, bit_count: int, byte_table: Pointer, hits: Pointer) -> int:
    """List the set bits. Extra slots are written but not counted, to avoid a branch per hit."""
    found = 0
    for first in range(0, bit_count, 64):
        bits = words[first >> 6]
        ones = count_ones(bits)
        if ones <= 3:
            for slot in range(3):
                hits[found + slot] = first + trailing_zeros(bits)
                bits &= bits - 1
            found += ones
        else:
            for shift in range(0, 64, 8):
                byte = (bits >> shift) & 0xFF
                store(hits + found, byte_table[byte] + (first + shift))
                found += count_ones(byte)
    return found


def _walker_cpu(write: Callable[..., None]) -> _Walker:
    @device_function
    def walk(
        result: Any,
        part: Pointer,
        bits: tuple[int, int],
        lead: int,
        column: int,
        columns: int,
        strip: int,
        strips: int,
    ) -> None:
        byte_table, hits = _byte_table(), _block_hits()
        _build_byte_table(byte_table)
        for block in range(bits[0], bits[1], BLOCK_BITS):
            words = pointer_to(int64, part) + (block - bits[0] >> 6)
            count = _list_hits(words, min(BLOCK_BITS, bits[1] - block), byte_table, hits)
            count = min(count, columns - column)
            if count <= 0:
                continue
            if block == 0:
                for at in range(count):
                    hits[at] -= lead
            write(
                result, HitList(hits, count, max(block - lead, 0), column, columns), strip, strips
            )
            column += count
        fence()

    part_of = device_function(lambda bitmap, at: bitmap + (at >> 3))
    return _Walker(walk, part_of, _item_bitmap, _pack_all_cpu)


_WALKERS = {"gpu": _walker_gpu, "cpu": _walker_cpu}


@device_function
def _group_strip(columns: Columns, work: Work) -> tuple[int, int, tuple[int, int]]:
    """The group's tile, its strip of that tile, and the tile's range of bits."""
    share, strip = divide(group_id(), columns.strips) if columns.strips > 1 else (group_id(), 0)
    tile = share + (divide(work.begin, work.share)[0] if work.begin else 0)
    return tile, strip, nth_share(work, share)


def write_hits(shape: str, writer: Writer) -> Callable[..., None]:
    result_type, pad = writer.result, writer.pad
    walk, part_of, *_ = _WALKERS[shape](writer.write)

    def kernel(
        bitmap: Bytes,
        lead: int,
        starts: Starts,
        total: Int64s,
        columns: Columns,
        result: Annotated[Any, result_type],
        work: Work,
    ) -> None:
        """Unit: bits. A group owns a strip of one tile, whose first column is in `starts`.

        The bitmap has `lead` bits before that of the first element.
        """
        (tile, strip, bits), hits = _group_strip(columns, work), total[0]
        size = columns.size if columns.size >= 0 else hits
        column = start_at(starts, tile)
        walk(result, part_of(bitmap, bits[0]), bits, lead, column, size, strip, columns.strips)
        if hits < size:
            pad(result, hits, size, tile * columns.strips + strip, columns.groups)

    return kernel


def write_single_launch(shape: str, writer: Writer) -> Callable[..., None]:
    result_type, pad = writer.result, writer.pad
    walk, _, new_part, pack_all = _WALKERS[shape](writer.write)

    def kernel(
        x: Elements,
        size_code: int,
        total: Int64s,
        report: Int64s,
        columns: Columns,
        result: Annotated[Any, result_type],
        work: Work,
    ) -> None:
        """Unit: bits. Each group counts all the hits, and writes a strip of one tile.

        `size_code` is the base-2 logarithm of an element's size. The host reads `report`.
        """
        (tile, strip, bits), part = _group_strip(columns, work), new_part()
        column, hits = pack_all(x, size_code, bits[0], part)
        size = columns.size if columns.size >= 0 else hits
        walk(result, part, bits, x.lead, column, size, strip, columns.strips)
        if hits < size:
            pad(result, hits, size, tile * columns.strips + strip, columns.groups)
        if global_id() == 0:
            total[0] = report[0] = hits

    return kernel
