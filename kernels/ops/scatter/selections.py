"""Folds for min, max, fmin and fmax that know which update won.

The lowest rank wins, and the earliest position breaks a tie.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64

from kernels.common.ranks import bits_of, ranker
from kernels.intrinsics.integers import trailing_zeros
from kernels.intrinsics.memory import accessors, load, store
from kernels.intrinsics.types import Bytes, Int64s, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane, lane_numbers, or_lanes, pair, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UPDATES, Rows, UpdateSource, cell_row, column_reader


class Ranking(NamedTuple):
    include_self: int  # If set, the old value competes, and wins a tie.
    is_bool: int  # This and the next three fields are those of an `Order`.
    infinity: int
    flip: int
    nan_rank: int  # The lowest rank if a NaN wins, and the highest if it is ignored.
    labels: Int64s  # This gives what `arg` gets for each position.
    has_labels: int  # If not set, `arg` gets the position itself.
    arg: Int64s  # It is laid out as the result is, and is written only with `wants_arg`.
    wants_arg: int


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
        """Write the update at `position`, whose rank is `best`, unless the old value wins."""
        address = cell_row(rows, cell) + column * itemsize
        if not options.include_self or best < convert(rank(options, read(address)), int64):
            write(address, read_update(rows, row_of(rows, position), position, column))
            if options.wants_arg:
                label = options.labels[position] if options.has_labels else position
                options.arg[cell * (rows.cell_bytes // itemsize) + column] = label

    return write_winner


def _lane_finisher(itemsize: int, lanes: int, source: UpdateSource) -> Callable[..., None]:
    """Make a CPU's `finish` for a vector of states, which avoids reading the winners again."""
    bits, ranks, longs = bits_of(itemsize, lanes), Vector("int32", lanes), Vector("int64", lanes)
    rank, write_winner = ranker(itemsize, lanes), winner_writer(itemsize, False, source)
    read_update, source_row = _update_reader(bits_of(itemsize), False, source), source.row_of
    sign_bit = -1 << (8 * itemsize - 1)

    @device_function
    def finish(
        rows: Rows, options: Ranking, cell: int, column: int, best: Value, count: int
    ) -> None:
        first, best_ranks = column * lanes, convert(best >> 32, ranks)
        # A bool's rank does not give back its byte, and labels need a lookup, so go lane by lane.
        if options.is_bool or options.has_labels:
            for number in range(lanes):
                key = convert(lane(best, number), int64)
                write_winner(rows, options, cell, first + number, key >> 32, key & 0xFFFFFFFF)
            return

        # Find the lanes that beat the old value. Without include_self, 2**32 is taken off their
        # ranks so that all do.
        value, address = best_ranks ^ options.flip, cell_row(rows, cell) + first * itemsize
        arg = options.arg + (cell * (rows.cell_bytes // itemsize) + first)
        old = load(bits, address)
        best_longs = convert(best_ranks, longs) - ((1 - options.include_self) << 32)
        wins = best_longs < convert(rank(options, old), longs)

        # Turn the ranks back into values, and store them. A rank has lost the sign of a zero and
        # the bits of a NaN, so those lanes are noted in a mask.
        to_reread = 0
        if options.infinity:
            must_reread = wins & ((value == 0) | (best_ranks == options.nan_rank))
            to_reread = or_lanes(where(must_reread, convert(1, ranks) << lane_numbers(ranks), 0))
            value = where(value < 0, (0 - value) | sign_bit, value)
        store(address, where(wins, convert(value, bits), old))
        if options.wants_arg:
            store(arg, where(wins, best & 0xFFFFFFFF, load(longs, arg)))

        # Copy the noted lanes from their updates.
        while to_reread:
            number, to_reread = trailing_zeros(to_reread), to_reread & (to_reread - 1)
            position = convert(lane(best, number), int64) & 0xFFFFFFFF
            update = read_update(rows, source_row(rows, position), position, first + number)
            store(address + number * itemsize, update)

    return finish


def _narrow_selection(itemsize: int, lanes: int, aligned: bool, source: UpdateSource) -> Fold:
    """For up to 4 bytes. A state is `rank << 32 | position`, so the lowest state wins."""
    state, rank = Vector("int64", lanes), ranker(itemsize, lanes)
    read_update = _update_reader(bits_of(itemsize, lanes), aligned, source)
    write_winner = winner_writer(itemsize, aligned, source)

    @device_function
    def lift(rows: Rows, options: Ranking, row: Bytes, position: int, column: int) -> Value:
        ranks = rank(options, read_update(rows, row, position, column))
        return convert(ranks, state) << 32 | position

    @device_function
    def finish(
        rows: Rows, options: Ranking, cell: int, column: int, best: Value, count: int
    ) -> None:
        key = convert(best, int64)
        write_winner(rows, options, cell, column, key >> 32, key & 0xFFFFFFFF)

    lower = device_function(lambda options, old, new: where(new < old, new, old))
    fold = Fold(Ranking, state, lift, lower, finish)
    return fold._replace(finish=_lane_finisher(itemsize, lanes, source)) if lanes > 1 else fold


def _wide_selection(aligned: bool, source: UpdateSource) -> Fold:
    """For 8 bytes. A state is the pair (rank, position), so a column is never a vector."""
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
        best_rank, position = convert(lane(best, 0), int64), convert(lane(best, 1), int64)
        write_winner(rows, options, cell, column, best_rank, position)

    return Fold(Ranking, Vector("int64", 2), lift, better, finish)


def selection(
    itemsize: int, lanes: int = 1, aligned: bool = True, source: UpdateSource = UPDATES
) -> Fold:
    if itemsize == 8:
        return _wide_selection(aligned, source)
    return _narrow_selection(itemsize, lanes, aligned, source)
