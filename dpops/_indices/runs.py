"""Positions in the order of their cells: what scatter's sort makes, and a Segments keeps."""

from functools import partial
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._indices.locator import Locator, listed_cells
from dpops._primitives.sort import Pass, sort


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


def write_records(
    builder: Builder, runs: Runs, locator: Locator, drops: bool, first_pass: Pass | None = None
) -> None:
    """This also checks the indices. A bad one gets cell 0, as the result is then thrown away."""
    launch(
        builder,
        "make_records",
        runs.size,
        records=runs.records,
        position_bits=runs.position_bits,
        dropped_cell=runs.cell_count if drops else 0,
        pass_=first_pass,
        locator=locator,
    )


def sort_runs(builder: Builder, runs: Runs, cells: Locator | View, drops: bool) -> Runs:
    """Write the records and sort them. A view of cells must be checked, and not all equal."""
    highest_cell = runs.cell_count if drops else runs.cell_count - 1
    bits, result = highest_cell.bit_length(), builder.is_result(runs.records)
    sort_all = partial(sort, builder, runs.records, runs.position_bits, bits, result=result)
    if isinstance(cells, View):
        if not builder.on_gpu:
            return runs._replace(records=sort_all(keys=cells))
        cells = listed_cells(cells, runs.cell_count)
    write = partial(write_records, builder, runs, cells, drops)
    if builder.on_gpu and bits:
        return runs._replace(records=sort_all(make=write))
    write()
    return runs._replace(records=sort_all())
