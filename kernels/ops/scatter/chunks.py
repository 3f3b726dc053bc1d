"""The two inner steps of runs.py, which defines the terms: list a tile, and walk one chunk of it.

To list a tile, the group finds each record's row of updates once, with neighbouring items on
neighbouring records, and keeps that entry in local memory. A team that walks a chunk then only has
to read rows, and can have several in flight.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import WORD_TILE, WORDS_PER_ITEM
from kernels.intrinsics.groups import item_count, item_id
from kernels.intrinsics.integers import trailing_zeros
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Index, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UpdateSource
from kernels.primitives.records import Runs, cell_at, position_at

TILE_RECORDS = 2 * WORD_TILE
# A spare slot after every 16 entries keeps the chunks of narrow teams on different memory banks.
_BANK_BITS = 4
tile_entries = local_array("entries", int64, TILE_RECORDS + (TILE_RECORDS >> _BANK_BITS))
# An entry is the offset of a row of updates, or a carry's count, above two flags. _STARTS_RUN marks
# a record whose cell differs from the one before, and is never set on a tile's first record.
# _IS_DROPPED marks a record for which the `UpdateSource` has no row.
_STARTS_RUN, _IS_DROPPED, _FLAGS, _FLAG_BITS = 1, 2, 3, 2

_private_positions = private_array(int64, WORDS_PER_ITEM)
_private_numbers = private_array(int64, WORDS_PER_ITEM)


class Carries(NamedTuple):
    """The partial results that one launch leaves to the next, two for each tile."""

    exist: int  # This is 0 for the first launch's input, and for the last launch's output.
    cells: Int64s  # The next launch takes these as its records.
    counts: Int64s  # A carry stands for this many updates. With 0, its state means nothing.
    states: Bytes  # Each carry has a row of `rows.width` states.


class Partials(NamedTuple):
    """A partial result for each item, in local memory. A state with a count of 0 is ignored."""

    counts: Pointer
    states: Pointer


class Tile(NamedTuple):
    """What an item knows of its group's tile. A `place` counts records from the tile's start."""

    rows: Any
    options: Any
    runs: Runs
    carries_in: Carries
    column: int  # The item's column.
    first: int  # The number of the tile's first record.
    entries: Pointer  # The tile's list, in local memory.


def partial_joiner(fold: Fold) -> Callable[..., tuple[int, Value]]:
    """Make `join`, which combines two partial results. Either may have a count of 0."""
    combine = fold.combine

    @device_function
    def join(options: Any, count: int, state: Value, later_count: int, later: Value) -> Any:
        both = where(later_count != 0, combine(options, state, later), state)
        return count + later_count, where(count != 0, both, later)

    return join


def run_finisher(fold: Fold) -> Callable[..., None]:
    """Make `finish_run`, which writes a run's result unless the run is empty or was dropped."""
    finish = fold.finish

    @device_function
    def finish_run(tile: Tile, cell: int, count: int, state: Value) -> None:
        if count and cell < tile.runs.cell_count:
            finish(tile.rows, tile.options, cell, tile.column, state, count)

    return finish_run


@device_function
def _entry(tile: Tile, place: int) -> Pointer:
    """Places are kept in 32 bits, because a GPU takes several instructions for 64."""
    return tile.entries + int32(place + (place >> _BANK_BITS))


@device_function
def cell_of(tile: Tile, place: int) -> int:
    return cell_at(tile.runs, tile.first + place)


@device_function
def _starts_run(tile: Tile, place: int) -> bool:
    return cell_of(tile, place) != cell_of(tile, int32(place - (place > 0)))


@device_function
def _entry_for(tile: Tile, number: int) -> int:
    return number * tile.rows.update_bytes << _FLAG_BITS if number >= 0 else _IS_DROPPED


def tile_lister(source: UpdateSource) -> Callable[[Tile, int], None]:
    number_of, number_several = source.number_of, source.number_several

    @device_function
    def list_several(tile: Tile, begin: int, last: int) -> bool:
        """List WORDS_PER_ITEM records. Return False if a rare index made a row's number wrong."""
        positions, numbers, starts = _private_positions(), _private_numbers(), 0
        for step in range(WORDS_PER_ITEM):
            place = min(int32(begin + step * item_count()), last)
            positions[step] = position_at(tile.runs, tile.first + place)
            starts |= _starts_run(tile, place) << step
        are_valid = number_several(tile.rows, positions, numbers)
        for step in range(WORDS_PER_ITEM):
            place = int32(begin + step * item_count())
            if place <= last:
                _entry(tile, place)[0] = (
                    _entry_for(tile, numbers[step]) | starts >> step & _STARTS_RUN
                )
        return are_valid

    @device_function
    def list_tile(tile: Tile, size: int) -> None:
        """An item owns places that are a group's width apart."""
        place, last, are_valid = int32(item_id()), int32(size - 1), True
        while place <= last:
            are_valid &= list_several(tile, place, last)
            place = int32(place + WORDS_PER_ITEM * item_count())

        # After a rare index, the item finds all its rows again, one by one.
        place = int32(item_id())
        while place <= last and not are_valid:
            number = number_of(tile.rows, position_at(tile.runs, tile.first + place))
            _entry(tile, place)[0] = _entry_for(tile, number) | _entry(tile, place)[0] & _STARTS_RUN
            place = int32(place + item_count())

    return list_tile


