"""Folding sorted runs, in shares of equal length however long the runs are.

A group owns a tile of the records and a strip of the columns. Each team of its items walks a chunk
of the tile, and finishes the runs inside it. A scan joins those that cross chunks. The tile's first
and last runs are carried to the next launch, as two records, and the last launch gives each run to
one group. So the order of every operation depends on the indices alone.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work
from kernels.intrinsics.groups import barrier, group_id, item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import local_array, pointer_to
from kernels.intrinsics.types import Pointer, Value, device_function
from kernels.ops.scatter.chunks import (
    Carries,
    Parts,
    TileTask,
    cell_of,
    chunk_walker,
    closer,
    joiner,
    tile_entries,
    tile_lister,
)
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UPDATES, UpdateSource
from kernels.primitives.records import Runs, cell_at, end_of_run, first_where

_first_counts = local_array("first_counts", int64, GROUP_SIZE)
_last_cells = local_array("last_cells", int64, GROUP_SIZE)


class FoldTiling(NamedTuple):
    team: int  # its items have a column each
    teams: int
    chunk: int
    strips: int


@device_function
def _whole_runs(runs: Runs, tiling: FoldTiling, number: int) -> tuple[int, int]:
    """The first record and the size of a tile that carries nothing on.

    Two stand in for each plain tile, and share the runs that start there: one has the last,
    however long, and one the others.
    """
    low = (number >> 1) * tiling.teams * tiling.chunk
    high = min(low + tiling.teams * tiling.chunk, runs.size)
    first = end_of_run(runs, low - 1, high) if low else 0
    last = first_where(runs, first, high, cell_at(runs, high - 1), True)
    if number & 1 and last < high:
        return last, end_of_run(runs, high - 1, runs.size) - last
    return first, (last - first) * (1 - (number & 1))


def fold_runs(
    fold: Fold, source: UpdateSource = UPDATES, ahead: int = WORDS_PER_ITEM
) -> Callable[..., None]:
    """An item reads `ahead` records at a time."""
    state, options_type = fold.state, fold.options
    rows_type, for_column = source.rows, source.for_column
    first_states = local_array("first_states", state, GROUP_SIZE)
    joined, close, list_tile = joiner(fold), closer(fold), tile_lister(source)
    walk_updates, walk_carried = chunk_walker(fold, ahead, False), chunk_walker(fold, 2, True)

    @device_function
    def scan(
        options: Any, tiling: FoldTiling, cells: Pointer, lasts: Parts, count: int, total: Value
    ) -> None:
        """Each team's last run takes in the teams before. Barriers part the writes and reads."""
        item, gap = item_id(), tiling.team
        while True:
            lasts.counts[item], lasts.states[item] = count, total
            barrier()
            if gap >= tiling.team * tiling.teams:
                return
            if item >= gap and cells[item - gap] == cells[item]:
                earlier = item - gap
                count, total = joined(
                    options, lasts.counts[earlier], lasts.states[earlier], count, total
                )
            barrier()
            gap *= 2

    @device_function
    def carry(
        task: TileTask, carries_out: Carries, place: int, cell: int, count: int, total: Value
    ) -> None:
        pointer_to(state, carries_out.states)[place * task.rows.width + task.column] = total
        if task.column == 0:
            carries_out.cells[place], carries_out.counts[place] = cell, count

    def kernel(
        rows: Annotated[Any, rows_type],
        options: Annotated[Any, options_type],
        runs: Runs,
        tiling: FoldTiling,
        carries_in: Carries,
        carries_out: Carries,
        work: Work,
    ) -> None:
        """Unit: groups. A chunk starts within the run before it, so each run ends in one chunk.

        The first barrier ends the listing of the tile, and the second frees its memory.
        """
        item = item_id()
        tile, strip = divide(work.begin + group_id(), tiling.strips)
        team, member = divide(item, tiling.team)
        chunk, column = tiling.chunk, strip * tiling.team + member
        first = tile * tiling.teams * chunk
        size = min(tiling.teams * chunk, runs.size - first)
        if carries_in.exist and not carries_out.exist:
            first, size = _whole_runs(runs, tiling, tile)
            chunk = divide(size + tiling.teams - 1, tiling.teams)[0]
        if not size:
            return
        task = TileTask(
            for_column(rows, column), options, runs, carries_in, column, first, tile_entries()
        )
        list_tile(task, 0 if carries_in.exist else size)
        barrier()

        has_work = team < tiling.teams and column < rows.width
        begin = min(team * chunk, size)
        end, firsts = min(begin + chunk, size), Parts(_first_counts(), first_states())
        cells = _last_cells()
        cells[item] = cell_of(task, end - 1)
        if carries_in.exist:
            count, total, has_first = walk_carried(task, firsts, begin, end * has_work)
        else:
            count, total, has_first = walk_updates(task, firsts, begin, end * has_work)
        barrier()
        lasts = Parts(task.entries, pointer_to(state, task.entries + GROUP_SIZE))
        scan(options, tiling, cells, lasts, count, total)

        first_cell = cell_of(task, 0)
        if has_first:
            cell, count, total = first_cell, firsts.counts[item], firsts.states[item]
            if item >= tiling.team:
                earlier = item - tiling.team
                cell = cells[earlier]
                count, total = joined(
                    options, lasts.counts[earlier], lasts.states[earlier], count, total
                )
            if carries_out.exist and cell == first_cell:
                carry(task, carries_out, 2 * tile, cell, count, total)
            else:
                close(task, cell, count, total)
        if has_work and item >= (tiling.teams - 1) * tiling.team:
            cell, count, total = cells[item], lasts.counts[item], lasts.states[item]
            if not carries_out.exist:
                close(task, cell, count, total)
                return
            if cell == first_cell:
                carry(task, carries_out, 2 * tile, cell, 0, total)
            carry(task, carries_out, 2 * tile + 1, cell, count, total)

    return kernel
