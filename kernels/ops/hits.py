"""The walk over a bitmap's set bits, the hits, that nonzero and compress share.

Each hit has a column: the number of hits before it. What goes there is up to a `Writer`.
A small input takes a single launch, which also makes the bitmap and counts its hits.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint16, uint32

from kernels.common.work import GROUP_SIZE, Work, nth_share
from kernels.intrinsics.groups import (
    barrier,
    fence,
    global_id,
    group_id,
    group_sum,
    group_sum_before,
    item_id,
)
from kernels.intrinsics.integers import count_ones, divide, trailing_zeros
from kernels.intrinsics.memory import local_array, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Vector, device_function
from kernels.primitives.bitmap import BITMAP_TILE, PACK_BITS, Elements, pack_any
from kernels.primitives.scan import Starts, start_at

SINGLE_LAUNCH_BITS = 4 * BITMAP_TILE
_tile_hits = local_array("tile_hits", uint16, BITMAP_TILE)
_tile_total = local_array("tile_total", int32, 1)
_group_bitmap = local_array("group_bitmap", uint16, SINGLE_LAUNCH_BITS // PACK_BITS)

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

    walk: Callable[..., Any]  # (result, bitmap, bits, lead, column, columns, strip, strips)
    walk_all: Callable[..., None]  # The same, for any number of tiles.
    new_bitmap: Callable[[], Pointer]  # The kernel calls it: a private array ends with its caller.
    pack_all: Callable[..., int]  # (x, size_code, bits, bitmap): pack `x`, and count its hits.


@device_function
def _pack_all_gpu(x: Elements, size_code: int, bits: int, bitmap: Pointer) -> int:
    """The barrier lets every item read the packs that the others made."""
    count = 0
    first = item_id() * PACK_BITS
    for bit in range(first, (bits + BITMAP_TILE - 1) & -BITMAP_TILE, GROUP_SIZE * PACK_BITS):
        bitmap[bit // PACK_BITS] = pack = pack_any(size_code, (x, bit))
        count += count_ones(int32(pack))
    barrier()
    return int64(group_sum(int32(count)))


@device_function
def _stage_tile(words: Pointer, staged: Pointer) -> int:
    """An item owns 32 bits, and the work-group scan says where their hits belong.

    After the barrier any item can read any hit, so neighbours can write neighbouring columns.
    """
    bits, total = words[item_id()], _tile_total()
    slot = group_sum_before(int32(count_ones(bits)))
    while bits:
        staged[slot] = item_id() * 32 + int64(trailing_zeros(uint32(bits)))
        slot = int32(slot + 1)
        bits = uint32(bits & (bits - 1))
    if item_id() == GROUP_SIZE - 1:
        total[0] = slot
    barrier()
    return int64(total[0])


def _walker_gpu(write: Callable[..., None]) -> _Walker:
    @device_function
    def walk(
        result: Any,
        bitmap: Pointer,
        bits: tuple[int, int],
        lead: int,
        column: int,
        columns: int,
        strip: int,
        strips: int,
    ) -> int:
        staged = _tile_hits()
        count = _stage_tile(pointer_to(uint32, bitmap) + (bits[0] >> 5), staged)
        length = max(0, min(count, columns - column))
        write(result, HitList(staged, length, bits[0] - lead, column, columns), strip, strips)
        return column + count

    @device_function
    def walk_all(
        result: Any,
        bitmap: Pointer,
        bits: tuple[int, int],
        lead: int,
        column: int,
        columns: int,
        strip: int,
        strips: int,
    ) -> None:
        """The barrier stops the next tile from overwriting staged hits that are still in use."""
        for tile in range(bits[0], bits[1], BITMAP_TILE):
            column = walk(result, bitmap, (tile, bits[1]), lead, column, columns, strip, strips)
            barrier()

    return _Walker(walk, walk_all, _group_bitmap, _pack_all_gpu)


@device_function
def _pack_all_cpu(x: Elements, size_code: int, bits: int, bitmap: Pointer) -> int:
    total = 0
    for bit in range(0, bits, PACK_BITS):
        bitmap[bit // PACK_BITS] = pack = pack_any(size_code, (x, bit))
        total += count_ones(pack)
    return total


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
        bitmap: Pointer,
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
            words = pointer_to(int64, bitmap) + (block >> 6)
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

    return _Walker(walk, walk, _item_bitmap, _pack_all_cpu)


_WALKERS = {"gpu": _walker_gpu, "cpu": _walker_cpu}


def write_hits(shape: str, writer: Writer) -> Callable[..., None]:
    result_type, walk, pad = writer.result, _WALKERS[shape](writer.write).walk, writer.pad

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
        share, strip = divide(group_id(), columns.strips) if columns.strips > 1 else (group_id(), 0)
        tile = share + (divide(work.begin, work.share)[0] if work.begin else 0)
        hits = total[0]
        size = columns.size if columns.size >= 0 else hits
        bits, column = nth_share(work, share), start_at(starts, tile)
        walk(result, bitmap, bits, lead, column, size, strip, columns.strips)
        if hits < size:
            pad(result, hits, size, tile * columns.strips + strip, columns.groups)

    return kernel


def write_single_launch(shape: str, writer: Writer) -> Callable[..., None]:
    result_type, pad = writer.result, writer.pad
    _, walk, new_bitmap, pack_all = _WALKERS[shape](writer.write)

    def kernel(
        x: Elements,
        size_code: int,
        total: Int64s,
        report: Int64s,
        columns: Columns,
        result: Annotated[Any, result_type],
        work: Work,
    ) -> None:
        """Unit: bits. Each group makes the whole bitmap, and writes a strip.

        `size_code` is the base-2 logarithm of an element's size. The host reads `report`.
        """
        bitmap = new_bitmap()
        hits = pack_all(x, size_code, work.end, bitmap)
        size = columns.size if columns.size >= 0 else hits
        walk(result, bitmap, (0, work.end), x.lead, 0, size, group_id(), columns.strips)
        if hits < size:
            pad(result, hits, size, group_id(), columns.strips)
        if global_id() == 0:
            total[0] = report[0] = hits

    return kernel
