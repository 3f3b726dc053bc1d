"""Fold sorted records into the result, in shares of equal length however long the runs are.

- A tile is the consecutive records that one work-group folds.
- A strip is the columns that the group folds. A wide row has several, so a tile has several groups.
- A team is the work-items that share a record. Each has one column of the strip.
- A chunk is the consecutive records of a tile that one team folds.
- A partial is the count and the state of some of a run's records.
- Carries are the partials of a tile's first and last runs, which may continue in other tiles.

A team finishes the runs that lie inside its chunk. That leaves it a leading partial, from before
the first run that starts in the chunk, and a trailing partial, from the last run. A scan over the
teams joins the partials of the runs that cross chunks.

The next launch of the same kernel takes the carries as its records. The last launch moves its
tiles' bounds so that no run is cut, and leaves no carries. There are no atomics, so the order of
the operations never depends on timing.

On a CPU a group is one item, so it has one team, one chunk and one column.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work
from kernels.intrinsics.groups import barrier, group_id, item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.memory import local_array, pointer_to
from kernels.intrinsics.types import Pointer, Value, device_function
from kernels.ops.scatter.chunks import (
    Carries,
    Partials,
    Tile,
    cell_of,
    chunk_walker,
    partial_joiner,
    run_finisher,
    tile_entries,
    tile_lister,
)
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import UPDATES, UpdateSource
from kernels.primitives.records import Runs, cell_at, end_of_run, first_where

_leading_counts = local_array("first_counts", int64, GROUP_SIZE)
_trailing_cells = local_array("last_cells", int64, GROUP_SIZE)


class FoldTiling(NamedTuple):
    team: int  # A team has this many items, and so a strip has this many columns.
    teams: int  # A group has this many teams. Any items that are left over stay idle.
    chunk: int  # A chunk has this many records, and so a tile has `teams * chunk`.
    strips: int  # A row has this many strips.


@device_function
def _uncut_tile(runs: Runs, tiling: FoldTiling, number: int) -> tuple[int, int]:
    """Return the first record and the size of a tile of the last launch, which cuts no run.

    The runs that start in an ordinary tile are shared by two such tiles. The odd one has the last
    of those runs, however far it goes on, and the even one has the others.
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
    """An item has the loads of `ahead` records in flight at a time."""
    state, options_type = fold.state, fold.options
    rows_type, for_column = source.rows, source.for_column
    leading_states = local_array("first_states", state, GROUP_SIZE)
    join, finish_run, list_tile = partial_joiner(fold), run_finisher(fold), tile_lister(source)
    walk_updates = chunk_walker(fold, ahead, are_carried=False)
    walk_carries = chunk_walker(fold, ahead=2, are_carried=True)

    @device_function
    def scan(
        options: Any,
        tiling: FoldTiling,
        cells: Pointer,
        trailing: Partials,
        count: int,
        total: Value,
    ) -> None:
        """A segmented inclusive scan of the teams' trailing partials, whose cells are `cells`.

        In each round, one barrier puts the writes before the reads, and the other puts the reads
        before the next round's writes.
        """
        item, gap = int32(item_id()), int32(tiling.team)
        while True:
            trailing.counts[item], trailing.states[item] = count, total
            barrier()
            if gap >= int32(tiling.team * tiling.teams):
                return
            if item >= gap and cells[int32(item - gap)] == cells[item]:
                earlier = int32(item - gap)
                count, total = join(
                    options, trailing.counts[earlier], trailing.states[earlier], count, total
                )
            barrier()
            gap = int32(2 * gap)

    @device_function
    def carry(
        tile: Tile, carries_out: Carries, number: int, cell: int, count: int, total: Value
    ) -> None:
        pointer_to(state, carries_out.states)[number * tile.rows.width + tile.column] = total
        if tile.column == 0:
            carries_out.cells[number], carries_out.counts[number] = cell, count

    def kernel(
        rows: Annotated[Any, rows_type],
        options: Annotated[Any, options_type],
        runs: Runs,
        tiling: FoldTiling,
        carries_in: Carries,
        carries_out: Carries,
        work: Work,
    ) -> None:
        """Unit: groups. A group owns one strip of one tile, and an item one column of one chunk.

        The first barrier lets every team read the tile's list. The second ends those reads, so that
        the scan can reuse the list's memory.
        """
        # Find the group's tile, and the item's team and column.
        item = int32(item_id())
        tile_number, strip = divide(work.begin + group_id(), tiling.strips)
        team, member = divide_small(item, tiling.team, reciprocal(tiling.team))
        chunk, column = tiling.chunk, strip * tiling.team + member
        first = tile_number * tiling.teams * chunk
        size = min(tiling.teams * chunk, runs.size - first)
        if carries_in.exist and not carries_out.exist:  # This is the last of several launches.
            first, size = _uncut_tile(runs, tiling, tile_number)
            chunk = divide(size + tiling.teams - 1, tiling.teams)[0]
        if not size:
            return

        # List the tile's records in local memory. Carries need no list.
        column_rows = for_column(rows, column)
        tile = Tile(column_rows, options, runs, carries_in, column, first, tile_entries())
        list_tile(tile, 0 if carries_in.exist else size)
        barrier()

        # Walk the chunk. A chunk past the end is empty and takes the tile's last cell, so the scan
        # passes the last run on to the last team.
        has_work = int32(team) < int32(tiling.teams) and column < rows.width
        begin = min(int32(team * chunk), int32(size))
        end, leading = (
            min(int32(begin + chunk), int32(size)),
            Partials(_leading_counts(), leading_states()),
        )
        cells = _trailing_cells()
        cells[item] = cell_of(tile, end - 1)
        if carries_in.exist:
            count, total, has_start = walk_carries(tile, leading, begin, end * has_work)
        else:
            count, total, has_start = walk_updates(tile, leading, begin, end * has_work)
        barrier()

        # Join each trailing partial with those of the same run in earlier chunks.
        trailing = Partials(tile.entries, pointer_to(state, tile.entries + GROUP_SIZE))
        scan(options, tiling, cells, trailing, count, total)

        # If a run starts in this chunk, the run before it ends here. Its parts are the previous
        # team's scanned partial and this team's leading one. The tile's first run is carried.
        first_cell = cell_of(tile, 0)
        if has_start:
            cell, count, total = first_cell, leading.counts[item], leading.states[item]
            if item >= int32(tiling.team):
                earlier = int32(item - tiling.team)
                cell = cells[earlier]
                count, total = join(
                    options, trailing.counts[earlier], trailing.states[earlier], count, total
                )
            if carries_out.exist and cell == first_cell:
                carry(tile, carries_out, 2 * tile_number, cell, count, total)
            else:
                finish_run(tile, cell, count, total)

        # The last team has the tile's last run. If that is also the first run, the first carry is
        # left empty.
        if has_work and item >= int32((tiling.teams - 1) * tiling.team):
            cell, count, total = cells[item], trailing.counts[item], trailing.states[item]
            if not carries_out.exist:
                finish_run(tile, cell, count, total)
                return
            if cell == first_cell:
                carry(tile, carries_out, 2 * tile_number, cell, 0, total)
            carry(tile, carries_out, 2 * tile_number + 1, cell, count, total)

    return kernel
