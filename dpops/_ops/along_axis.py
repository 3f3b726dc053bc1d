"""take, take_along_axis and put_along_axis, with NumPy's rules for shapes and errors."""

from typing import Any

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64
from dpops._core.layout import Shape, View, contiguous_strides
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import resolved_indices
from dpops._indices.shapes import Indexing, element_indexing, nd_indexing
from dpops._ops.casts import fit_values
from dpops._ops.elementwise import quotients
from dpops._ops.gather import gather
from dpops._ops.output import deliver
from dpops._ops.scatter import scatter_into
from dpops._primitives.copy import flattened


def _is_worth_unravelling(builder: Builder, x: View, indices: View) -> bool:
    """Whether coordinates for these flat indices take less memory than a flat copy of `x`."""
    rank = len(x.merged().shape)
    return rank > 1 and indices.size * rank * INT64.itemsize + builder.tuning.small_bytes < x.nbytes


def _unravelled(builder: Builder, x: View, flat: Indexing, mode: str) -> Indexing:
    """Check flat indices, and return their coordinates in `x`, to be used with mode "wrap"."""
    indices = CheckedIndices(builder, flat, mode, wrap_negative=mode != "clip")
    numbers = resolved_indices(builder, indices.coordinates[0], x.size, indices.rule)
    indices.confirm()
    leading = [quotients(builder, numbers, inner) for inner in contiguous_strides(x.shape)[:-1]]
    return nd_indexing(x.shape, (*leading, numbers), 0, None)


def _take_flat(builder: Builder, x: View, flat: Indexing, mode: str) -> View:
    if _is_worth_unravelling(builder, x, flat.sources[0]):
        x = x.merged()
        return gather(builder, x, _unravelled(builder, x, flat, mode), "wrap", wrap_negative=False)
    return gather(builder, flattened(builder, x), flat, mode, wrap_negative=mode != "clip")


def take(builder: Builder, axis: Any, mode: Any) -> tuple[View]:
    x, indices = builder.operands
    checks.choice("mode", mode, ("raise", "wrap", "clip"))
    is_flat = axis is None or not x.shape
    as_integers = indices._replace(dtype=BYTE) if indices.dtype.kind == "b" else indices
    shape = (x.size,) if is_flat else x.shape
    indexing = nd_indexing(shape, (as_integers,), 0, 0 if axis is None else axis)
    indexing = indexing._replace(sources=(indices,), names=(("indices", indexing.axis),))
    if is_flat:
        return (_take_flat(builder, x, indexing, mode),)
    return (gather(builder, x, indexing, mode, wrap_negative=mode != "clip"),)


def _paired(data_shape: Shape, indices: View, axis: Any) -> Indexing:
    """On every axis but `axis`, the indices and the data broadcast against each other."""
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, got dtype {indices.dtype}")
    if len(indices.shape) != len(data_shape):
        raise ValueError(
            f"indices must have the rank of arr, or 1 with axis=None: got shape {indices.shape}"
        )
    along, shape = checks.axis_number(axis, len(data_shape)), list(indices.shape)
    for number, length in enumerate(data_shape):
        if number != along and length != 1:
            if shape[number] not in (1, length):
                raise IndexError(
                    f"indices of shape {indices.shape} and arr of shape {data_shape} "
                    f"must broadcast but for axis {along}"
                )
            shape[number] = length
    stretched = (*shape[:along], data_shape[along], *shape[along + 1 :])
    indexing = element_indexing(stretched, indices.broadcast_to(tuple(shape)), along)
    walked = [a if data_shape[n] == shape[n] else None for n, a in enumerate(indexing.data_axes)]
    return indexing._replace(sources=(indices,), data_axes=tuple(walked))


def take_along_axis(builder: Builder, axis: Any) -> tuple[View]:
    x, indices = builder.operands
    if axis is None:
        return (_take_flat(builder, x, _paired((x.size,), indices, 0), "raise"),)
    return (gather(builder, x, _paired(x.shape, indices, axis), "raise", wrap_negative=True),)


def put_along_axis(builder: Builder, axis: Any) -> tuple[()]:
    (given, values), out = builder.operands, builder.out
    assert out
    checks.output(out, out.shape, out.dtype)
    x, mode = out, "raise"
    indexing = _paired((out.size,), given, 0) if axis is None else _paired(out.shape, given, axis)
    values = fit_values(builder, values, indexing.gathered_shape, out.dtype, "set")
    if axis is None and _is_worth_unravelling(builder, out, given):
        x = out.merged()
        indexing, mode = _unravelled(builder, x, indexing, mode), "wrap"
    elif axis is None:
        x = flattened(builder, out)
    indices = CheckedIndices(builder, indexing, mode, wrap_negative=True, writes_out=True)
    scatter_into(builder, x, x, indices, values, "set")
    if not builder.is_out(x):
        deliver(builder, x.reshaped(*out.shape))
    return ()
