"""The `Fold`, which is a reduction in the form that the engines take, and the arithmetic folds."""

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
    """A reduction as three device functions. Each works on one column, which may be a vector."""

    options: type  # The record of options that the functions take.
    state: Vector  # The type of a partial result.
    # (rows, options, row, position, column) reads an update from its `row`, and returns its state.
    lift: Callable[..., Value]
    combine: Callable[..., Value]  # (options, earlier, later) returns the state of both.
    # (rows, options, cell, column, state, count) writes the result of `count` updates, taking in
    # the cell's old value if the options say so.
    finish: Callable[..., None]


class Arithmetic(NamedTuple):
    include_self: int  # If set, the old value takes part in the reduction.
    mean: int  # If this is 1, a sum is divided by its number of terms.
    # For "min", values are XORed with this before they are compared, which can reverse their order
    # or make it unsigned. For "bits", this is the operation's value in BITWISE.
    flip: int


@device_function
def _float_mean(total: Value, count: int) -> Value:
    return total / count


@device_function
def _unsigned_mean(total: Value, count: int) -> Value:
    return divide(convert(total, int64), count)[0]


@device_function
def _signed_mean(total: Value, count: int) -> Value:
    """Round down. A negative total is complemented before the division and after it."""
    signs = convert(total, int64) >> 63
    return divide(convert(total, int64) ^ signs, count)[0] ^ signs


_combine_bits = device_function(lambda options, old, new: bitwise(options.flip, old, new))
_MEANS = {"f": _float_mean, "u": _unsigned_mean, "i": _signed_mean}


def arithmetic(
    name: str, dtype: str, state_dtype: str, lanes: int = 1, aligned: bool = True
) -> Fold:
    """`name` is one of REDUCERS, or "bits".

    A sum can finish as a mean if its state is of floats, or is one integer of 64 bits.
    """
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
            total = total + 0  # sub starts from +0.0, so this turns -0.0 into that.
        # This is a loop because compilers turn an `if` into a division every time, if only by 1.
        for _ in range(options.mean):
            total = convert(mean(total, count + options.include_self), state)
        write(address, total)

    return Fold(Arithmetic, state, lift, combine, finish)


def keeping_nans(fold: Fold, dtype: str, lanes: int) -> Fold:
    """Wrap a fold so that an old NaN that stays a NaN keeps its exact bits.

    A CPU needs this, because it may finish a cell that got no update.
    """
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
