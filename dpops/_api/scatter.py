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
from dpops._api.segments import Segments, add_segments, parts_of
from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.layout import Shape, View
from dpops._indices.segments import segmented
from dpops._indices.shapes import element_indexing, empty_indexing, nd_indexing
from dpops._ops import scatter as scatter_op
from dpops._ops.scatter import Options


def _old_values(builder: Builder, shape: Any) -> tuple[View | Shape, Shape, list[View]]:
    """Return `x`, its shape and the other operands. If `x` is a shape, it is not an operand."""
    if shape is None:
        return builder.operands[0], builder.operands[0].shape, builder.operands[1:]
    shape = tuple([checks.non_negative("each length in the shape x", length) for length in shape])
    return shape, shape, builder.operands


def _plan_nd(
    builder: Builder, shape: Any, is_tuple: bool, batch_dims: Any, axis: Any, *options: Any
) -> tuple[View, View | None]:
    x, shape, (*indices, updates) = _old_values(builder, shape)
    if shape and not is_tuple and indices[0].shape == (0,):
        indexing = empty_indexing(shape, indices[0], updates, batch_dims, axis)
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
    indexing = element_indexing(shape, indices, axis)
    return scatter_op.scatter(builder, x, indexing, updates, Options(*options))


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
        The old values, or the shape of the result. Given a shape, the result is 0 wherever no
        update lands.
    indices : array_like, tuple of array_like, or Segments
        The coordinates to update, in any form that `gather_nd` takes.
    updates : array_like
        The new values, which are broadcast to the shape that `gather_nd` would return. They must
        cast to the result's dtype under "same_kind". Updates that are wider than the result are
        reduced in the promoted type, and the result is cast once.
    reduce : {"set", "add", "sub", "mul", "min", "max", "fmin", "fmax", "mean", "and", "or", "xor"}
        How to combine the values that land on one element. With "set", the last update in
        row-major order wins, and its slice is never mixed with another's. "min" and "max" propagate
        NaN, while "fmin" and "fmax" ignore it. In an integer result, sums and products wrap and a
        mean is the exact floor. Sums of float32 and float16 do not drift, however many updates
        land on one element. "and", "or" and "xor" are bitwise.
    batch_dims, axis, wrap_negative
        These work as in `gather_nd`.
    include_self : bool, optional
        If false, an element that receives an update ignores its old value. The default is true
        if `x` is an array, and false if it is a shape.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        What to do with a coordinate that is out of range. Both "drop" and "fill" skip the update.
        An index of -1 is in range unless ``wrap_negative=False``. Only "raise" makes the call wait
        for the device.
    deterministic : bool
        If true, the same call on the same device gives the same bits. If false, the updates may be
        applied in any order, which is faster for float sums on a GPU. No update is lost, but a long
        sum may then drift.
    return_arg : bool
        If true, also return which update won. This needs "set", "min", "max", "fmin" or "fmax".
    dtype : dtype, optional
        The dtype of the result. If `x` is an array, this must be its dtype. If `x` is a shape, the
        default is the dtype of `out`, or else that of the updates. In that last case, as in NumPy,
        integers and bools add and multiply in 64 bits, and their mean is a float.
    out : dpnp.ndarray, optional
        The array to write the result to and return. With ``out=x`` the call works in place, and
        takes time in proportion to the updates.

    Returns
    -------
    result : dpnp.ndarray
        The updated values, which have the shape of `x`.
    arg : dpnp.ndarray
        Each winner's flat position in ``S`` (see `gather_nd`) as int64, returned only with
        `return_arg`. Where no update won, it is the number of positions. Ties go to the old value,
        and then to the earliest update.

    Raises
    ------
    IndexError
        If `mode` is "raise" and an index is out of range. The message names the first such index,
        and nothing is written.

    Examples
    --------
    >>> ids, values = dpnp.asarray([2, 1, 2, 2]), dpnp.asarray([5, 6, 7, 8])
    >>> print(dpops.scatter((3,), (ids,), values))
    [0 6 8]
    >>> totals = dpnp.asarray([100, 100, 100])
    >>> print(dpops.scatter(totals, (ids,), values, reduce="add", out=totals))
    [100 106 120]
    """

    def add_operands(operands: Operands) -> None:
        if shape is None:
            operands.old_values(x)
        if is_segmented:
            add_segments(operands, arrays)
        else:
            operands.indices(indices, may_be_tuple=True)
        operands.updates(updates, dtype, reduce=reduce, return_arg=return_arg)

    shape, is_segmented = x if isinstance(x, tuple) else None, isinstance(indices, Segments)
    form: tuple[Any, ...]  # the options that say how the planner should read `arrays`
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
    results: Results = execute("scatter", planner, values, add_operands, out, options)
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
        The old values, or the shape of the result. Given a shape, the result is 0 wherever no
        update lands.
    indices : array_like
        The indices along `axis`, as integers with the rank of `x`. On other axes `indices` may be
        shorter than `x`. Only the first entries of `x` are then used.
    updates : array_like
        The new values, which are broadcast to the shape of `indices`.
    axis : int
        The axis that the indices address.
    reduce, include_self, mode, wrap_negative, deterministic, return_arg, dtype, out
        These work as in `scatter`.

    Returns
    -------
    result : dpnp.ndarray
        The updated values, which have the shape of `x`.
    arg : dpnp.ndarray
        Each winner's position along `axis` as int64, returned only with `return_arg`. Where no
        update won, it is ``indices.shape[axis]``.

    Examples
    --------
    >>> scores = dpnp.asarray([[3, 9, 4]])
    >>> best, arg = dpops.scatter_elements(
    ...     (1, 3), [[0, 0, 2]], scores, axis=1, reduce="max", return_arg=True
    ... )
    >>> print(best, arg)
    [[9 0 4]] [[1 3 2]]
    """

    def add_operands(operands: Operands) -> None:
        if shape is None:
            operands.old_values(x)
        operands.indices(indices, may_be_tuple=False)
        operands.updates(updates, dtype, reduce=reduce, return_arg=return_arg)

    shape = x if isinstance(x, tuple) else None
    values = (x, indices, updates) if shape is None else (indices, updates)
    rules = (reduce, include_self, mode, wrap_negative, deterministic, return_arg, dtype)
    options = (shape, axis, *rules)
    results: Results = execute(
        "scatter_elements", _plan_elements, values, add_operands, out, options
    )
    return results
