"""Folding sorted runs, in shares of equal length however long the runs are.

A group owns a tile of the records and a strip of the columns. Each team of its items walks a chunk
of the tile, and finishes the runs inside it. A scan joins those that cross chunks. The tile's first
and last runs are carried to the next launch, as two records. So the order of every operation
depends on the indices alone, and an update meets a chunk's roundings and 8 more in each launch.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, unrolled
from kernels.intrinsics.groups import barrier, group_id, item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UPDATES, Source
from kernels.primitives.records import Runs, cell_at, position_at

# What an item holds: the run that it is in, its chunk's first run, and the next records.
_OPEN, _FIRST, _NEXT = range(3)
_HELD = _NEXT + WORDS_PER_ITEM
_held_cells, _held_counts = private_array(int64, _HELD), private_array(int64, _HELD)
_held_positions = private_array(int64, WORDS_PER_ITEM)
_last_cells = local_array("last_cells", int64, GROUP_SIZE)
_last_counts = local_array("last_counts", int64, GROUP_SIZE)


class Tiling(NamedTuple):
    team: int  # its items have a column each
    teams: int
    chunk: int
    strips: int


class Carries(NamedTuple):
    """Records that stand for several updates, or for none."""

    exist: int
    cells: Int64s
    counts: Int64s
    states: Bytes  # a row for each


class _Parts(NamedTuple):
    """Parts of runs. A state means nothing while its count is 0."""

    cells: Pointer
    counts: Pointer
    states: Pointer


class _Task(NamedTuple):
    rows: Any
    options: Any
    runs: Runs
    column: int


def _joiner(fold: Fold) -> Callable[..., tuple[int, Value]]:
    combine = fold.combine

    @device_function
    def joined(options: Any, earlier: _Parts, at: int, later: _Parts, other: int) -> Any:
        old, new = earlier.states[at], later.states[other]
        both = where(later.counts[other] != 0, combine(options, old, new), old)
        return earlier.counts[at] + later.counts[other], where(earlier.counts[at] != 0, both, new)

    return joined


def _closer(fold: Fold) -> Callable[..., None]:
    finish = fold.finish

    @device_function
    def close(task: _Task, parts: _Parts, at: int) -> None:
        cell, count = parts.cells[at], parts.counts[at]
        if count and cell < task.runs.cell_count:
            finish(task.rows, task.options, cell, task.column, parts.states[at], count)

    return close


def _chunk_walker(fold: Fold, source: Source, ahead: int) -> Callable[..., None]:
    state, lift, number_several = fold.state, fold.lift, source.number_several
    joined, close = _joiner(fold), _closer(fold)

    @device_function
    def lift_next(step: int, task: _Task, held: _Parts, positions: Pointer) -> None:
        rows, number = task.rows, held.counts[_NEXT + step]
        row = rows.updates + max(number, 0) * rows.update_bytes
        held.states[_NEXT + step] = lift(rows, task.options, row, positions[step], task.column)
        held.counts[_NEXT + step] = number >= 0

    @device_function
    def take_next(step: int, task: _Task, held: _Parts, left: int) -> None:
        cells, counts, states = held
        if cells[_NEXT + step] != cells[_OPEN]:
            if cells[_FIRST] < 0:
                cells[_FIRST], counts[_FIRST] = cells[_OPEN], counts[_OPEN]
                states[_FIRST] = states[_OPEN]
            else:
                close(task, held, _OPEN)
            cells[_OPEN], counts[_OPEN] = cells[_NEXT + step], 0
        if step < left:
            counts[_OPEN], states[_OPEN] = joined(task.options, held, _OPEN, held, _NEXT + step)

    lift_each, take_each = (unrolled(ahead, own) for own in (lift_next, take_next))

    @device_function
    def walk(task: _Task, given: Carries, held: _Parts, begin: int, end: int) -> None:
        """Each step of the chain from record to row is asked for several records at a time."""
        positions = _held_positions()
        for first in range(begin, end, ahead):
            for step in range(WORDS_PER_ITEM):
                at = min(first + min(step, ahead - 1), end - 1)
                held.cells[_NEXT + step] = cell_at(task.runs, at)
                positions[step] = position_at(task.runs, at)
            if given.exist:
                column = pointer_to(state, given.states) + task.column
                for step in range(ahead):
                    held.counts[_NEXT + step] = given.counts[positions[step]]
                    held.states[_NEXT + step] = column[positions[step] * task.rows.width]
            else:
                number_several(task.rows, positions, held.counts + _NEXT)
                lift_each((task, held, positions))
            take_each((task, held, end - first))

    return walk


def fold_runs(
    fold: Fold, source: Source = UPDATES, ahead: int = WORDS_PER_ITEM
) -> Callable[..., None]:
    """An item reads `ahead` records at a time."""
    state, options_type, rows_type, for_column = (
        fold.state,
        fold.options,
        source.rows,
        source.for_column,
    )
    held_states, last_states = private_array(state, _HELD), local_array("states", state, GROUP_SIZE)
    joined, close, walk = _joiner(fold), _closer(fold), _chunk_walker(fold, source, ahead)

    @device_function
    def scan(options: Any, tiling: Tiling, held: _Parts, lasts: _Parts) -> None:
        """Each team's last run takes in the teams before. Barriers part the writes and reads."""
        item, gap = item_id(), tiling.team
        while True:
            lasts.cells[item], lasts.counts[item] = held.cells[_OPEN], held.counts[_OPEN]
            lasts.states[item] = held.states[_OPEN]
            barrier()
            if gap >= tiling.team * tiling.teams:
                return
            if item >= gap and lasts.cells[item - gap] == held.cells[_OPEN]:
                count, total = joined(options, lasts, item - gap, held, _OPEN)
                held.counts[_OPEN], held.states[_OPEN] = count, total
            barrier()
            gap *= 2

    @device_function
    def carry(task: _Task, left: Carries, place: int, held: _Parts, at: int, count: int) -> None:
        pointer_to(state, left.states)[place * task.rows.width + task.column] = held.states[at]
        if task.column == 0:
            left.cells[place], left.counts[place] = held.cells[at], count

    def kernel(
        rows: Annotated[Any, rows_type],
        options: Annotated[Any, options_type],
        runs: Runs,
        tiling: Tiling,
        given: Carries,
        left: Carries,
        work: Work,
    ) -> None:
        """Unit: groups. A chunk starts within the run before it, so each run ends in one chunk."""
        tile, strip = divide(work.begin + group_id(), tiling.strips)
        team, member = divide(item_id(), tiling.team)
        column, first = strip * tiling.team + member, tile * tiling.teams * tiling.chunk
        has_work = team < tiling.teams and column < rows.width
        task = _Task(for_column(rows, column), options, runs, column)
        begin = min(first + team * tiling.chunk, runs.size)

        held = _Parts(_held_cells(), _held_counts(), held_states())
        held.cells[_OPEN], held.cells[_FIRST] = cell_at(runs, max(begin - 1, first)), -1
        held.counts[_OPEN], held.states[_OPEN] = 0, convert(0, state)
        walk(task, given, held, begin, min(begin + tiling.chunk, runs.size) if has_work else 0)
        lasts = _Parts(_last_cells(), _last_counts(), last_states())
        scan(options, tiling, held, lasts)

        if held.cells[_FIRST] >= 0:
            if team:
                count, total = joined(options, lasts, item_id() - tiling.team, held, _FIRST)
                held.counts[_FIRST], held.states[_FIRST] = count, total
            if left.exist and held.cells[_FIRST] == cell_at(runs, first):
                carry(task, left, 2 * tile, held, _FIRST, held.counts[_FIRST])
            else:
                close(task, held, _FIRST)
        if has_work and team == tiling.teams - 1:
            if not left.exist:
                close(task, held, _OPEN)
                return
            if held.cells[_OPEN] == cell_at(runs, first):
                carry(task, left, 2 * tile, held, _OPEN, 0)
            carry(task, left, 2 * tile + 1, held, _OPEN, held.counts[_OPEN])

    return kernel
