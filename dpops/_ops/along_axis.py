"""take, take_along_axis and put_along_axis, with NumPy's rules for shapes and errors."""

from typing import Any

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE
from dpops._core.layout import View
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import Indexing, element_indexing, nd_indexing
from dpops._ops.at import fitted
from dpops._ops.gather import gather
from dpops._ops.output import deliver
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.call import scatter_into
from dpops._ops.scatter.job import Options
from dpops._primitives.copy import flattened


def take(plan: Builder, axis: Any, mode: Any) -> tuple[View]:
    x, indices = plan.operands
    checks.choice("mode", mode, ("raise", "wrap", "clip"))
    if axis is None or not x.shape:
        x, axis = flattened(plan, x), axis or 0
    as_integers = indices._replace(dtype=BYTE) if indices.dtype.kind == "b" else indices
    indexing = nd_indexing(x.shape, (as_integers,), 0, axis)
    indexing = indexing._replace(sources=(indices,), names=(("indices", indexing.axis),))
    return (gather(plan, x, indexing, mode, mode != "clip", 0),)


def _paired(x: View, indices: View, axis: Any) -> Indexing:
    """Off the axis, the two broadcast."""
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, got dtype {indices.dtype}")
    if len(indices.shape) != len(x.shape):
        raise ValueError(
            f"indices must have the rank of arr, or 1 with axis=None: got shape {indices.shape}"
        )
    along, shape = checks.axis_number(axis, len(x.shape)), list(indices.shape)
    for at, length in enumerate(x.shape):
        if at != along and length != 1:
            if shape[at] not in (1, length):
                raise IndexError(
                    f"indices of shape {indices.shape} and arr of shape {x.shape} "
                    f"must broadcast but for axis {along}"
                )
            shape[at] = length
    stretched = (*shape[:along], x.shape[along], *shape[along + 1 :])
    indexing = element_indexing(stretched, indices.broadcast_to(tuple(shape)), along)
    walked = [
        own if x.shape[at] == shape[at] else None for at, own in enumerate(indexing.data_axes)
    ]
    return indexing._replace(sources=(indices,), data_axes=tuple(walked))


def take_along_axis(plan: Builder, axis: Any) -> tuple[View]:
    x, indices = plan.operands
    if axis is None:
        x, axis = flattened(plan, x), 0
    return (gather(plan, x, _paired(x, indices, axis), "raise", True, 0),)


def put_along_axis(plan: Builder, axis: Any) -> tuple[()]:
    (given, values), out = plan.operands, plan.out
    assert out
    checks.output(out, out.shape, out.dtype)
    x = flattened(plan, out) if axis is None else out
    indexing = _paired(x, given, axis or 0)
    values = fitted(plan, values, indexing.gathered_shape, x, "set")
    indices = CheckedIndices(plan, indexing, "raise", True, writes_out=True)
    scatter_into(plan, x, x, indices, values, Options(reduction_for("set", x.dtype)))
    if not plan.is_out(x):
        deliver(plan, x.reshaped(*out.shape))
    return ()
