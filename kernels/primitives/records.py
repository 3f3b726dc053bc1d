"""Records, which bring together the positions of a cell: `cell << position_bits | position`."""

from typing import NamedTuple

from kernels.common.locator import Locator, held_positions, locate, locate_several
from kernels.common.locator_cpu import CHUNK, chunk_cells, locate_chunk
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share, item_share, unrolled
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.types import Int64s, Pointer, device_function
from kernels.primitives.sort import RECORDS_PER_ITEM, Pass, count_held, held_records


class Runs(NamedTuple):
    """A run is all the records of one cell, in the order of their positions.

    The runs of a sort rise by cell, but those of `repeat_runs` need not.
    """

    records: Int64s
    size: int
    position_bits: int  # 0 where the positions were in order, and the records are just cells
    cell_count: int  # dropped positions have this cell, or a later one


@device_function
def cell_at(runs: Runs, at: int) -> int:
    return runs.records[at] >> runs.position_bits


@device_function
def position_at(runs: Runs, at: int) -> int:
    return runs.records[at] & ((1 << runs.position_bits) - 1) if runs.position_bits else at


@device_function
def first_where(runs: Runs, low: int, high: int, cell: int, is_that_cell: bool) -> int:
    """The first record from `low` that has this cell, or that lacks it. Those after it do too."""
    while low < high:
        middle = (low + high) >> 1
        if (cell_at(runs, middle) == cell) == is_that_cell:
            high = middle
        else:
            low = middle + 1
    return low


@device_function
def end_of_run(runs: Runs, at: int, limit: int) -> int:
    """Most runs are short, so the steps double before they halve."""
    cell, step = cell_at(runs, at), 1
    while at + step < limit and cell_at(runs, at + step) == cell:
        at, step = at + step, 2 * step
    return first_where(runs, at + 1, min(at + step, limit), cell, False)


def list_positions(runs: Runs, out: Int64s, work: Work) -> None:
    """Unit: records."""
    begin, end = item_share(work)
    for at in range(begin, end):
        out[at] = position_at(runs, at)


@device_function
def _locate_batch(batch: int, locator: Locator, begin: int, end: int, cells: Pointer) -> None:
    positions = held_positions()
    for step in range(WORDS_PER_ITEM):
        number = batch * WORDS_PER_ITEM + step
        positions[step] = min(begin + number * GROUP_SIZE + item_id(), end - 1)
    locate_several(locator, positions, cells + batch * WORDS_PER_ITEM)


_locate_all = unrolled(RECORDS_PER_ITEM // WORDS_PER_ITEM, _locate_batch)


def make_records_gpu(
    records: Int64s, position_bits: int, dropped_cell: int, step: Pass, locator: Locator, work: Work
) -> None:
    """Unit: positions. With no bits for them, a record is its cell.

    If the sort's first pass has tiles, this counts for it.
    """
    begin, end = group_share(work)
    held, mask = held_records(), (1 << position_bits) - 1
    _locate_all((locator, begin, end, held))
    for number in range(RECORDS_PER_ITEM):
        position = begin + number * GROUP_SIZE + item_id()
        cell = held[number] if held[number] >= 0 else dropped_cell
        held[number] = cell << position_bits | position & mask
        if position < end:
            records[position] = held[number]
    if step.tiles:
        count_held(step, held, begin, end)


def make_records_cpu(
    records: Int64s, position_bits: int, dropped_cell: int, locator: Locator, work: Work
) -> None:
    """As `make_records_gpu`, with no counting."""
    begin, end = group_share(work)
    cells, mask = chunk_cells(), (1 << position_bits) - 1
    for first in range(begin, end, CHUNK):
        count = min(CHUNK, end - first)
        locate_chunk(locator, first, count, cells)
        for at in range(count):
            cell = cells[at] if cells[at] >= 0 else dropped_cell
            records[first + at] = cell << position_bits | (first + at) & mask


def repeat_runs(runs: Runs, known: Runs, inner: int, locator: Locator, work: Work) -> None:
    """Runs with no sort, for positions of shape (outer, known.size, inner). Unit: records.

    The dropped positions of each line get a cell of their own, so that no cell has two runs.
    """
    begin, end = item_share(work)
    for at in range(begin, end):
        line, turn = divide(at, known.size)
        outer, column = divide(line, inner)
        position = (outer * known.size + position_at(known, turn)) * inner + column
        cell = locate(locator, position)
        cell = cell if cell >= 0 else runs.cell_count + line
        runs.records[at] = cell << runs.position_bits | position


def keep_last(runs: Runs, cells: Int64s, work: Work) -> None:
    """Give each run's last position its cell, and every other position -1. Unit: records."""
    begin, end = item_share(work)
    for at in range(begin, end):
        cell = cell_at(runs, at)
        is_last = at + 1 == runs.size or cell_at(runs, at + 1) != cell
        cells[position_at(runs, at)] = cell if is_last and cell < runs.cell_count else -1


def find_last(runs: Runs, lasts: Int64s, work: Work) -> None:
    """Give each position the last position of its run, or -1 if it is dropped. Unit: records."""
    begin, end = item_share(work)
    run_end = begin
    for at in range(begin, end):
        if at == run_end:
            run_end = end_of_run(runs, at, runs.size)
        is_kept = cell_at(runs, at) < runs.cell_count
        lasts[position_at(runs, at)] = position_at(runs, run_end - 1) if is_kept else -1
