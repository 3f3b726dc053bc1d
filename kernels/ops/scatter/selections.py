"""min, max, fmin and fmax that know their winner, for every dtype of a size.

Bits are compared as integers: the lowest rank wins, and then the earliest position.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numba.core.types import int64

from kernels.intrinsics.integers import trailing_zeros
from kernels.intrinsics.memory import accessors, load, store
from kernels.intrinsics.types import Bytes, Int64s, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane, lane_numbers, or_lanes, pair, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UPDATES, Rows, UpdateSource, cell_row, column_reader


class Ranking(NamedTuple):
    include_self: int
    is_bool: int
    infinity: int  # a float's bits for it, or 0 for other dtypes
    flip: int  # XOR that turns signed ascending order into the one wanted
    nan_rank: int
    labels: Int64s  # what `arg` gets for each position
    has_labels: int  # without, it gets the position
    arg: Int64s
    wants_arg: int


def bits_of(itemsize: int, lanes: int = 1) -> Vector:
    return Vector(f"int{8 * itemsize}", lanes)


@cache
def ranker(itemsize: int, lanes: int = 1) -> Callable[..., Value]:
    """A function of the options and some bits. Ranks have 32 bits, or 64 for such dtypes."""
    ranks = Vector(f"int{max(32, 8 * itemsize)}", lanes)
    magnitude_mask = (1 << 8 * itemsize - 1) - 1

    @device_function
    def rank(options: Ranking, own: Value) -> Value:
        bits = convert(own, ranks)
        if itemsize == 1:
            return where(bits != 0, where(options.is_bool != 0, 1, bits), bits) ^ options.flip
        # No branch: an integer has no magnitude's bits, and so counts as neither NaN nor negative.
        mask = magnitude_mask if options.infinity else 0
        magnitude = bits & mask
        signed = where(bits & (~mask if mask else 0) != 0, 0 - magnitude, bits)
        return where(magnitude > options.infinity, options.nan_rank, signed ^ options.flip)

    return rank


def _update_reader(bits: Vector, aligned: bool, source: UpdateSource) -> Callable[..., Value]:
    read_column, weigh = column_reader(bits, aligned), source.weigher(bits)

    @device_function
    def read_update(rows: Rows, row: Bytes, position: int, column: int) -> Value:
        return weigh(rows, read_column(rows, row, column), position)

    return read_update


def winner_writer(
    itemsize: int, aligned: bool = True, source: UpdateSource = UPDATES
) -> Callable[..., None]:
    rank, row_of = ranker(itemsize), source.row_of
    read_update = _update_reader(bits_of(itemsize), aligned, source)
    read, write = accessors(bits_of(itemsize), aligned)

    @device_function
    def write_winner(
        rows: Rows, options: Ranking, cell: int, column: int, best: int, position: int
    ) -> None:
        """Unless the old value ranks as low as the `best` update."""
        address = cell_row(rows, cell) + column * itemsize
        if not options.include_self or best < convert(rank(options, read(address)), int64):
            write(address, read_update(rows, row_of(rows, position), position, column))
            if options.wants_arg:
                label = options.labels[position] if options.has_labels else position
                options.arg[cell * (rows.cell_bytes // itemsize) + column] = label

    return write_winner


def _lane_finisher(itemsize: int, lanes: int, source: UpdateSource) -> Callable[..., None]:
    """For a CPU. A rank gives back its bits, but a float's zeros and NaNs must be fetched."""
    bits, ranks, labels = bits_of(itemsize, lanes), Vector("int32", lanes), Vector("int64", lanes)
    rank, write_winner = ranker(itemsize, lanes), winner_writer(itemsize, False, source)
    read_update, source_row = _update_reader(bits_of(itemsize), False, source), source.row_of
    sign_bit = -1 << 8 * itemsize - 1

    @device_function
    def finish(
        rows: Rows, options: Ranking, cell: int, column: int, best: Value, count: int
    ) -> None:
        first, own = column * lanes, convert(best >> 32, ranks)
        if options.is_bool or options.has_labels:
            for number in range(lanes):
                key = convert(lane(best, number), int64)
                write_winner(rows, options, cell, first + number, key >> 32, key & 0xFFFFFFFF)
            return
        value, address = own ^ options.flip, cell_row(rows, cell) + first * itemsize
        arg, old = options.arg + (cell * (rows.cell_bytes // itemsize) + first), load(bits, address)
        wins = convert(own, labels) - (1 - options.include_self << 32) < convert(
            rank(options, old), labels
        )
        hidden = 0
        if options.infinity:
            is_hidden = wins & ((value == 0) | (own == options.nan_rank))
            hidden = or_lanes(where(is_hidden, convert(1, ranks) << lane_numbers(ranks), 0))
            value = where(value < 0, (0 - value) | sign_bit, value)
        store(address, where(wins, convert(value, bits), old))
        if options.wants_arg:
            store(arg, where(wins, best & 0xFFFFFFFF, load(labels, arg)))
        while hidden:
            number, hidden = trailing_zeros(hidden), hidden & hidden - 1
            position = convert(lane(best, number), int64) & 0xFFFFFFFF
            update = read_update(rows, source_row(rows, position), position, first + number)
            store(address + number * itemsize, update)

    return finish


def _narrow_selection(itemsize: int, lanes: int, aligned: bool, source: UpdateSource) -> Fold:
    """A state is a rank above a position of 32 bits, so the lowest wins."""
    state, rank = Vector("int64", lanes), ranker(itemsize, lanes)
    read_update = _update_reader(bits_of(itemsize, lanes), aligned, source)
    write_winner = winner_writer(itemsize, aligned, source)

    @device_function
    def lift(rows: Rows, options: Ranking, row: Bytes, position: int, column: int) -> Value:
        own = rank(options, read_update(rows, row, position, column))
        return convert(own, state) << 32 | position

    @device_function
    def finish(
        rows: Rows, options: Ranking, cell: int, column: int, best: Value, count: int
    ) -> None:
        key = convert(best, int64)
        write_winner(rows, options, cell, column, key >> 32, key & 0xFFFFFFFF)

    lower = device_function(lambda options, old, new: where(new < old, new, old))
    own_finish = _lane_finisher(itemsize, lanes, source) if lanes > 1 else finish
    return Fold(Ranking, state, lift, lower, own_finish)


def _wide_selection(aligned: bool, source: UpdateSource) -> Fold:
    """A state is a pair of a rank and a position."""
    rank, write_winner = ranker(8), winner_writer(8, aligned, source)
    read_update = _update_reader(bits_of(8), aligned, source)

    @device_function
    def lift(rows: Rows, options: Ranking, row: Bytes, position: int, column: int) -> Value:
        return pair(rank(options, read_update(rows, row, position, column)), position)

    @device_function
    def better(options: Ranking, old: Value, new: Value) -> Value:
        wins = where(
            lane(new, 0) == lane(old, 0), lane(new, 1) < lane(old, 1), lane(new, 0) < lane(old, 0)
        )
        return pair(
            where(wins, lane(new, 0), lane(old, 0)), where(wins, lane(new, 1), lane(old, 1))
        )

    @device_function
    def finish(
        rows: Rows, options: Ranking, cell: int, column: int, best: Value, count: int
    ) -> None:
        own, position = convert(lane(best, 0), int64), convert(lane(best, 1), int64)
        write_winner(rows, options, cell, column, own, position)

    return Fold(Ranking, Vector("int64", 2), lift, better, finish)


def selection(
    itemsize: int, lanes: int = 1, aligned: bool = True, source: UpdateSource = UPDATES
) -> Fold:
    if itemsize == 8:
        return _wide_selection(aligned, source)
    return _narrow_selection(itemsize, lanes, aligned, source)
