"""Exclusive prefix sums of int64 counts, in place."""

from dpops._ops.arrays import INT64
from dpops._ops.launch import ceil_div, launch
from dpops._ops.manifest import CONSTANTS
from dpops._ops.stream import Stream
from dpops._ops.view import View

_TILE: int = CONSTANTS["scan_tile"]


def scan_rows(stream: Stream, counts: View, row_size: int, totals: View) -> None:
    size = counts.size
    rows = ceil_div(size, row_size)
    launch(stream, "scan_counts", rows, counts=counts, size=size, row_size=row_size, totals=totals)


def scan(stream: Stream, counts: View, total: View) -> tuple[View, View]:
    """The kernels' `Starts`: many counts are scanned by many groups, and their totals by one."""
    row_totals = counts
    if counts.size > _TILE:
        row_totals = stream.empty((ceil_div(counts.size, _TILE),), INT64)
        scan_rows(stream, counts, _TILE, row_totals)
    scan_rows(stream, row_totals, row_totals.size, total)
    return counts, row_totals
