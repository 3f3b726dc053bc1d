"""The order in which a gather or scatter goes through the gathered axes."""

from typing import NamedTuple

from dpops._core.layout import Shape, View, permuted
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import Indexing


class Walk(NamedTuple):
    """The gathered axes in some order, and how each moves through the data and the indices."""

    shape: Shape
    steps: Shape  # through the data, in elements
    walks_data: tuple[bool, ...]
    coordinates: list[View]  # of this shape
    row_rank: int  # the trailing axes that are one contiguous row of the data, at one index


def _data_axes(indexing: Indexing, rank: int) -> tuple[int | None, ...]:
    return (*indexing.data_axes, *range(rank - len(indexing.row), rank))


def memory_order(indexing: Indexing, data: View) -> Shape:
    """The gathered axes as they lie in `data`. Those that only indices walk keep their order."""
    axes = _data_axes(indexing, len(data.shape))
    if data.is_contiguous:
        return tuple(range(len(axes)))
    steps = [abs(step) * (n > 1) for n, step in zip(data.shape, data.strides, strict=True)]
    addressed = max(steps[indexing.axis : indexing.axis + len(indexing.lengths)], default=0)
    keys = [1 << 63]
    for axis in axes:  # one that goes nowhere stays by its neighbour
        keys.append((addressed if axis is None else steps[axis]) or keys[-1])
    return tuple(sorted(range(len(axes)), key=lambda number: -keys[number + 1]))


def walk_over(indices: CheckedIndices, data: View, order: Shape) -> Walk:
    indexing = indices.indexing
    shape = permuted(indexing.gathered_shape, order)
    data_axes = permuted(_data_axes(indexing, len(data.shape)), order)
    index_axes = permuted(indexing.index_axes + (None,) * len(indexing.row), order)

    def strides_along(axes: tuple[int | None, ...], view: View) -> Shape:
        pairs = zip(axes, shape, strict=True)
        return tuple([0 if axis is None or n == 1 else view.strides[axis] for axis, n in pairs])

    steps = strides_along(data_axes, data)
    coordinates = [own.at(0, shape, strides_along(index_axes, own)) for own in indices.coordinates]
    axis, width = len(shape) - 1, 1
    while axis >= 0 and (shape[axis] == 1 or steps[axis] == width):
        if any(own.strides[axis] for own in coordinates):
            break
        axis, width = axis - 1, width * shape[axis]
    walks_data = tuple([own is not None for own in data_axes])
    return Walk(shape, steps, walks_data, coordinates, len(shape) - 1 - axis)
