"""The mover of concat_quantized: from each piece's scale and zero point to the result's."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from numba.core.types import float32, int32

from kernels.intrinsics.memory import load, pointer_to, store
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function, word
from kernels.intrinsics.vectors import convert, halves, pair, round_half_even, where
from kernels.ops.concat import Mover, copier

# A piece's dtype is its place in this list, so one launch reads inputs of several dtypes.
QUANTIZED_DTYPES = ["int8", "uint8", "int32", "float16", "float32"]
_LANES = 8
# The sizes of the words whose bytes a GPU converts by table.
TABLE_WIDTHS = (1, 4, 16)
_Byte = word(1)


class Requantizing(NamedTuple):
    table: Annotated[Pointer, float32]  # Each piece's scale, zero point and dtype.
    out_scale: float
    zero_before_rounding: float  # The result's zero point is in one of these two. The other is 0.
    zero_after_rounding: int


def _reader(lanes: int) -> Callable[[Bytes, int, int], Value]:
    floats = Vector("float32", lanes)
    int8, uint8, int32, float16, float32 = (Vector(dtype) for dtype in QUANTIZED_DTYPES)
    int8s, uint8s, int32s, float16s, float32s = (Vector(dtype, lanes) for dtype in QUANTIZED_DTYPES)

    @device_function
    def read_one(row: Bytes, column: int, one: Vector, several: Vector) -> Value:
        return convert(pointer_to(one, row)[column], floats)

    @device_function
    def read_several(row: Bytes, column: int, one: Vector, several: Vector) -> Value:
        return convert(load(several, pointer_to(one, row) + column), floats)

    read_as = read_one if lanes == 1 else read_several

    @device_function
    def read(row: Bytes, column: int, dtype: int) -> Value:
        if dtype == 0:
            return read_as(row, column, int8, int8s)
        if dtype == 1:
            return read_as(row, column, uint8, uint8s)
        if dtype == 2:
            return read_as(row, column, int32, int32s)
        if dtype == 3:
            return read_as(row, column, float16, float16s)
        return read_as(row, column, float32, float32s)

    return read


@device_function
def _clamp(value: Value, low: Value, high: Value) -> Value:
    value = where(value > low, value, low)
    return where(value < high, value, high)


def _writer(dtype: str, lanes: int) -> Callable[[Requantizing, Value], Value]:
    result = Vector(dtype, lanes)
    if result.dtype.kind == "f":
        return device_function(lambda options, real: convert(real, result))

    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    wide = Vector("int64" if dtype == "int32" else "int32", lanes)
    limit = 4 * (high + 1)  # This saturates for any zero point, and fits `wide`.

    @device_function
    def quantize(options: Requantizing, real: Value) -> Value:
        real = where(real == real, real, 0) + options.zero_before_rounding
        rounded = convert(round_half_even(_clamp(real, -limit, limit)), wide)
        return convert(_clamp(rounded + options.zero_after_rounding, low, high), result)

    return quantize


@device_function
def _settings(options: Requantizing, number: int) -> tuple[float, float, int]:
    row = options.table + 3 * number
    return row[0], row[1], int32(row[2])


def _converter(dtype: str, lanes: int) -> Callable[..., Value]:
    read, write = _reader(lanes), _writer(dtype, lanes)

    @device_function
    def requantize(
        options: Requantizing, settings: tuple[float, float, int], row: Bytes, column: int
    ) -> Value:
        scale, zero_point, source_dtype = settings
        code = read(row, column, source_dtype)
        return write(options, ((code - zero_point) * scale) / options.out_scale)

    return requantize


def requantizer(dtype: str) -> Mover:
    result, one, several = Vector(dtype), _converter(dtype, 1), _converter(dtype, _LANES)

    @device_function
    def fetch(options: Requantizing, number: int, row: Bytes, column: int) -> Value:
        return one(options, _settings(options, number), row, column)

    @device_function
    def move(
        options: Requantizing, number: int, to: Bytes, row: Bytes, column: int, count: int, _: int
    ) -> None:
        out, settings = pointer_to(result, to), _settings(options, number)
        if count < _LANES:
            for at in range(count):
                out[at] = one(options, settings, row, column + at)
            return
        for start in range(0, count, _LANES):
            at = min(start, count - _LANES)  # A ragged end overlaps the vector before it.
            store(out + at, several(options, settings, row, column + at))

    @device_function
    def move_rows(
        options: Requantizing,
        number: int,
        to: Bytes,
        to_stride: int,
        row: Bytes,
        stride: int,
        count: int,
        rows: int,
    ) -> None:
        for at in range(rows):
            move(options, number, to + at * to_stride, row + at * stride, 0, count, 0)

    return Mover(Requantizing, result, fetch, move, move_rows)


class LookingUp(NamedTuple):
    tables: Bytes  # For each piece, the result for each of the 256 values of a byte.


def _looker_up(nbytes: int) -> Callable[[Bytes, Value], Value]:
    """Make a function that replaces each byte of a word by its entry in a table."""
    if nbytes == 1:
        return device_function(lambda table, byte: convert(table[convert(byte, int32)], _Byte))
    half, whole, look_up = word(nbytes // 2), word(nbytes), _looker_up(nbytes // 2)
    if nbytes > 4:

        @device_function
        def by_lanes(table: Bytes, value: Value) -> Value:
            low, high = halves(value)
            return pair(look_up(table, low), look_up(table, high))

        return by_lanes

    @device_function
    def by_shifts(table: Bytes, value: Value) -> Value:
        low = look_up(table, convert(value, half))
        high = look_up(table, convert(value >> 4 * nbytes, half))
        return convert(low, whole) | convert(high, whole) << 4 * nbytes

    return by_shifts


def table_mover(nbytes: int) -> Mover:
    """For a GPU, where exact division of every byte would cost more than moving it."""
    column, look_up = word(nbytes), _looker_up(nbytes)

    @device_function
    def finish(options: LookingUp, number: int, value: Value) -> Value:
        return look_up(options.tables + 256 * number, value)

    return copier(column)._replace(options=LookingUp, finish=finish)
