"""Reductions of a run: sums, products, and the selection of a winner."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from numba.core.types import int64

from kernels.common.reducers import REDUCERS
from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane, pair, where
from kernels.ops.scatter.rows import Rows
from kernels.ops.scatter.runs import Fold

_LAST = np.iinfo("int64").max
_Candidate = Vector("int64", 2)  # rank and position: the smaller pair wins


class Arithmetic(NamedTuple):
    include_self: int
    mean: int


class Selection(NamedTuple):
    include_self: int
    is_bool: int
    infinity: int  # a float's bits for it, or 0 for other dtypes
    flip: int  # XOR that turns signed ascending order into the one wanted
    nan_rank: int
    labels: Int64s  # what `arg` gets for each position
    arg: Int64s
    wants_arg: int


@device_function
def _cell_row(rows: Rows, cell: int) -> Bytes:
    return rows.out + cell * rows.cell_bytes


@device_function
def _update_row(rows: Rows, position: int) -> Bytes:
    return rows.updates + position * rows.update_bytes


@device_function
def _float_mean(total: Value, count: int) -> Value:
    return total / count


@device_function
def _unsigned_mean(total: Value, count: int) -> Value:
    return divide(convert(total, int64), count)[0]


@device_function
def _signed_mean(total: Value, count: int) -> Value:
    value = convert(total, int64)
    return ~divide(~value, count)[0] if value < 0 else divide(value, count)[0]


_MEANS = {"f": _float_mean, "u": _unsigned_mean, "i": _signed_mean}


def _accumulator(number: Vector) -> Vector:
    """Integers sum in 64 bits, for the mean; float16 sums in float32."""
    kind = number.dtype.kind
    itemsize = max(number.dtype.itemsize, 4) if kind == "f" else 8
    return Vector(np.dtype(f"{kind}{itemsize}").name, number.lanes)


def arithmetic(name: str, dtype: str, lanes: int = 1) -> Fold:
    number = Vector(dtype, lanes)
    state, mean = _accumulator(number), _MEANS[number.dtype.kind]
    is_product = name == "mul"

    @device_function
    def begin(rows: Rows, options: Arithmetic, cell: int, column: int) -> Value:
        if options.include_self:
            return convert(pointer_to(number, _cell_row(rows, cell))[column], state)
        if is_product:
            return convert(1, state)
        return convert(0, state) * -rows.sign  # -0.0 changes no sum; sub starts from +0.0

    @device_function
    def lift(rows: Rows, options: Arithmetic, position: int, column: int) -> Value:
        return convert(pointer_to(number, _update_row(rows, position))[column], state) * rows.sign

    @device_function
    def finish(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        if options.mean:
            total = convert(mean(total, count + options.include_self), state)
        pointer_to(number, _cell_row(rows, cell))[column] = total

    return Fold(Arithmetic, state, begin, lift, REDUCERS[name], finish)


def complex_product(part_dtype: str) -> Fold:
    part, state = Vector(part_dtype), Vector(part_dtype, 2)

    # Part by part: a complex number need not be aligned to its whole size.
    @device_function
    def read(row: Bytes, column: int) -> Value:
        return pair(pointer_to(part, row)[2 * column], pointer_to(part, row)[2 * column + 1])

    @device_function
    def begin(rows: Rows, options: Arithmetic, cell: int, column: int) -> Value:
        if options.include_self:
            return read(_cell_row(rows, cell), column)
        return pair(convert(1, part), convert(0, part))

    @device_function
    def lift(rows: Rows, options: Arithmetic, position: int, column: int) -> Value:
        return read(_update_row(rows, position), column)

    @device_function
    def combine(old: Value, new: Value) -> Value:
        by_real, by_imaginary = old * lane(new, 0), old * lane(new, 1)
        return pair(
            lane(by_real, 0) - lane(by_imaginary, 1), lane(by_imaginary, 0) + lane(by_real, 1)
        )

    @device_function
    def finish(
        rows: Rows, options: Arithmetic, cell: int, column: int, total: Value, count: int
    ) -> None:
        parts = pointer_to(part, _cell_row(rows, cell))
        parts[2 * column], parts[2 * column + 1] = lane(total, 0), lane(total, 1)

    return Fold(Arithmetic, state, begin, lift, combine, finish)


def selection(itemsize: int) -> Fold:
    """min, max, fmin and fmax for every dtype of this size, by comparing bits as integers."""
    bits_type = Vector(f"int{8 * itemsize}")
    magnitude_mask = int(np.iinfo(bits_type.dtype).max)

    @device_function
    def rank(options: Selection, row: Bytes, column: int) -> int:
        bits = convert(pointer_to(bits_type, row)[column], int64)
        if options.infinity:
            magnitude = bits & magnitude_mask
            if magnitude > options.infinity:
                return options.nan_rank
            bits = -magnitude if bits < 0 else magnitude
        elif options.is_bool:
            bits = int64(bits != 0)
        return bits ^ options.flip

    @device_function
    def begin(rows: Rows, options: Selection, cell: int, column: int) -> Value:
        if options.include_self:
            return pair(rank(options, _cell_row(rows, cell), column), -1)
        return pair(_LAST, _LAST)

    @device_function
    def lift(rows: Rows, options: Selection, position: int, column: int) -> Value:
        return pair(rank(options, _update_row(rows, position), column), position)

    @device_function
    def finish(
        rows: Rows, options: Selection, cell: int, column: int, best: Value, count: int
    ) -> None:
        position = convert(lane(best, 1), int64)
        if position >= 0:
            winner = pointer_to(bits_type, _update_row(rows, position))[column]
            pointer_to(bits_type, _cell_row(rows, cell))[column] = winner
            if options.wants_arg:
                options.arg[cell * (rows.cell_bytes // itemsize) + column] = options.labels[
                    position
                ]

    return Fold(Selection, _Candidate, begin, lift, _better, finish)


@device_function
def _better(old: Value, new: Value) -> Value:
    """`new` has the later position, so it wins a tie only against no candidate at all."""
    wins = (lane(new, 0) < lane(old, 0)) | (lane(old, 1) == _LAST)
    return pair(where(wins, lane(new, 0), lane(old, 0)), where(wins, lane(new, 1), lane(old, 1)))


def divide_by_counts(dtype: str) -> Callable[..., None]:
    number = Vector(dtype)

    def kernel(
        totals: Annotated[Pointer, number],
        width: int,
        counts: Int64s,
        include_self: int,
        work: Work,
    ) -> None:
        """Turn the sums in the rows that got an update into means. Unit: rows."""
        begin, end = item_share(work)
        for row in range(begin, end):
            if counts[row]:
                for at in range(row * width, (row + 1) * width):
                    totals[at] = _float_mean(totals[at], counts[row] + include_self)

    return kernel
