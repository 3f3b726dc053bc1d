"""Exclusive prefix sums of int64 counts, in place."""

from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS

_TILE: int = CONSTANTS["scan_tile"]


class Starts(NamedTuple):
    """The kernels' `Starts`: a prefix sum in two levels."""

    in_row: View  # For each count, the sum of those before it in its row.
    of_row: View  # For each row, the sum of the rows before it. A single row does not use this.


def scan_rows(
    builder: Builder, counts: View, row_size: int, totals: View, report: View | None = None
) -> None:
    """Scan each row separately. The rows' totals go to `totals`, and also to `report`."""
    size = counts.size
    launch(
        builder,
        "scan_counts",
        ceil_div(size, row_size),
        counts=counts,
        size=size,
        row_size=row_size,
        totals=totals,
        report=report or totals,
    )


def scan(builder: Builder, counts: View, total: View, report: View | None = None) -> Starts:
    """Each group scans one row of the counts, and then one group scans the rows' totals."""
    row_totals = counts
    if counts.size > _TILE:
        row_totals = builder.empty((ceil_div(counts.size, _TILE),), INT64)
        scan_rows(builder, counts, _TILE, row_totals)
    scan_rows(builder, row_totals, row_totals.size, total, report)
    return Starts(in_row=counts, of_row=row_totals)
