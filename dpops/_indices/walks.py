"""The order in which a gather or scatter goes through the gathered axes."""

from typing import NamedTuple

from dpops._core.layout import Shape, View, permuted
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import Indexing


class GatheredAxes(NamedTuple):
    """The gathered axes in some order, and how each moves through the data and the indices."""

    shape: Shape
    steps: Shape  # The strides through the data, in elements.
    walks_data: tuple[bool, ...]  # Whether each is an axis of the data, not only of the indices.
    coordinates: list[View]  # The indices, broadcast to `shape`.
    row_rank: int  # This many trailing axes are contiguous in the data, and change no index.


def _data_axes(indexing: Indexing, rank: int) -> tuple[int | None, ...]:
    return (*indexing.data_axes, *range(rank - len(indexing.row), rank))


def memory_order(indexing: Indexing, data: View) -> Shape:
    """Order the gathered axes by `data`'s strides. Those of the indices alone keep their order."""
    axes = _data_axes(indexing, len(data.shape))
    if data.is_contiguous:
        return tuple(range(len(axes)))
    steps = [abs(step) * (n > 1) for n, step in zip(data.shape, data.strides, strict=True)]
    addressed = max(steps[indexing.axis : indexing.axis + len(indexing.lengths)], default=0)
    keys = [1 << 63]
    for axis in axes:  # An axis with no stride stays next to the one before it.
        keys.append((addressed if axis is None else steps[axis]) or keys[-1])
    return tuple(sorted(range(len(axes)), key=lambda number: -keys[number + 1]))


def walk_over(indices: CheckedIndices, data: View, order: Shape) -> GatheredAxes:
    indexing = indices.indexing
    shape = permuted(indexing.gathered_shape, order)
    data_axes = permuted(_data_axes(indexing, len(data.shape)), order)
    index_axes = permuted(indexing.index_axes + (None,) * len(indexing.row), order)

    def strides_along(axes: tuple[int | None, ...], view: View) -> Shape:
        pairs = zip(axes, shape, strict=True)
        return tuple([0 if axis is None or n == 1 else view.strides[axis] for axis, n in pairs])

    steps = strides_along(data_axes, data)
    coordinates = [
        view.at(0, shape, strides_along(index_axes, view)) for view in indices.coordinates
    ]
    axis, width = len(shape) - 1, 1
    while axis >= 0 and (shape[axis] == 1 or steps[axis] == width):
        if any(view.strides[axis] for view in coordinates):
            break
        axis, width = axis - 1, width * shape[axis]
    walks_data = tuple([data_axis is not None for data_axis in data_axes])
    return GatheredAxes(shape, steps, walks_data, coordinates, len(shape) - 1 - axis)
