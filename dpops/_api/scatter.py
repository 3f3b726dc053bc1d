from typing import Any

import numpy as np

from dpops._api.errors import public
from dpops._api.operands import (
    AnyArray,
    DeviceArray,
    Operand,
    Operands,
    uploaded,
    uploaded_indices,
    wrap_with,
)
from dpops._ops import checks
from dpops._ops import scatter as scatter_op
from dpops._ops.indexing import element_indexing, nd_indexing
from dpops._ops.stream import Stream
from dpops._ops.view import Shape, View


def _data_or_shape(operands: Operands, x: Any) -> tuple[View | Shape, Shape]:
    if isinstance(x, tuple):
        shape = tuple(checks.non_negative("each length in the shape x", length) for length in x)
        return shape, shape
    data = operands.data("x", x)
    return data, data.shape


def _upload_updates(
    stream: Stream, given: Any, updates: Operand, like: Any, out: View | None
) -> View:
    """Host updates are cast here, so that a device without fp64 never sees a Python float."""
    if isinstance(updates, View):
        return updates
    is_weak = not isinstance(given, np.ndarray | np.generic)
    if isinstance(like, View):
        dtype = like.dtype
    elif is_weak and out is not None:
        dtype = out.dtype
    elif "fp64" in stream.device.lacks:
        dtype = np.dtype({"d": "f", "D": "F"}.get(updates.dtype.char, updates.dtype))
    else:
        dtype = updates.dtype
    if is_weak:
        return stream.upload(checks.weakly_cast("updates", updates, dtype))
    checks.castable("updates", updates.dtype, dtype)
    return stream.upload(updates.astype(dtype, copy=False))


@public
def scatter(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: str = "set",
    batch_dims: int = 0,
    axis: int | None = None,
    include_self: bool = True,
    mode: str = "raise",
    wrap_negative: bool = True,
    deterministic: bool = True,
    return_arg: bool = False,
    out: DeviceArray | None = None,
) -> Any:
    """Write or reduce `updates` into a copy of `x`, at the given coordinates.

    Parameters
    ----------
    x : dpnp.ndarray or tuple of int
        The old values. A shape stands for zeros of the updates' dtype.
    indices : array_like or tuple of array_like
        As in `gather_nd`.
    updates : array_like
        Broadcast to the shape that `gather_nd` would return, and cast to the dtype of `x`
        under "same_kind".
    reduce : {"set", "add", "sub", "mul", "min", "max", "fmin", "fmax", "mean"}
        With "set", the last update in row-major order wins, whole. "min" and "max" propagate
        NaN; "fmin" and "fmax" ignore it. Integers wrap, and their mean floors. float16
        accumulates in float32.
    batch_dims, axis, wrap_negative
        As in `gather_nd`.
    include_self : bool
        If false, an element that receives an update ignores its old value.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        What happens to a coordinate that is out of range; the last two skip the update.
        Only "raise" waits for the device.
    deterministic : bool
        The same call on the same device gives the same bits. False allows any order, which is
        faster for float sums on a GPU, and still loses no update.
    return_arg : bool
        For "set", "min", "max", "fmin" and "fmax": also return which update won.
    out : dpnp.ndarray, optional
        Written and returned. ``out=x`` works in place, in time proportional to the updates.

    Returns
    -------
    result : dpnp.ndarray
        With the shape and dtype of `x`.
    arg : dpnp.ndarray
        With `return_arg`: int64, the winner's flat position in ``S``, or the number of positions
        where no update won. Ties go to the old value, then to the earliest update.

    Raises
    ------
    IndexError
        With ``mode="raise"``, naming the first index that is out of range. Nothing is written.

    Examples
    --------
    >>> ids, values = dpnp.asarray([2, 1, 2, 2]), dpnp.asarray([5, 6, 7, 8])
    >>> print(dpops.scatter((3,), (ids,), values))
    [0 6 8]
    >>> totals = dpnp.asarray([100, 100, 100])
    >>> print(dpops.scatter(totals, (ids,), values, reduce="add", out=totals))
    [100 106 120]
    """
    operands = Operands()
    data, shape = _data_or_shape(operands, x)
    index, new = operands.indices(indices), operands.anywhere("updates", updates)
    target = operands.out(out)
    with operands.stream() as stream:
        results = scatter_op.scatter(
            stream,
            data,
            nd_indexing(shape, uploaded_indices(stream, index), batch_dims, axis),
            _upload_updates(stream, updates, new, data, target),
            reduce=reduce,
            include_self=include_self,
            mode=mode,
            wrap_negative=wrap_negative,
            deterministic=deterministic,
            return_arg=return_arg,
            out=target,
        )
    return wrap_with(*results, out)


@public
def scatter_elements(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: str = "set",
    axis: int = 0,
    include_self: bool = True,
    mode: str = "raise",
    wrap_negative: bool = True,
    deterministic: bool = True,
    return_arg: bool = False,
    out: DeviceArray | None = None,
) -> Any:
    """Scatter along one axis: for ``axis=1``, ``result[i, indices[i, j]] = updates[i, j]``.

    Parameters
    ----------
    x : dpnp.ndarray or tuple of int
        The old values. A shape stands for zeros of the updates' dtype.
    indices : array_like
        Integers, with the rank of `x`. Off `axis`, a smaller size means the leading corner.
    updates : array_like
        Broadcast to the shape of `indices`.
    axis : int
        The axis that the indices address.
    reduce, include_self, mode, wrap_negative, deterministic, return_arg, out
        As in `scatter`.

    Returns
    -------
    result : dpnp.ndarray
        With the shape and dtype of `x`.
    arg : dpnp.ndarray
        With `return_arg`: int64, the winner's position along `axis`, or ``indices.shape[axis]``
        where no update won.

    Examples
    --------
    >>> scores = dpnp.asarray([[3, 9, 4]])
    >>> best, arg = dpops.scatter_elements(
    ...     (1, 3), [[0, 0, 2]], scores, axis=1, reduce="max", return_arg=True
    ... )
    >>> print(best, arg)
    [[9 0 4]] [[1 3 2]]
    """
    operands = Operands()
    data, shape = _data_or_shape(operands, x)
    index, new = operands.index_array("indices", indices), operands.anywhere("updates", updates)
    target = operands.out(out)
    with operands.stream() as stream:
        results = scatter_op.scatter(
            stream,
            data,
            element_indexing(shape, uploaded(stream, index), axis),
            _upload_updates(stream, updates, new, data, target),
            reduce=reduce,
            include_self=include_self,
            mode=mode,
            wrap_negative=wrap_negative,
            deterministic=deterministic,
            return_arg=return_arg,
            out=target,
        )
    return wrap_with(*results, out)
