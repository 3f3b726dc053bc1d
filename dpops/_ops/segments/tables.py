"""A table that indices pick rows from, in the layout and the dtype that the fused kernels read."""

from typing import Any

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import DType, View
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import Coordinate, Rule, make_locator, picks
from dpops._indices.runs import Runs, write_records
from dpops._ops.gather import picked_rows
from dpops._ops.segments.rows import as_rows, has_rows
from dpops._primitives.copy import flattened, packed


def _located(builder: Builder, given: View, length: int, rule: Rule, *, as_positions: bool) -> View:
    """Each index's row, or its position. A dropped index gets the number of rows or positions."""
    count, cells = given.size, builder.empty((given.size,), INT64)
    span = count if as_positions else length
    coordinate = Coordinate(given, length, 0 if as_positions else 1)
    locator = make_locator(builder, (count,), (int(as_positions),), [coordinate], rule, 0, span)
    runs = Runs(records=cells, size=count, position_bits=0, cell_count=span)
    write_records(builder, runs, locator, drops=True)
    return cells


def readable_table(
    builder: Builder, table: View, indices: CheckedIndices, number: int, dtype: DType
) -> tuple[View, Any]:
    """Rows of this dtype, and the kernels' `Picks` of them, for the index array `number`.

    If the table needs a copy, and has more rows than are picked, only the picked rows are copied.
    """
    given, length = flattened(builder, indices.coordinates[number]), table.shape[0]
    row_picks = picks(given, length, indices.rule)
    if given.size < length and not (has_rows(table) and table.dtype == dtype):
        rows = _located(builder, given, length, indices.rule, as_positions=False)
        kept = _located(builder, given, length, indices.rule, as_positions=True)
        table, row_picks = picked_rows(builder, table, rows), picks(kept, given.size)
    if table.dtype != dtype:
        table = packed(builder, table, dtype)
    return as_rows(builder, table), row_picks