@device_function
def _listed_entry(tile: Tile, place: int) -> int:
    return _entry(tile, place)[0]


@device_function
def _carried_entry(tile: Tile, place: int) -> int:
    """Carries are few, and have no index to follow, so their entries are made without a list."""
    return tile.carries_in.counts[tile.first + place] << _FLAG_BITS | _starts_run(tile, place)


def chunk_walker(fold: Fold, ahead: int, are_carried: bool) -> Callable[..., Any]:
    """Make `walk`, which folds one column of a chunk of updates or, if `are_carried`, of carries.

    Each turn reads `ahead` records, and folds those that belong to the first one's run. The others
    are read again in the next turn, by then from the cache.
    """
    state, lift, combine = fold.state, fold.lift, fold.combine
    join, finish_run = partial_joiner(fold), run_finisher(fold)
    private_states = private_array(state, ahead)
    entry_at = _carried_entry if are_carried else _listed_entry
    as_count = int64 if are_carried else int32

    @device_function
    def read(tile: Tile, place: int, last: int, counts: Pointer, lifted: Pointer) -> Value:
        """Load `ahead` records from `place` on, repeating the last one. Return all their flags.

        The flags are packed so that no entry stays in registers while the loads are in flight.
        """
        rows, flags, positions = tile.rows, convert(0, Index), _private_positions()
        # These come first, because each has a branch, which would keep the rows' loads apart.
        for step in range(0 if are_carried else ahead):
            positions[step] = position_at(tile.runs, tile.first + min(int32(place + step), last))
        for step in range(ahead):
            clamped = min(int32(place + step), last)
            at, entry = tile.first + clamped, entry_at(tile, clamped)
            flags |= (convert(entry, Index) & _FLAGS) << step * _FLAG_BITS
            if are_carried:
                states = pointer_to(state, tile.carries_in.states)
                counts[step] = entry >> _FLAG_BITS
                lifted[step] = states[at * rows.width + tile.column]
            else:
                row = rows.updates + (entry >> _FLAG_BITS)
                lifted[step] = lift(rows, tile.options, row, positions[step], tile.column)
        return flags

    @device_function
    def fold_read(tile: Tile, flags: Value, left: int, counts: Pointer, lifted: Pointer) -> Any:
        """Fold up to `left` of the records that were read, as far as the next run or dropped one.

        Return how many records that consumed, how many updates they stand for, and their state.
        """
        # The first record may start a run. If it is dropped, it is consumed alone.
        stops = convert(flags & ~_STARTS_RUN | 1 << ahead * _FLAG_BITS, int32)
        kept = min(int32(trailing_zeros(stops) >> 1), int32(left))
        count, partial = as_count(counts[0] if are_carried else kept), lifted[0]
        for step in range(1, ahead):
            if are_carried:
                later_count = counts[step] * (step < kept)
                count, partial = join(tile.options, count, partial, later_count, lifted[step])
            else:
                partial = where(step < kept, combine(tile.options, partial, lifted[step]), partial)
        return max(kept, int32(1)), count, partial

    @device_function
    def walk(tile: Tile, leading: Partials, begin: int, end: int) -> tuple[int, Value, bool]:
        """Return the trailing partial's count and state, and whether a run starts in the chunk.

        If one does, the leading partial is stored in `leading`.
        """
        place, last = int32(begin), int32(end - 1)
        counts, lifted = _private_numbers(), private_states()
        count, total, has_start = as_count(0), convert(0, state), False
        while place <= last:
            flags = read(tile, place, last, counts, lifted)
            starts_run = flags & _STARTS_RUN != 0
            # What precedes the chunk's first start of a run is the leading partial.
            if starts_run and not has_start:
                leading.counts[item_id()], leading.states[item_id()] = count, total
                count, has_start = as_count(0), True
            taken, added, partial = fold_read(tile, flags, last + 1 - place, counts, lifted)
            # Any later start ends a run that lies inside the chunk. That run is finished after the
            # reads above, so that the two waits for memory overlap.
            if starts_run and count:
                finish_run(tile, cell_of(tile, place - 1), int64(count), total)
                count = as_count(0)
            if added:
                total = where(count != 0, combine(tile.options, total, partial), partial)
            count, place = as_count(count + added), int32(place + taken)
        return int64(count), total, has_start

    return walk
