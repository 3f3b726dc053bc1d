"""Checked indices laid over an array with any strides.

A cell is a place where a contiguous row starts. Cells are evenly spaced from the lowest address,
so a position's cell is one integer however the array is strided.
"""

from math import gcd, prod
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.layout import CACHE_LINE_BYTES, Shape, View, contiguous_from, reach
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import Coordinate, Locator, make_locator, reports_bad_indices


class Cells(NamedTuple):
    start: View  # cell 0
    span: int  # the number of cells
    spacing: int  # elements from one cell to the next
    width: int  # elements in a row
    shape: Shape  # of the positions
    batches: int  # consecutive, equal runs of positions that cannot address the same cell
    locator: Locator

    @property
    def positions(self) -> int:
        return prod(self.shape)

    @property
    def cell_bytes(self) -> int:
        return self.spacing * self.start.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return self.width * self.start.dtype.itemsize

    def are_cached(self, plan: Builder, row_bytes: int) -> bool:
        """Whether the cells that consecutive positions can address fit the cache."""
        limit = plan.tuning.cached_row_bytes
        if row_bytes < CACHE_LINE_BYTES:
            limit = plan.tuning.cached_short_row_bytes
        return self.span // self.batches * row_bytes <= limit

    def can_check_first(self, plan: Builder) -> bool:
        """Whether each group can afford to check all the positions before it writes."""
        return self.positions <= plan.tuning.few_positions and reports_bad_indices(self.locator)

    def tile(self, data: View) -> bool:
        """Whether the cells' rows are, in order, the whole of `data`."""
        fills = self.spacing == self.width and self.span * self.width == data.size
        return fills and data.is_contiguous


def address_cells(plan: Builder, indices: CheckedIndices, data: View) -> Cells:
    """For at least one position, in an array that is not empty.

    Row axes that are not contiguous become further axes of the positions.
    """
    indexing, strides = indices.indexing, data.strides
    row_axis = len(strides) - len(indexing.row)
    run_axis = max(row_axis, contiguous_from(data.shape, strides))
    shape, width = indexing.positions + data.shape[row_axis:run_axis], prod(data.shape[run_axis:])
    addressed = range(indexing.axis, indexing.axis + len(indexing.lengths))
    walked = (*indexing.data_axes, *range(row_axis, run_axis), *addressed)
    lengths = shape + indexing.lengths
    steps = [
        0 if axis is None or n == 1 else strides[axis]
        for axis, n in zip(walked, lengths, strict=True)
    ]
    spacing = gcd(*steps) or width
    cell_strides = tuple([step // spacing for step in steps])
    low, high = reach(lengths, cell_strides)

    index_axes = indexing.index_axes + (None,) * (run_axis - row_axis)
    coordinates = []
    for view, length, stride in zip(
        indices.coordinates, indexing.lengths, cell_strides[len(shape) :], strict=True
    ):
        if view.shape != shape or None in index_axes:
            view = view.at(
                0, shape, tuple([0 if n is None else view.strides[n] for n in index_axes])
            )
        coordinates.append(Coordinate(view, length, stride))
    span, batches = high - low + 1, prod(shape[: indexing.axis])
    locator = make_locator(
        plan, shape, cell_strides[: len(shape)], coordinates, indices.rule, -low, span
    )
    return Cells(data.at(low * spacing), span, spacing, width, shape, batches, locator)
