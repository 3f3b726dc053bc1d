"""Folding a chunk of sorted records, from a list of its tile that the group keeps in local memory.

The group follows every chain from record to index once, with neighbours on neighbouring records.
The items of a team then only read rows, several of one run at a time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import WORD_TILE, WORDS_PER_ITEM, unrolled
from kernels.intrinsics.groups import item_count, item_id
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UpdateSource
from kernels.primitives.records import Runs, cell_at, position_at

TILE_RECORDS = 2 * WORD_TILE
# A spare slot after each 16 keeps the chunks of narrow teams on different banks.
_BANK_BITS = 4
tile_entries = local_array("entries", int64, TILE_RECORDS + (TILE_RECORDS >> _BANK_BITS))
# An entry is a row's number, or a carried record's count, above two flags: whether the record
# starts a run within the tile, and whether its index is dropped.
_STARTS, _IS_DROPPED, _FLAG_BITS = 1, 2, 2

_held_positions, _held_numbers = (private_array(int64, WORDS_PER_ITEM) for _ in range(2))


class Carries(NamedTuple):
    """Records that stand for several updates, or for none."""

    exist: int
    cells: Int64s
    counts: Int64s
    states: Bytes  # a row for each


class Parts(NamedTuple):
    """A part of a run for each item. A part is a count and a state, which is void with 0."""

    counts: Pointer
    states: Pointer


class TileTask(NamedTuple):
    rows: Any
    options: Any
    runs: Runs
    carries_in: Carries
    column: int
    first: int  # of the tile's records
    entries: Pointer


def joiner(fold: Fold) -> Callable[..., tuple[int, Value]]:
    combine = fold.combine

    @device_function
    def joined(options: Any, count: int, state: Value, later_count: int, later: Value) -> Any:
        both = where(later_count != 0, combine(options, state, later), state)
        return count + later_count, where(count != 0, both, later)

    return joined


def closer(fold: Fold) -> Callable[..., None]:
    finish = fold.finish

    @device_function
    def close(task: TileTask, cell: int, count: int, state: Value) -> None:
        if count and cell < task.runs.cell_count:
            finish(task.rows, task.options, cell, task.column, state, count)

    return close


@device_function
def _entry(task: TileTask, place: int) -> Pointer:
    """Places in a tile are kept to 32 bits, as GPUs take several instructions for 64."""
    return task.entries + int32(place + (place >> _BANK_BITS))


@device_function
def cell_of(task: TileTask, place: int) -> int:
    return cell_at(task.runs, task.first + place)


@device_function
def _starts_run(task: TileTask, place: int) -> bool:
    return cell_of(task, place) != cell_of(task, int32(place - (place > 0)))


@device_function
def _numbered(number: int) -> int:
    return number << _FLAG_BITS if number >= 0 else _IS_DROPPED


def tile_lister(source: UpdateSource) -> Callable[[TileTask, int], None]:
    number_of, number_several = source.number_of, source.number_several

    @device_function
    def list_several(task: TileTask, begin: int, last: int) -> bool:
        """Return whether the numbers that it has listed hold."""
        positions, numbers, starts = _held_positions(), _held_numbers(), 0
        for step in range(WORDS_PER_ITEM):
            place = min(int32(begin + step * item_count()), last)
            positions[step] = position_at(task.runs, task.first + place)
            starts |= _starts_run(task, place) << step
        hold = number_several(task.rows, positions, numbers)
        for step in range(WORDS_PER_ITEM):
            place = int32(begin + step * item_count())
            if place <= last:
                _entry(task, place)[0] = _numbered(numbers[step]) | starts >> step & _STARTS
        return hold

    @device_function
    def list_tile(task: TileTask, size: int) -> None:
        """An item owns places a group's width apart."""
        place, last, hold = int32(item_id()), int32(size - 1), True
        while place <= last:
            hold &= list_several(task, place, last)
            place = int32(place + WORDS_PER_ITEM * item_count())
        place = int32(item_id())
        while place <= last and not hold:
            number = number_of(task.rows, position_at(task.runs, task.first + place))
            _entry(task, place)[0] = _numbered(number) | _entry(task, place)[0] & _STARTS
            place = int32(place + item_count())

    return list_tile


@device_function
def _listed_entry(task: TileTask, place: int) -> int:
    return _entry(task, place)[0]


@device_function
def _carried_entry(task: TileTask, place: int) -> int:
    """These are few, and have no index to follow, so they are not listed."""
    return task.carries_in.counts[task.first + place] << _FLAG_BITS | _starts_run(task, place)


def chunk_walker(fold: Fold, ahead: int, are_carried: bool) -> Callable[..., Any]:
    """A function of a task, `firsts`, and the chunk's places in the tile.

    It returns its last run's part, and whether an earlier one ended and went to `firsts`.
    Each turn reads `ahead` records. Those of a later run are read again, by then from the cache.
    The run before is closed after those reads, so that its own wait for memory overlaps them.
    """
    state, lift, combine = fold.state, fold.lift, fold.combine
    joined, close, held_updates = joiner(fold), closer(fold), private_array(state, ahead)
    entry_at = _carried_entry if are_carried else _listed_entry

    @device_function
    def read(
        step: int, task: TileTask, place: int, last: int, entries: Pointer, held: Pointer
    ) -> None:
        rows, own = task.rows, min(int32(place + step), last)
        at, entries[step] = task.first + own, entry_at(task, own)
        if are_carried:
            held[step] = pointer_to(state, task.carries_in.states)[at * rows.width + task.column]
        else:
            row = rows.updates + (entries[step] >> _FLAG_BITS) * rows.update_bytes
            held[step] = lift(rows, task.options, row, position_at(task.runs, at), task.column)

    read_all = unrolled(ahead, read)

    @device_function
    def take(task: TileTask, place: int, last: int, entries: Pointer, held: Pointer) -> Any:
        """Of the records that were read, those of one run: how many they are, and their part."""
        adds = goes_on = not entries[0] & _IS_DROPPED
        taken = 1
        for step in range(1, ahead):
            goes_on &= not entries[step] & (_STARTS | _IS_DROPPED)
            goes_on &= int32(place + step) <= last
            taken += goes_on
        count, part = entries[0] >> _FLAG_BITS, held[0]
        for step in range(1, ahead):
            if are_carried:
                later_count = (entries[step] >> _FLAG_BITS) * (step < taken)
                count, part = joined(task.options, count, part, later_count, held[step])
            else:
                part = where(step < taken, combine(task.options, part, held[step]), part)
        return taken, count if are_carried else taken * adds, part

    @device_function
    def walk(task: TileTask, firsts: Parts, begin: int, end: int) -> tuple[int, Value, bool]:
        place, last = int32(begin), int32(end - 1)
        entries, held = _held_numbers(), held_updates()
        count, total, has_first = 0, convert(0, state), False
        while place <= last:
            read_all((task, place, last, entries, held))
            if entries[0] & _STARTS and not has_first:
                firsts.counts[item_id()], firsts.states[item_id()] = count, total
                count, has_first = 0, True
            taken, added, part = take(task, place, last, entries, held)
            if entries[0] & _STARTS and count:
                close(task, cell_of(task, place - 1), count, total)
                count = 0
            if added:
                total = where(count != 0, combine(task.options, total, part), part)
            count, place = count + added, int32(place + taken)
        return count, total, has_first

    return walk
