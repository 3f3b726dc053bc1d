"""Positions in the order of their cells: what scatter's sort makes, and a Segments keeps."""

from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._indices.locator import Locator, listed_cells
from dpops._primitives.sort import sort


class Runs(NamedTuple):
    """As the kernels have it. A record is `cell << position_bits | position`."""

    records: View
    size: int
    position_bits: int  # 0 where the positions were in order, and the records are just cells
    cell_count: int  # also the cell of dropped positions


def empty_runs(plan: Builder, positions: int, cells: int, *, result: bool = False) -> Runs:
    position_bits = (positions - 1).bit_length()
    if position_bits + cells.bit_length() > 63:
        raise ValueError(
            f"{positions:,} updates into {cells:,} places are too many for one call: "
            f"keep their product under 2**61"
        )
    return Runs(plan.empty((positions,), INT64, result=result), positions, position_bits, cells)


def write_records(plan: Builder, runs: Runs, locator: Locator, drops: bool) -> None:
    """This checks the indices. A bad one spoils a result that is thrown away, so it gets cell 0."""
    launch(
        plan,
        "make_records",
        runs.size,
        records=runs.records,
        position_bits=runs.position_bits,
        dropped_cell=runs.cell_count if drops else 0,
        locator=locator,
    )


def sort_runs(plan: Builder, runs: Runs, drops: bool, cells: View | None = None) -> Runs:
    """With `cells`, which are checked and not all equal, the records are yet to be written."""
    if cells and plan.on_gpu:
        write_records(plan, runs, listed_cells(cells, runs.cell_count), drops)
        cells = None
    bits, result = (runs.cell_count - (not drops)).bit_length(), plan.is_result(runs.records)
    records = sort(plan, runs.records, runs.position_bits, bits, result=result, keys=cells)
    return runs._replace(records=records)
