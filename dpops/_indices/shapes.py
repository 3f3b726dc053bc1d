"""The shape rules of indices: which element of the data each position addresses."""

from typing import Any, NamedTuple

import numpy as np

from dpops._core import checks
from dpops._core.layout import Shape, View

Indices = View | tuple[View, ...]


class Indexing(NamedTuple):
    """How an array of positions addresses the data. Each position selects its trailing axes."""

    sources: tuple[View, ...]  # The arrays of indices, as they were given.
    stacked: bool  # Whether there is one source, with the coordinates along its last axis.
    index_shape: Shape  # Every coordinate broadcasts to this.
    axis: int  # The data axis of the first coordinate.
    lengths: Shape  # The lengths of the data axes that the coordinates address.
    positions: Shape
    data_axes: tuple[int | None, ...]  # The data axis that each axis of `positions` walks, if any.
    index_axes: tuple[int | None, ...]  # The axis of `index_shape` that each walks, if any.
    label_axes: range  # `return_arg` numbers the positions over these axes of `index_shape`.
    row: Shape
    is_tuple: bool = False
    # Each source's name and axis in error messages, if the argument is not called `indices`.
    names: tuple[tuple[str, int], ...] = ()

    @property
    def gathered_shape(self) -> Shape:
        return self.positions + self.row

    def coordinates(self, sources: list[View]) -> list[View]:
        """A view of `index_shape` for each addressed axis. `sources` may be copies of ours."""
        if not self.stacked:
            return [source.broadcast_to(self.index_shape) for source in sources]
        (source,) = sources
        step, strides = source.strides[-1], source.strides[:-1]
        return [source.at(n * step, self.index_shape, strides) for n in range(len(self.lengths))]

    def describe(self, coordinate: int, position: Shape) -> str:
        """How the caller would write this index."""
        if self.is_tuple or self.names:
            shape = self.sources[coordinate].shape
            pairs = zip(position[::-1], shape[::-1], strict=False)
            place = [min(at, length - 1) for at, length in pairs][::-1]
            name = self.names[coordinate][0] if self.names else f"indices[{coordinate}]"
            return f"{name}{place or ''}"
        return f"indices{[*position, coordinate] if self.stacked else list(position)}"


def _check_integers(sources: tuple[View, ...]) -> None:
    for source in sources:
        if source.dtype.kind not in "iu":
            advice = "; for a mask, pass nonzero(mask).T" if source.dtype.kind == "b" else ""
            raise TypeError(f"indices must be integers, got dtype {source.dtype}{advice}")


def _broadcast(shapes: list[Shape]) -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"index arrays must broadcast together, got shapes {shapes}") from None


def broadcasts(shape: Shape, to: Shape) -> bool:
    pairs = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(length in (1, wanted) for length, wanted in pairs)


def nd_indexing(data_shape: Shape, indices: Indices, batch_dims: Any, axis: Any) -> Indexing:
    """The rules of gather_nd and scatter."""
    sources = (indices,) if isinstance(indices, View) else indices
    _check_integers(sources)
    if not isinstance(indices, View):
        index_shape, count = _broadcast([source.shape for source in sources]), len(sources)
    elif indices.shape == (0,) and data_shape:
        raise ValueError(
            "indices of shape (0,) do not say how many coordinates a point has: pass shape (0, k)"
        )
    elif indices.shape:
        index_shape, count = indices.shape[:-1], indices.shape[-1]
    else:
        raise ValueError("indices must have shape (..., k) or be a tuple of k arrays, got shape ()")

    rank, batch = len(data_shape), checks.non_negative("batch_dims", batch_dims)
    if batch > min(rank, len(index_shape)) or index_shape[:batch] != data_shape[:batch]:
        raise ValueError(
            f"batch_dims={batch} needs x and indices to share their first {batch} axes, "
            f"got x of shape {data_shape} and positions of shape {index_shape}"
        )
    first = batch if axis is None else checks.axis_number(axis, rank)
    if first < batch:
        raise ValueError(f"axis must not be below batch_dims={batch}, got {axis}")
    if first + count > rank:
        advice = "; to index one axis, pass (indices,)" if isinstance(indices, View) else ""
        raise ValueError(
            f"indices have {count} coordinates, but x of shape {data_shape} "
            f"has {rank - first} axes from axis {first} on{advice}"
        )
    return Indexing(
        sources=sources,
        stacked=isinstance(indices, View),
        index_shape=index_shape,
        axis=first,
        lengths=data_shape[first : first + count],
        positions=data_shape[:first] + index_shape[batch:],
        data_axes=(*range(first), *[None] * (len(index_shape) - batch)),
        index_axes=(*range(batch), *[None] * (first - batch), *range(batch, len(index_shape))),
        label_axes=range(len(index_shape)),
        row=data_shape[first + count :],
        is_tuple=not isinstance(indices, View),
    )


def row_indexing(**named: tuple[View, int]) -> Indexing:
    """Arrays of indices that broadcast together, each with the number of rows to pick from."""
    sources, lengths = zip(*named.values(), strict=True)
    names = tuple([(name, 0) for name in named])
    return nd_indexing(lengths, sources, batch_dims=0, axis=None)._replace(names=names)


def empty_indexing(
    data_shape: Shape, indices: View, updates: View, batch_dims: Any, axis: Any
) -> Indexing:
    """An empty list has shape (0,), so it gets as many coordinates as suit `updates`."""
    indexing = nd_indexing(data_shape, indices.at(0, (0, 1), (0, 0)), batch_dims, axis)
    while indexing.row and not broadcasts(updates.shape, indexing.gathered_shape):
        points = indices.at(0, (0, len(indexing.lengths) + 1), (0, 0))
        indexing = nd_indexing(data_shape, points, batch_dims, axis)
    return indexing


def element_indexing(data_shape: Shape, indices: View, axis: Any) -> Indexing:
    """The rules of gather_elements and scatter_elements."""
    _check_integers((indices,))
    rank, shape = len(data_shape), indices.shape
    along = checks.axis_number(axis, rank)
    if len(shape) != rank or any(shape[n] > data_shape[n] for n in range(rank) if n != along):
        raise ValueError(
            f"indices must have the rank of x and, but for axis {along}, be no larger: "
            f"got indices of shape {shape} for x of shape {data_shape}"
        )
    return Indexing(
        sources=(indices,),
        stacked=False,
        index_shape=shape,
        axis=along,
        lengths=(data_shape[along],),
        positions=shape,
        data_axes=tuple(None if n == along else n for n in range(rank)),
        index_axes=tuple(range(rank)),
        label_axes=range(along, along + 1),
        row=(),
    )
