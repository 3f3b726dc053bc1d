"""nonzero's writers, which turn hits into coordinates."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import float32, int32, int64, uint8

from kernels.common.moves import stream_bytes
from kernels.common.work import GROUP_SIZE, nth_part
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, pick
from kernels.intrinsics.memory import address_of, load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Index, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.hits import BLOCK_BITS, LANES, HitList, Offsets, Writer

AXES_PER_LAUNCH = 4
_PerAxis = tuple[int, int, int, int]

_Unsigned32, _Unsigned64 = Vector("uint32"), Vector("uint64")
_Ints, _Floats = Vector("int32", LANES), Vector("float32", LANES)
_block_coordinates = private_array(int64, BLOCK_BITS + LANES)


class Coordinates(NamedTuple):
    """The result has a row for each axis. One launch writes `axes` rows, from `first_axis` on."""

    start: Bytes
    first_axis: int
    axes: int
    lengths: _PerAxis
    reciprocals: _PerAxis  # Each is (2**32 - 1) // length.
    inner: int  # The product of the lengths of all later axes.
    pads: _PerAxis  # The coordinates in the columns after the last hit.
    needs_64_bits: int  # Whether a flat index can overflow 32 bits. Only a GPU reads this.
    past_cache_columns: int  # If the result has this many columns, a CPU bypasses its cache.


def _padder(coordinate: Vector, items: int) -> Callable[..., None]:
    @device_function
    def pad(result: Coordinates, total: int, columns: int, part: int, parts: int) -> None:
        begin, end = nth_part(columns - total, part, parts)
        for axis in range(result.axes):
            row = pointer_to(coordinate, result.start) + (result.first_axis + axis) * columns
            for column in range(total + begin + item_id(), total + end, items):
                row[column] = pick(result.pads, axis)

    return pad


@device_function
def _divmod_32(flat: Value, length: int, reciprocal: int) -> tuple[Value, Value]:
    """divmod in 32 bits, given `(2**32 - 1) // length`. The estimate is at most 1 short."""
    estimate = convert(
        (convert(flat, _Unsigned64) * convert(reciprocal, _Unsigned32)) >> 32, _Unsigned32
    )
    rest = flat - estimate * length
    return where(rest >= length, estimate + 1, estimate), where(rest >= length, rest - length, rest)


@device_function
def _divmod_64(flat: int, length: int, reciprocal: int) -> tuple[int, int]:
    return divide(flat, length)


def _sweeper(number: Any, divmod_by: Callable[..., tuple[Value, Value]]) -> Callable[..., None]:
    @device_function
    def sweep(result: Coordinates, out: Pointer, hits: HitList) -> None:
        """The sweep starts before the first column, so that neighbours fill whole cache lines."""
        lead = (address_of(out) >> 3) & 15  # The int64 columns before `out` in its 128 bytes.
        hit, last_axis = convert(item_id(), Index) - lead & GROUP_SIZE - 1, int32(result.axes - 1)
        while hit < hits.length:
            flat = convert(convert(hits.offsets[hit], number) + hits.first, number)
            if result.inner > 1:
                flat = convert(divide(convert(flat, int64), result.inner)[0], number)
            for axis in range(AXES_PER_LAUNCH - 1, 0, -1):
                if axis <= last_axis:
                    length, reciprocal = pick(result.lengths, axis), pick(result.reciprocals, axis)
                    flat, (out + axis * hits.columns)[hit] = divmod_by(flat, length, reciprocal)
            if int32(result.first_axis):  # Otherwise what is left lies within the first axis.
                _, flat = divmod_by(flat, result.lengths[0], result.reciprocals[0])
            out[hit] = flat
            hit += GROUP_SIZE

    return sweep


_sweep_32 = _sweeper(_Unsigned32, _divmod_32)
_sweep_64 = _sweeper(int64, _divmod_64)


def coordinates_gpu(dtype: str) -> Writer:
    coordinate = Vector(dtype)

    @device_function
    def write(result: Coordinates, hits: HitList, strip: int, strips: int) -> None:
        """An item owns hits a group's width apart. Further strips only help to pad."""
        if int32(strip) or not int32(result.axes):
            return
        out = pointer_to(coordinate, result.start) + (
            result.first_axis * hits.columns + hits.column
        )
        if result.needs_64_bits:
            _sweep_64(result, out, hits)
        else:
            _sweep_32(result, out, hits)

    return Writer(Coordinates, write, _padder(coordinate, GROUP_SIZE))


@device_function
def _divmod_hits(
    hits: Pointer, count: int, first: int, length: int, out: Pointer, vector: Vector
) -> int:
    """Write `(first + hit) % length` for each hit, and return `first // length`.

    Each hit is replaced by what it carries into the next axis. A long axis is shortened to two
    blocks, so that float32 divides exactly, eight hits at a time.
    """
    next_first, start = divide(first, length)
    short = min(length, 2 * BLOCK_BITS)
    skipped = min(start, length - short)
    reciprocal = float32(1) / float32(short)
    for at in range(0, count, LANES):
        moved = convert(load(Offsets, hits + at), _Ints) + (start - skipped)
        carry = convert((convert(moved, _Floats) + float32(0.5)) * reciprocal, _Ints)
        index = convert(moved - carry * short, vector)
        pointer_to(vector, out)[at // LANES] = index + where(
            carry == 0, convert(skipped, vector), 0
        )
        store(hits + at, convert(carry, Offsets))
    return next_first


def coordinates_cpu(dtype: str) -> Writer:
    vector = Vector(dtype, LANES)
    itemsize = vector.dtype.itemsize

    @device_function
    def write(result: Coordinates, hits: HitList, strip: int, strips: int) -> None:
        """Write axis by axis, starting with the last. Further strips only help to pad."""
        if strip:
            return
        offsets, count, first, column, columns = hits
        staged = pointer_to(uint8, _block_coordinates())
        if result.inner > 1:
            first = _divmod_hits(offsets, count, first, result.inner, staged, vector)
        for axis in range(result.axes - 1, -1, -1):
            first = _divmod_hits(offsets, count, first, pick(result.lengths, axis), staged, vector)
            out = result.start + ((result.first_axis + axis) * columns + column) * itemsize
            stream_bytes(out, staged, count * itemsize, columns >= result.past_cache_columns)

    return Writer(Coordinates, write, _padder(Vector(dtype), 1))
