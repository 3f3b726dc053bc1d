"""Sort records, `cell << position_bits | position`, which bring a cell's positions together."""

from typing import NamedTuple

from numba.core.types import int64

from kernels.common.lean_locator import is_lean, locate_several, private_cells, private_positions
from kernels.common.locator import Locator, locate
from kernels.common.locator_cpu import CHUNK, chunk_cells, locate_chunk
from kernels.common.places import is_in_tile, item_place
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share, item_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.types import Int64s, device_function
from kernels.intrinsics.vectors import convert


class Runs(NamedTuple):
    """A run is all the records of one cell, in the order of their positions.

    A sort leaves the runs in order of their cells, but `repeat_runs` need not.
    """

    records: Int64s
    size: int
    position_bits: int  # This is 0 if the positions were in order, and records are just cells.
    cell_count: int  # Dropped positions have this cell, or a later one.


@device_function
def cell_at(runs: Runs, at: int) -> int:
    return runs.records[at] >> runs.position_bits


@device_function
def position_at(runs: Runs, at: int) -> int:
    return runs.records[at] & ((1 << runs.position_bits) - 1) if runs.position_bits else at


@device_function
def first_where(runs: Runs, low: int, high: int, cell: int, should_match: bool) -> int:
    """Binary search for the record from which `(cell_at(...) == cell) == should_match` holds."""
    while low < high:
        middle = (low + high) >> 1
        if (cell_at(runs, middle) == cell) == should_match:
            high = middle
        else:
            low = middle + 1
    return low


@device_function
def end_of_run(runs: Runs, at: int, limit: int) -> int:
    """Most runs are short, so this is a galloping search."""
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
def _record(cell: int, position: int, position_bits: int, dropped_cell: int) -> int:
    cell = cell if cell >= 0 else dropped_cell
    return cell << position_bits | position & (1 << position_bits) - 1


def make_records_gpu(
    records: Int64s, position_bits: int, dropped_cell: int, locator: Locator, work: Work
) -> None:
    """Write each position's record. Unit: positions."""
    begin, end = group_share(work)
    positions, cells = private_positions(), private_cells()
    if not is_lean(locator):
        for position in range(begin + item_id(), end, GROUP_SIZE):
            cell = locate(locator, position)
            records[position] = _record(cell, position, position_bits, dropped_cell)
        return
    for step in range(WORDS_PER_ITEM):
        positions[step] = begin + item_place(step, end - begin)
    locate_several(locator, positions, cells)
    for step in range(WORDS_PER_ITEM):
        cell, position = convert(cells[step], int64), convert(positions[step], int64)
        if is_in_tile(step, end - begin):
            records[position] = _record(cell, position, position_bits, dropped_cell)


def make_records_cpu(
    records: Int64s, position_bits: int, dropped_cell: int, locator: Locator, work: Work
) -> None:
    """As `make_records_gpu`."""
    begin, end = group_share(work)
    cells = chunk_cells()
    for first in range(begin, end, CHUNK):
        count = min(CHUNK, end - first)
        locate_chunk(locator, first, count, cells)
        for at in range(count):
            records[first + at] = _record(cells[at], first + at, position_bits, dropped_cell)


def repeat_runs(runs: Runs, known: Runs, inner: int, locator: Locator, work: Work) -> None:
    """Build runs for positions of shape (outer, known.size, inner) with no sort. Unit: records.

    `known` gives the order along the middle axis. The dropped positions of each line along that
    axis get a separate cell, so that no cell has two runs.
    """
    begin, end = item_share(work)
    for at in range(begin, end):
        line, rank = divide(at, known.size)
        outer, column = divide(line, inner)
        position = (outer * known.size + position_at(known, rank)) * inner + column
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
