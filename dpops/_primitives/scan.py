"""Exclusive prefix sums of int64 counts, in place."""

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import View, ceil_div
from dpops._core.manifest import CONSTANTS

_TILE: int = CONSTANTS["scan_tile"]


def scan_rows(
    builder: Builder, counts: View, row_size: int, totals: View, report: View | None = None
) -> None:
    """`report` gets the totals too."""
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


def scan(
    builder: Builder, counts: View, total: View, report: View | None = None
) -> tuple[View, View]:
    """The kernels' `Starts`: many counts are scanned by many groups, and their totals by one."""
    row_totals = counts
    if counts.size > _TILE:
        row_totals = builder.empty((ceil_div(counts.size, _TILE),), INT64)
        scan_rows(builder, counts, _TILE, row_totals)
    scan_rows(builder, row_totals, row_totals.size, total, report)
    return counts, row_totals
