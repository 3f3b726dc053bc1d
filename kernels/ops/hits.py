"""Last step of nonzero: turn the bitmap's set bits, the hits, into coordinates."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import float32, int32, int64, uint8, uint16, uint32

from kernels.common.moves import stream_bytes
from kernels.common.work import GROUP_SIZE, Work, group_share, item_share
from kernels.intrinsics.groups import barrier, fence, group_id, group_sum_before, item_id
from kernels.intrinsics.integers import (
    count_ones,
    divide,
    pick,
    trailing_zeros,
)
from kernels.intrinsics.memory import (
    address_of,
    load,
    local_array,
    pointer_to,
    private_array,
    store,
)
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.primitives.bitmap import BITMAP_TILE
from kernels.primitives.scan import Starts, start_at

AXES_PER_LAUNCH = 4
_PerAxis = tuple[int, int, int, int]

_tile_hits = local_array("tile_hits", uint16, BITMAP_TILE)
_tile_total = local_array("tile_total", int32, 1)
_Unsigned32, _Unsigned64 = Vector("uint32"), Vector("uint64")

# Shorter blocks write more partial cache lines; longer ones overflow 16-bit offsets.
_BLOCK_BITS = 8192
_LANES = 8
_Offsets, _Ints, _Floats = (Vector(dtype, _LANES) for dtype in ("uint16", "int32", "float32"))
_byte_table = private_array(_Offsets, 256)
_block_hits = private_array(uint16, _BLOCK_BITS + _LANES)
_block_coordinates = private_array(int64, _BLOCK_BITS + _LANES)


class Table(NamedTuple):
    """The rows of the result that one launch writes."""

    start: Bytes
    columns: int  # hits past this many are left out
    axes: int
    lengths: _PerAxis
    reciprocals: _PerAxis  # as `_peel_narrow` takes them
    inner: int  # the number of elements in the axes after these


@device_function
def _peel_narrow(flat: Value, length: int, reciprocal: int) -> tuple[Value, Value]:
    """divmod in 32 bits, given `(2**32 - 1) // length`. The estimate is at most 1 short."""
    estimate = convert(
        (convert(flat, _Unsigned64) * convert(reciprocal, _Unsigned32)) >> 32, _Unsigned32
    )
    rest = flat - estimate * length
    return where(rest >= length, estimate + 1, estimate), where(rest >= length, rest - length, rest)


@device_function
def _peel_wide(flat: int, length: int, reciprocal: int) -> tuple[int, int]:
    return divide(flat, length)


def _coordinate_writer(
    number: Any, peel: Callable[..., tuple[Value, Value]]
) -> Callable[..., None]:
    @device_function
    def write(table: Table, out: Pointer, staged: Pointer, hits: int, first: int) -> None:
        """The sweep starts before the first column, so that neighbours fill whole cache lines."""
        lead = (address_of(out) >> 3) & 15  # int64 columns into a line of 128 bytes
        for hit in range(item_id() - lead, hits, GROUP_SIZE):
            if hit < 0:
                continue
            flat = convert(first + staged[hit], number)
            if table.inner > 1:
                flat = convert(divide(convert(flat, int64), table.inner)[0], number)
            for axis in range(AXES_PER_LAUNCH - 1, -1, -1):
                if axis < table.axes:
                    length, reciprocal = pick(table.lengths, axis), pick(table.reciprocals, axis)
                    flat, out[axis * table.columns + hit] = peel(flat, length, reciprocal)

    return write


_write_narrow = _coordinate_writer(_Unsigned32, _peel_narrow)
_write_wide = _coordinate_writer(int64, _peel_wide)


def write_hits_gpu(dtype: str) -> Callable[..., None]:
    coordinate = Vector(dtype)

    def kernel(
        bitmap: Bytes, lead: int, starts: Starts, table: Table, wide: int, work: Work
    ) -> None:
        """Unit: bits. An item owns 32 bits, and the work-group scan says where their hits belong.

        The barrier ends the staging of the tile's hits; then neighbours write neighbouring columns.
        """
        begin, _ = group_share(work)
        first_column = start_at(starts, begin // BITMAP_TILE)
        bits = pointer_to(uint32, bitmap)[begin // 32 + item_id()]
        slot, staged, total = group_sum_before(int32(count_ones(bits))), _tile_hits(), _tile_total()
        while bits:
            staged[slot] = item_id() * 32 + int64(trailing_zeros(uint32(bits)))
            slot = int32(slot + 1)
            bits = uint32(bits & (bits - 1))
        if item_id() == GROUP_SIZE - 1:
            total[0] = slot
        barrier()

        out = pointer_to(coordinate, table.start) + first_column
        hits = min(total[0], table.columns - first_column)
        if wide:
            _write_wide(table, out, staged, hits, begin - lead)
        else:
            _write_narrow(table, out, staged, hits, begin - lead)

    return kernel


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
def _list_hits(words: Int64s, bit_count: int, byte_table: Pointer, hits: Pointer) -> int:
    """List the set bits. Spare slots are written and not counted, to spare a branch per hit."""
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


@device_function
def _peel_axis(
    hits: Pointer, count: int, first: int, length: int, out: Pointer, wide: Vector
) -> int:
    """Write `(first + hit) % length`, leave each hit's carry in its place, and return first's.

    A long axis is shortened to two blocks, so that float32 divides exactly, eight hits at a time.
    """
    next_first, start = divide(first, length)
    short = min(length, 2 * _BLOCK_BITS)
    skipped = min(start, length - short)
    reciprocal = float32(1) / float32(short)
    for at in range(0, count, _LANES):
        moved = convert(load(_Offsets, hits + at), _Ints) + (start - skipped)
        carry = convert((convert(moved, _Floats) + float32(0.5)) * reciprocal, _Ints)
        index = convert(moved - carry * short, wide)
        pointer_to(wide, out)[at // _LANES] = index + where(carry == 0, convert(skipped, wide), 0)
        store(hits + at, convert(carry, _Offsets))
    return next_first


def write_hits_cpu(dtype: str) -> Callable[..., None]:
    wide = Vector(dtype, _LANES)
    itemsize = wide.dtype.itemsize

    def kernel(
        bitmap: Bytes, lead: int, starts: Starts, table: Table, past_cache: int, work: Work
    ) -> None:
        """Unit: bits. An item lists a block's hits, then writes them axis by axis, last first."""
        byte_table, hits = _byte_table(), _block_hits()
        staged = pointer_to(uint8, _block_coordinates())
        _build_byte_table(byte_table)
        begin, end = group_share(work)
        column = start_at(starts, group_id())
        for block in range(begin, end, _BLOCK_BITS):
            words = pointer_to(int64, bitmap) + (block >> 6)
            count = _list_hits(words, min(_BLOCK_BITS, end - block), byte_table, hits)
            count = min(count, table.columns - column)
            if count <= 0:
                continue
            first = max(block - lead, 0)
            if block == 0:
                for at in range(count):
                    hits[at] -= lead
            if table.inner > 1:
                first = _peel_axis(hits, count, first, table.inner, staged, wide)
            for axis in range(table.axes - 1, -1, -1):
                first = _peel_axis(hits, count, first, pick(table.lengths, axis), staged, wide)
                out = table.start + (axis * table.columns + column) * itemsize
                stream_bytes(out, staged, count * itemsize, past_cache)
            column += count
        fence()

    return kernel


def pad_hits(dtype: str) -> Callable[..., None]:
    coordinate = Vector(dtype)

    def kernel(table: Table, pads: _PerAxis, total: Int64s, work: Work) -> None:
        """Fill the columns past the last hit. Unit: columns."""
        begin, end = item_share(work)
        for axis in range(table.axes):
            out, pad = pointer_to(coordinate, table.start) + axis * table.columns, pick(pads, axis)
            for column in range(max(begin, total[0]), end):
                out[column] = pad

    return kernel
