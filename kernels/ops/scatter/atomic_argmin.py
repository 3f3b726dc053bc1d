"""min and max on a GPU, by atomic maxima of 32 bits.

The winner is the update with the lowest key: its rank (see selections.py), and then its position.
The key is cut into digits of 32 bits, one or two for the rank and one for the position. Each pass
finds one digit of every element's winner, among the updates that match the digits found so far.
Digits are stored inverted, so that the lowest key has the highest digits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.ranks import bits_of, ranker
from kernels.intrinsics.memory import accessors
from kernels.intrinsics.types import Index, Int32s, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.scatter.atomics import MAXIMUM, NO_MAXIMUM, atomic_pass_gpu, if_higher
from kernels.ops.scatter.finalize import finalize_any
from kernels.ops.scatter.rows import Rows, cell_row
from kernels.ops.scatter.selections import Ranking, winner_writer


class Argmin(NamedTuple):
    ranking: Ranking
    digits: Int32s  # The shape is (passes, size). Each starts as NO_MAXIMUM.
    size: int  # The number of elements.
    digit: int  # Which digit this pass finds, from 0. When finalizing, it is the last one found.


def atomic_argmin(itemsize: int) -> tuple[Callable[..., None], ...]:
    """Return the kernel that finds one digit, and the kernel that finalizes."""
    rank, write_winner = ranker(itemsize), winner_writer(itemsize)
    read, write = accessors(bits_of(itemsize), aligned=True)
    is_wide = itemsize == 8
    rank_digits = 1 + is_wide

    @device_function
    def candidate(
        rows: Rows, options: Argmin, update: Value, earlier: Value, position: Value, place: Value
    ) -> Any:
        """Offer the update's digit, unless it has lost already. `earlier` is `digits[0]` here."""
        inverted_rank = ~convert(rank(options.ranking, update), int64)
        value, digit = (
            convert(inverted_rank >> 32 if is_wide else inverted_rank, Index),
            int32(options.digit),
        )
        if digit == 0:
            return place, if_higher(value, earlier)
        matches = value == earlier
        if is_wide:
            # The low half is unsigned. Flipping its top bit lets a signed maximum order it.
            value = convert(inverted_rank, Index) ^ NO_MAXIMUM
            if digit == 2 and matches:
                matches = value == (options.digits + options.size)[place]
        if digit == rank_digits:
            value = position ^ -1
        return place, where(matches, value, NO_MAXIMUM)

    @device_function
    def finalize(rows: Rows, options: Argmin, cell: int, column: int, place: int) -> None:
        digits, ranking = options.digits + place, options.ranking
        best = ~int64(digits[0])
        if is_wide:
            best = best << 32 | ~(digits[options.size] ^ NO_MAXIMUM) & 0xFFFFFFFF
        # If the position was found, the winner is read again from the updates.
        if options.digit == rank_digits:
            inverted_position = int64(digits[rank_digits * options.size])
            if inverted_position != NO_MAXIMUM:
                write_winner(rows, ranking, cell, column, best, ~inverted_position)
            return
        # Otherwise these are integers, whose rank gives back their value. An element with no update
        # has the highest rank, so it keeps its old value.
        address = cell_row(rows, cell) + column * itemsize
        if best < convert(rank(ranking, read(address)), int64):
            write(address, best ^ ranking.flip)

    find_digit = atomic_pass_gpu(MAXIMUM, bits_of(itemsize), Argmin, candidate, reads_earlier=True)
    return find_digit, finalize_any(itemsize, Argmin, finalize)
