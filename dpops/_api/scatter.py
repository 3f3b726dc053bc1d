from typing import Any, Literal, overload

from dpops._api.calls import execute, public
from dpops._api.operands import (
    AnyArray,
    Array,
    DeviceArray,
    DTypeLike,
    Mode,
    Operands,
    Reduce,
    Results,
)
from dpops._api.segments import Segments, admit_segments, parts_of
from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.layout import Shape, View
from dpops._indices.segments import segmented
from dpops._indices.shapes import element_indexing, nd_indexing, no_points
from dpops._ops import scatter as scatter_op
from dpops._ops.scatter import Options


def _old_values(builder: Builder, shape: Any) -> tuple[View | Shape, Shape, list[View]]:
    """`x`, its shape, and the operands after it."""
    if shape is None:
        return builder.operands[0], builder.operands[0].shape, builder.operands[1:]
    shape = tuple([checks.non_negative("each length in the shape x", length) for length in shape])
    return shape, shape, builder.operands


def _plan_nd(
    builder: Builder, shape: Any, is_tuple: bool, batch_dims: Any, axis: Any, *options: Any
) -> tuple[View, View | None]:
    x, shape, (*indices, updates) = _old_values(builder, shape)
    if shape and not is_tuple and indices[0].shape == (0,):
        indexing = no_points(shape, indices[0], updates, batch_dims, axis)
    else:
        indexing = nd_indexing(shape, tuple(indices) if is_tuple else indices[0], batch_dims, axis)
    return scatter_op.scatter(builder, x, indexing, updates, Options(*options))


def _plan_segments(
    builder: Builder,
    shape: Any,
    is_in_order: bool,
    drops: bool,
    batch_dims: Any,
    axis: Any,
    *given: Any,
) -> tuple[View, View | None]:
    x, shape, (*views, updates) = _old_values(builder, shape)
    segments, options = segmented(views, is_in_order, drops), Options(*given)
    indexing = segments.indexing(shape, batch_dims, axis, options.mode)
    # The Segments has checked its ids, and made those that it drops negative.
    options = options._replace(mode="drop", wrap_negative=False)
    return scatter_op.scatter(builder, x, indexing, updates, options, segments.runs)


def _plan_elements(
    builder: Builder, shape: Any, axis: Any, *options: Any
) -> tuple[View, View | None]:
    x, shape, (indices, updates) = _old_values(builder, shape)
    return scatter_op.scatter(
        builder, x, element_indexing(shape, indices, axis), updates, Options(*options)
    )


