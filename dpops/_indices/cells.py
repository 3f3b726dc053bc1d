"""Checked indices laid over an array with any strides.

A cell is a place where a contiguous row starts. Cells are evenly spaced from the lowest address,
so a position's cell is one integer however the array is strided.
"""

from math import gcd, prod
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.layout import Shape, View, reach, single_stride, wastes_cache_lines
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import Coordinate, Locator, make_locator, reports_bad_indices
from dpops._indices.walks import GatheredAxes
from dpops._primitives.copy import packed_once


class Cells(NamedTuple):
    start: View  # The first element of cell 0.
    span: int  # The number of cells.
    spacing: int  # The elements from one cell to the next.
    width: int  # The elements in a row.
    shape: Shape  # The shape of the positions.
    batches: int  # The positions fall into this many equal, consecutive parts that share no cell.
    batch_cells: int  # If each batch has a range of consecutive cells, this is its length, else 0.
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

    def can_check_first(self, builder: Builder) -> bool:
        """Whether each group can afford to check all the positions before it writes."""
        return self.positions <= builder.tuning.few_positions and reports_bad_indices(self.locator)

    def cover(self, data: View) -> bool:
        """Whether the cells' rows cover all of `data`, with no gap."""
        low, high = reach(data.shape, data.strides)
        return self.spacing == self.width and self.span * self.width == data.size == high - low + 1


def _batches(axes: GatheredAxes, shape: Shape, cell_strides: Shape, span: int) -> tuple[int, int]:
    """The `batches` and `batch_cells` of `Cells`."""
    rank = (*axes.walks_data[: len(shape)], False).index(False)
    batches, stride = prod(shape[:rank]), single_stride(shape[:rank], cell_strides[:rank]) or 0
    return batches, stride if 0 < span - (batches - 1) * stride <= stride else 0


def address_cells(
    builder: Builder, indices: CheckedIndices, data: View, axes: GatheredAxes
) -> Cells:
    """There must be at least one position, and `data` must not be empty."""
    indexing, rank = indices.indexing, len(axes.shape) - axes.row_rank
    shape, width = axes.shape[:rank], prod(axes.shape[rank:])
    addressed = zip(indexing.lengths, data.strides[indexing.axis :], strict=False)
    steps = [*axes.steps[:rank], *[0 if n == 1 else stride for n, stride in addressed]]
    spacing = gcd(*steps) or width
    cell_strides = tuple([step // spacing for step in steps])
    low, high = reach(shape + indexing.lengths, cell_strides)

    coordinates = []
    per_coordinate = zip(axes.coordinates, indexing.lengths, cell_strides[rank:], strict=True)
    for view, length, stride in per_coordinate:
        if axes.row_rank:
            view = view.at(0, shape, view.strides[:rank])
        if prod(shape) * view.dtype.itemsize > builder.tuning.small_bytes and wastes_cache_lines(
            view
        ):
            view = packed_once(builder, view)
        coordinates.append(Coordinate(view, length, stride))
    span = high - low + 1
    locator = make_locator(
        builder, shape, cell_strides[:rank], coordinates, indices.rule, -low, span
    )
    batches = _batches(axes, shape, cell_strides, span)
    return Cells(data.at(low * spacing), span, spacing, width, shape, *batches, locator)
