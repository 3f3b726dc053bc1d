"""Positions in the order of their cells: what scatter's sort makes, and a Segments keeps."""

from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._indices.locator import Locator, listed_cells
from dpops._primitives.sort import sort_records


class Runs(NamedTuple):
    """The kernels' `Runs`. A record is `cell << position_bits | position`."""

    records: View
    size: int
    position_bits: int  # This is 0 if the positions were in order, and records are just cells.
    cell_count: int  # This is also the cell of dropped positions.


def empty_runs(builder: Builder, positions: int, cells: int, *, result: bool = False) -> Runs:
    position_bits = (positions - 1).bit_length()
    if position_bits + cells.bit_length() > 63:
        raise ValueError(
            f"{positions:,} updates into {cells:,} places are too many for one call: "
            f"keep their product under 2**61"
        )
    records = builder.empty((positions,), INT64, result=result)
    return Runs(records=records, size=positions, position_bits=position_bits, cell_count=cells)


def write_records(builder: Builder, runs: Runs, locator: Locator, drops: bool) -> None:
    """This also checks the indices. A bad one gets cell 0, as the result is then thrown away."""
    launch(
        builder,
        "make_records",
        runs.size,
        records=runs.records,
        position_bits=runs.position_bits,
        dropped_cell=runs.cell_count if drops else 0,
        locator=locator,
    )


def sort_runs(builder: Builder, runs: Runs, cells: Locator | View, drops: bool) -> Runs:
    """Write the records and sort them. A view of cells must be checked, and not all equal."""
    highest_cell, result = runs.cell_count - (not drops), builder.is_result(runs.records)
    bits = range(runs.position_bits, runs.position_bits + highest_cell.bit_length())
    bare_cells = None
    if not isinstance(cells, View):
        write_records(builder, runs, cells, drops)
    elif builder.on_gpu:
        write_records(builder, runs, listed_cells(cells, runs.cell_count), drops)
    else:
        bare_cells = cells
    records = sort_records(builder, runs.records, bits, result=result, cells=bare_cells)
    return runs._replace(records=records)
