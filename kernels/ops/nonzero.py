"""nonzero's writers, which turn hits into coordinates."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import float32, int64, uint8

from kernels.common.moves import stream_bytes
from kernels.common.work import GROUP_SIZE, nth_part
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, pick
from kernels.intrinsics.memory import address_of, load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.hits import BLOCK_BITS, LANES, Listed, Offsets, Writer

AXES_PER_LAUNCH = 4
_PerAxis = tuple[int, int, int, int]

_Unsigned32, _Unsigned64 = Vector("uint32"), Vector("uint64")
_Ints, _Floats = Vector("int32", LANES), Vector("float32", LANES)
_block_coordinates = private_array(int64, BLOCK_BITS + LANES)


class Table(NamedTuple):
    """The result, of which one launch writes `axes` rows."""

    start: Bytes
    first_axis: int
    axes: int
    lengths: _PerAxis
    reciprocals: _PerAxis  # as `_peel_narrow` takes them
    inner: int  # the number of elements in the axes after these
    pads: _PerAxis
    wide: int  # whether a GPU needs 64 bits to number the elements
    past_cache_columns: int  # with this many, a CPU writes past the cache


def _padder(coordinate: Vector, items: int) -> Callable[..., None]:
    @device_function
    def pad(table: Table, total: int, columns: int, part: int, parts: int) -> None:
        begin, end = nth_part(columns - total, part, parts)
        for axis in range(table.axes):
            row = pointer_to(coordinate, table.start) + (table.first_axis + axis) * columns
            for column in range(total + begin + item_id(), total + end, items):
                row[column] = pick(table.pads, axis)

    return pad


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


def _sweeper(number: Any, peel: Callable[..., tuple[Value, Value]]) -> Callable[..., None]:
    @device_function
    def sweep(table: Table, out: Pointer, hits: Listed) -> None:
        """The sweep starts before the first column, so that neighbours fill whole cache lines."""
        lead = (address_of(out) >> 3) & 15  # int64 columns into a line of 128 bytes
        for hit in range(item_id() - lead, hits.length, GROUP_SIZE):
            if hit < 0:
                continue
            flat = convert(hits.first + hits.offsets[hit], number)
            if table.inner > 1:
                flat = convert(divide(convert(flat, int64), table.inner)[0], number)
            for axis in range(AXES_PER_LAUNCH - 1, -1, -1):
                if axis < table.axes:
                    length, reciprocal = pick(table.lengths, axis), pick(table.reciprocals, axis)
                    flat, out[axis * hits.columns + hit] = peel(flat, length, reciprocal)

    return sweep


_sweep_narrow = _sweeper(_Unsigned32, _peel_narrow)
_sweep_wide = _sweeper(int64, _peel_wide)


def coordinates_gpu(dtype: str) -> Writer:
    coordinate = Vector(dtype)

    @device_function
    def write(table: Table, hits: Listed, strip: int, strips: int) -> None:
        """An item owns hits a group's width apart. Further strips only help to pad."""
        if strip:
            return
        out = pointer_to(coordinate, table.start) + (table.first_axis * hits.columns + hits.column)
        if table.wide:
            _sweep_wide(table, out, hits)
        else:
            _sweep_narrow(table, out, hits)

    return Writer(Table, write, _padder(coordinate, GROUP_SIZE))


@device_function
def _peel_axis(
    hits: Pointer, count: int, first: int, length: int, out: Pointer, wide: Vector
) -> int:
    """Write `(first + hit) % length`, leave each hit's carry in its place, and return first's.

    A long axis is shortened to two blocks, so that float32 divides exactly, eight hits at a time.
    """
    next_first, start = divide(first, length)
    short = min(length, 2 * BLOCK_BITS)
    skipped = min(start, length - short)
    reciprocal = float32(1) / float32(short)
    for at in range(0, count, LANES):
        moved = convert(load(Offsets, hits + at), _Ints) + (start - skipped)
        carry = convert((convert(moved, _Floats) + float32(0.5)) * reciprocal, _Ints)
        index = convert(moved - carry * short, wide)
        pointer_to(wide, out)[at // LANES] = index + where(carry == 0, convert(skipped, wide), 0)
        store(hits + at, convert(carry, Offsets))
    return next_first


def coordinates_cpu(dtype: str) -> Writer:
    wide = Vector(dtype, LANES)
    itemsize = wide.dtype.itemsize

    @device_function
    def write(table: Table, hits: Listed, strip: int, strips: int) -> None:
        """Axis by axis, the last first. Further strips only help to pad."""
        if strip:
            return
        offsets, count, first, column, columns = hits
        staged = pointer_to(uint8, _block_coordinates())
        if table.inner > 1:
            first = _peel_axis(offsets, count, first, table.inner, staged, wide)
        for axis in range(table.axes - 1, -1, -1):
            first = _peel_axis(offsets, count, first, pick(table.lengths, axis), staged, wide)
            out = table.start + ((table.first_axis + axis) * columns + column) * itemsize
            stream_bytes(out, staged, count * itemsize, columns >= table.past_cache_columns)

    return Writer(Table, write, _padder(Vector(dtype), 1))
