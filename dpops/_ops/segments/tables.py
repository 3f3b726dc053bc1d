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
    """For each index, its row or else its own position. A dropped one gets their number."""
    count, cells = given.size, builder.empty((given.size,), INT64)
    span, coordinate = (
        count if as_positions else length,
        Coordinate(given, length, 1 - as_positions),
    )
    locator = make_locator(builder, (count,), (int(as_positions),), [coordinate], rule, 0, span)
    write_records(builder, Runs(cells, count, 0, span), locator, drops=True)
    return cells


def readable_table(
    builder: Builder, table: View, indices: CheckedIndices, number: int, dtype: DType
) -> tuple[View, tuple[Any, ...]]:
    """Rows of this dtype, and the kernels' `Picks` of them, for one of the arrays of indices.

    If the table needs a copy, the copy has all its rows or only the picked, whichever are fewer.
    """
    given, length = flattened(builder, indices.coordinates[number]), table.shape[0]
    own_picks = picks(given, length, indices.rule)
    if given.size < length and not (has_rows(table) and table.dtype == dtype):
        rows = _located(builder, given, length, indices.rule, as_positions=False)
        kept = _located(builder, given, length, indices.rule, as_positions=True)
        table, own_picks = picked_rows(builder, table, rows), picks(kept, given.size)
    return as_rows(
        builder, table if table.dtype == dtype else packed(builder, table, dtype)
    ), own_picks
