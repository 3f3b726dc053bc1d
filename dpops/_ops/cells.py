"""Checked indices laid over an array with any strides.

A cell is a place where a contiguous row starts. Cells are evenly spaced from the lowest address,
so a position's cell is one integer however the array is strided.
"""

from math import gcd, prod
from typing import NamedTuple

from dpops._ops.bounds import CheckedIndices
from dpops._ops.locator import Coordinate, Locator, make_locator
from dpops._ops.stream import Stream
from dpops._ops.view import Shape, View, contiguous_from, reach


class Cells(NamedTuple):
    start: View  # cell 0
    count: int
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

    def tile(self, data: View) -> bool:
        """Whether the cells' rows are, in order, the whole of `data`."""
        fills = self.spacing == self.width and self.count * self.width == data.size
        return fills and data.is_contiguous


def address_cells(stream: Stream, indices: CheckedIndices, data: View) -> Cells:
    """For at least one position. Row axes that are not contiguous become axes of the positions."""
    indexing = indices.indexing
    row_axis = len(data.shape) - len(indexing.row)
    run_axis = max(row_axis, contiguous_from(data.shape, data.strides))
    shape = indexing.positions + data.shape[row_axis:run_axis]
    width = prod(data.shape[run_axis:])

    data_axes = (*indexing.data_axes, *range(row_axis, run_axis))
    index_axes = (*indexing.index_axes, *[None] * (run_axis - row_axis))
    strides = [0 if axis is None else data.strides[axis] for axis in data_axes]
    addressed = list(zip(indexing.lengths, data.strides[indexing.axis :], strict=False))
    moves = [pair for pair in (*zip(shape, strides, strict=True), *addressed) if pair[0] > 1]
    spacing = gcd(*(stride for _, stride in moves)) or width
    low, high = reach(moves)
    count = (high - low) // spacing + 1

    coordinates = [
        Coordinate(
            view.at(
                0, shape, tuple(0 if axis is None else view.strides[axis] for axis in index_axes)
            ),
            length,
            stride // spacing,
        )
        for view, (length, stride) in zip(indices.coordinates, addressed, strict=True)
    ]
    cell_strides = tuple(stride // spacing for stride in strides)
    locator = make_locator(
        stream, shape, cell_strides, coordinates, indices.rule, -low // spacing, count
    )
    return Cells(data.at(low), count, spacing, width, shape, prod(shape[: indexing.axis]), locator)
