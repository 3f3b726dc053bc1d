"""Selections by atomics, 32 bits at a time.

An update's key is the digits of its rank, and last its position. Each pass finds an element's best
value of one digit, among the updates that match in the digits before.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Int32s, Value, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.atomics import MAXIMUM, NO_MAXIMUM, atomic_pass_gpu, if_higher
from kernels.ops.scatter.finalize import finalize_any
from kernels.ops.scatter.rows import Rows, cell_row
from kernels.ops.scatter.selections import Ranking, bits_of, ranker, winner_writer


class Argmin(NamedTuple):
    ranking: Ranking
    digits: Int32s  # inverted, so that the highest wins: an array of `size` for each
    size: int
    digit: int  # that this pass finds or, at the end, the last that was found


def atomic_argmin(itemsize: int) -> tuple[Callable[..., None], ...]:
    """The kernels that find a digit, and finalize."""
    rank, write_winner = ranker(itemsize), winner_writer(itemsize)
    read, write = accessors(bits_of(itemsize), aligned=True)
    is_wide = itemsize == 8
    rank_digits = 1 + is_wide

    @device_function
    def enter(
        rows: Rows, options: Argmin, update: Value, known: int, position: int, place: int
    ) -> Any:
        """The first digit is `known`, as far as it has been found."""
        key = ~convert(rank(options.ranking, update), int64)
        value = key >> 32 if is_wide else key
        if options.digit == 0:
            return place, if_higher(value, known)
        matches = value == known
        if is_wide:
            value = int32(key) ^ NO_MAXIMUM
            if matches and options.digit == 2:
                matches = value == options.digits[options.size + place]
        value = ~position if options.digit == rank_digits else value
        return place, value if matches else NO_MAXIMUM

    @device_function
    def finalize(rows: Rows, options: Argmin, cell: int, column: int, place: int) -> None:
        """Integers that need no position are their own ranks, and those with no update lose."""
        digits, ranking = options.digits + place, options.ranking
        best = ~int64(digits[0])
        if is_wide:
            best = best << 32 | ~(digits[options.size] ^ NO_MAXIMUM) & 0xFFFFFFFF
        if options.digit == rank_digits:
            inverted = int64(digits[rank_digits * options.size])
            if inverted != NO_MAXIMUM:
                write_winner(rows, ranking, cell, column, best, ~inverted)
            return
        address = cell_row(rows, cell) + column * itemsize
        if best < convert(rank(ranking, read(address)), int64):
            write(address, best ^ ranking.flip)

    return atomic_pass_gpu(
        MAXIMUM, bits_of(itemsize), Argmin, enter, reads_known=True
    ), finalize_any(itemsize, Argmin, finalize)