@overload
def scatter(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    batch_dims: int = ...,
    axis: int | None = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Array: ...


@overload
def scatter(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    batch_dims: int = ...,
    axis: int | None = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: Literal[True],
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> tuple[Array, Array]: ...


@overload
def scatter(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    batch_dims: int = ...,
    axis: int | None = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: bool,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Results: ...


@public
def scatter(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = "set",
    batch_dims: int = 0,
    axis: int | None = None,
    include_self: bool | None = None,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    deterministic: bool = True,
    return_arg: bool = False,
    dtype: DTypeLike | None = None,
    out: DeviceArray | None = None,
) -> Results:
    """Write or reduce `updates` into a copy of `x`, at the given coordinates.

    Parameters
    ----------
    x : dpnp.ndarray or tuple of int
        The old values. With a shape, the result is 0 wherever no update lands.
    indices : array_like, tuple of array_like, or Segments
        As in `gather_nd`.
    updates : array_like
        Broadcast to the shape that `gather_nd` would return. They must cast to the result's dtype
        under "same_kind". Wider ones are reduced in the promoted type, and the result is cast once.
    reduce : {"set", "add", "sub", "mul", "min", "max", "fmin", "fmax", "mean", "and", "or", "xor"}
        With "set", the last update in row-major order wins, whole. "min" and "max" propagate
        NaN; "fmin" and "fmax" ignore it. In an integer result, sums and products wrap and a mean
        is the exact floor. Sums of float32 and float16 do not drift, however many updates meet.
        The last three are bitwise.
    batch_dims, axis, wrap_negative
        As in `gather_nd`.
    include_self : bool, optional
        If false, an element that receives an update ignores its old value. The default is true
        for an array and false for a shape.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        What happens to a coordinate that is out of range; the last two skip the update.
        -1 is in range unless ``wrap_negative=False``. Only "raise" waits for the device.
    deterministic : bool
        The same call on the same device gives the same bits. False allows any order, which is
        faster for float sums on a GPU. It loses no update, but a long sum may then drift.
    return_arg : bool
        For "set", "min", "max", "fmin" and "fmax": also return which update won.
    dtype : dtype, optional
        Of the result, where `x` is a shape. With an array, it must be that array's. The default is
        that of `out`, or else of the updates. As in NumPy, integers and bools then add and
        multiply in 64 bits, and their mean is a float.
    out : dpnp.ndarray, optional
        Written and returned. ``out=x`` works in place, in time proportional to the updates.

    Returns
    -------
    result : dpnp.ndarray
        With the shape of `x`.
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

    def admit(operands: Operands) -> None:
        if shape is None:
            operands.old_values(x)
        if is_segmented:
            admit_segments(operands, arrays)
        else:
            operands.indices(indices, may_be_tuple=True)
        operands.updates(updates, dtype, reduce=reduce, return_arg=return_arg)

    shape, is_segmented = x if isinstance(x, tuple) else None, isinstance(indices, Segments)
    form: tuple[Any, ...]
    if is_segmented:
        arrays, form = parts_of("scatter", indices)
    else:
        is_tuple = isinstance(indices, tuple)
        arrays, form = indices if is_tuple else (indices,), (is_tuple,)
    values = (x, *arrays, updates) if shape is None else (*arrays, updates)
    # A plain tuple keeps a warm call quick. Its order is that of the fields of `Options`.
    rules = (reduce, include_self, mode, wrap_negative, deterministic, return_arg, dtype)
    planner = _plan_segments if is_segmented else _plan_nd
    options = (shape, *form, batch_dims, axis, *rules)
    results: Results = execute("scatter", planner, values, admit, out, options)
    return results


@overload
def scatter_elements(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    axis: int = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Array: ...


@overload
def scatter_elements(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    axis: int = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: Literal[True],
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> tuple[Array, Array]: ...


@overload
def scatter_elements(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = ...,
    axis: int = ...,
    include_self: bool | None = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    deterministic: bool = ...,
    return_arg: bool,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Results: ...


@public
def scatter_elements(
    x: DeviceArray | tuple[int, ...],
    indices: AnyArray,
    updates: AnyArray,
    *,
    reduce: Reduce = "set",
    axis: int = 0,
    include_self: bool | None = None,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    deterministic: bool = True,
    return_arg: bool = False,
    dtype: DTypeLike | None = None,
    out: DeviceArray | None = None,
) -> Results:
    """Scatter along one axis: for ``axis=1``, ``result[i, indices[i, j]] = updates[i, j]``.

    Parameters
    ----------
    x : dpnp.ndarray or tuple of int
        The old values. With a shape, the result is 0 wherever no update lands.
    indices : array_like
        Integers, with the rank of `x`. On other axes `indices` may be shorter than `x`. Only the
        first entries of `x` are then used.
    updates : array_like
        Broadcast to the shape of `indices`.
    axis : int
        The axis that the indices address.
    reduce, include_self, mode, wrap_negative, deterministic, return_arg, dtype, out
        As in `scatter`.

    Returns
    -------
    result : dpnp.ndarray
        With the shape of `x`.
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

    def admit(operands: Operands) -> None:
        if shape is None:
            operands.old_values(x)
        operands.indices(indices, may_be_tuple=False)
        operands.updates(updates, dtype, reduce=reduce, return_arg=return_arg)

    shape = x if isinstance(x, tuple) else None
    values = (x, indices, updates) if shape is None else (indices, updates)
    options = (
        shape,
        axis,
        reduce,
        include_self,
        mode,
        wrap_negative,
        deterministic,
        return_arg,
        dtype,
    )
    results: Results = execute("scatter_elements", _plan_elements, values, admit, out, options)
    return results
