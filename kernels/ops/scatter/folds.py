"""Reductions, in the form that every engine takes. Here are those that do arithmetic."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.core.types import int64

from kernels.common.reducers import REDUCERS, bitwise
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret, where
from kernels.ops.scatter.rows import Rows, cell_row, column_reader


class Fold(NamedTuple):
    """A cell's updates become one state, which `finish` joins with the cell's old value."""

    options: type  # the record of settings that the functions take
    state: Vector  # of a column
    lift: Callable[..., Value]  # (rows, options, update's row, position, column)
    combine: Callable[..., Value]  # (options, earlier state, later state)
    finish: Callable[..., None]  # (rows, options, cell, column, state, number of updates)


class Arithmetic(NamedTuple):
    include_self: int
    mean: int
    flip: int  # for min: XOR of the bits that gives the order wanted; or one of BITWISE


@device_function
def _float_mean(total: Value, count: int) -> Value:
    return total / count


@device_function
def _unsigned_mean(total: Value, count: int) -> Value:
    return divide(convert(total, int64), count)[0]


@device_function
def _signed_mean(total: Value, count: int) -> Value:
    signs = convert(total, int64) >> 63
    return divide(convert(total, int64) ^ signs, count)[0] ^ signs


_combine_bits = device_function(lambda options, old, new: bitwise(options.flip, old, new))
_MEANS = {"f": _float_mean, "u": _unsigned_mean, "i": _signed_mean}


def arithmetic(
    name: str, dtype: str, state_dtype: str, lanes: int = 1, aligned: bool = True
) -> Fold:
    """One of REDUCERS, or "bits". A sum of floats, or of integers in 64 bits, can end as a mean."""
    number, state = Vector(dtype, lanes), Vector(state_dtype, lanes)
    reducer: Any = REDUCERS.get(name)
    (read, write), nbytes, is_sum = accessors(number, aligned), number.nbytes, name == "add"
    read_column = column_reader(number, aligned)
    flips, bits = name == "min", Vector(f"int{8 * state.dtype.itemsize}", lanes)
    mean: Callable[[Value, int], Value] = device_function(lambda total, count: total)
    if is_sum and (state.dtype.kind == "f" or state.nbytes == state.dtype.itemsize == 8):
        mean = _MEANS[state.dtype.kind]

    @device_function
    def flipped(options: Arithmetic, value: Value) -> Value:
        return reinterpret(reinterpret(value, bits) ^ options.flip, state) if flips else value

    @device_function
    def reduced(options: Arithmetic, old: Value, new: Value) -> Value:
        return flipped(options, reducer(flipped(options, old), flipped(options, new)))

    combine = _combine_bits if name == "bits" else reduced

    @device_function
    def lift(rows: Rows, options: Arithmetic, row: Bytes, position: int, column: int) -> Value:
        value = convert(read_column(rows, row, column), state)
        return value * rows.sign if is_sum else value

    @device_function
    def finish(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        address = cell_row(rows, cell) + column * nbytes
        if options.include_self:
            total = combine(options, convert(read(address), state), total)
        elif is_sum and rows.sign < 0:
            total = total + 0  # sub starts from +0.0
        for _ in range(options.mean):  # under an `if`, compilers divide every time, by 1
            total = convert(mean(total, count + options.include_self), state)
        write(address, total)

    return Fold(Arithmetic, state, lift, combine, finish)


def keeping_nans(fold: Fold, dtype: str, lanes: int) -> Fold:
    """For a CPU, which may finish a cell that no update reached. A NaN there keeps its bits."""
    bits, finish = Vector(f"int{8 * Vector(dtype).nbytes}", lanes), fold.finish
    (read, write), nbytes = accessors(bits, aligned=False), bits.nbytes
    magnitude = int(np.iinfo(bits.dtype).max)
    infinity = int(np.array(np.inf, dtype).view(bits.dtype))

    @device_function
    def finish_keeping(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        address = cell_row(rows, cell) + column * nbytes
        old = read(address)
        finish(rows, options, cell, column, total, count)
        new = read(address)
        stays_nan = (old & magnitude > infinity) & (new & magnitude > infinity)
        write(address, where(stays_nan, old, new))

    return fold._replace(finish=finish_keeping)
