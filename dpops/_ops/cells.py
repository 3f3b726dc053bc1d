"""Checked indices laid over an array with any strides.

A cell is a place where a contiguous row starts. Cells are evenly spaced from the lowest address,
so a position's cell is one integer however the array is strided.
"""

from functools import lru_cache
from math import gcd, prod
from typing import NamedTuple

from dpops._ops.bounds import CheckedIndices
from dpops._ops.locator import Coordinate, Locator, make_locator
from dpops._ops.stream import Stream
from dpops._ops.view import CACHE_LINE_BYTES, Shape, View, contiguous_from, reach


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

    def are_cached(self, stream: Stream, row_bytes: int) -> bool:
        """Whether the cells that consecutive positions can address fit the cache."""
        limit = stream.tuning.cached_row_bytes
        if row_bytes < CACHE_LINE_BYTES:
            limit = stream.tuning.cached_short_row_bytes
        return self.span // self.batches * row_bytes <= limit

    def tile(self, data: View) -> bool:
        """Whether the cells' rows are, in order, the whole of `data`."""
        fills = self.spacing == self.width and self.span * self.width == data.size
        return fills and data.is_contiguous


class _Layout(NamedTuple):
    lowest: int  # elements from the array's first to cell 0
    span: int
    spacing: int
    width: int
    shape: Shape
    position_strides: Shape  # in cells, as are those of the addressed axes
    addressed_strides: Shape


@lru_cache(maxsize=1024)
def _layout(
    shape: Shape,
    strides: Shape,
    positions: Shape,
    data_axes: tuple[int | None, ...],
    addressed: range,
    row_axis: int,
) -> _Layout:
    """Row axes that are not contiguous become further axes of the positions."""
    run_axis = max(row_axis, contiguous_from(shape, strides))
    positions += shape[row_axis:run_axis]
    walked = (*data_axes, *range(row_axis, run_axis), *addressed)
    lengths = positions + shape[addressed.start : addressed.stop]
    steps = tuple(
        0 if axis is None or n == 1 else strides[axis]
        for axis, n in zip(walked, lengths, strict=True)
    )
    width = prod(shape[run_axis:])
    spacing = gcd(*steps) or width
    low, high = reach(lengths, steps)
    steps = tuple(step // spacing for step in steps)
    span, split = (high - low) // spacing + 1, len(positions)
    return _Layout(low, span, spacing, width, positions, steps[:split], steps[split:])


def address_cells(stream: Stream, indices: CheckedIndices, data: View) -> Cells:
    """For at least one position, in an array that is not empty."""
    indexing = indices.indexing
    addressed = range(indexing.axis, indexing.axis + len(indexing.lengths))
    row_axis = len(data.shape) - len(indexing.row)
    lowest, span, spacing, width, shape, position_strides, addressed_strides = _layout(
        data.shape, data.strides, indexing.positions, indexing.data_axes, addressed, row_axis
    )
    index_axes = indexing.index_axes + (None,) * (len(shape) - len(indexing.positions))
    coordinates = []
    for view, length, stride in zip(
        indices.coordinates, indexing.lengths, addressed_strides, strict=True
    ):
        strides = tuple([0 if axis is None else view.strides[axis] for axis in index_axes])
        coordinates.append(Coordinate(view.at(0, shape, strides), length, stride))
    locator = make_locator(
        stream, shape, position_strides, coordinates, indices.rule, -lowest // spacing, span
    )
    return Cells(
        data.at(lowest), span, spacing, width, shape, prod(shape[: indexing.axis]), locator
    )
