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
from dpops._core import promotion
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._indices.segments import segmented
from dpops._ops.segments import dot, softmax
from dpops._ops.segments import reduce as reduce_op


def _plan_reduce(
    builder: Builder, is_in_order: bool, drops: bool, *options: Any
) -> tuple[View, View | None]:
    x, *views = builder.operands
    return reduce_op.segment_reduce(builder, x, segmented(views, is_in_order, drops), *options)


def _plan_softmax(builder: Builder, is_in_order: bool, drops: bool, log: bool) -> tuple[View]:
    x, *views = builder.operands
    return softmax.segment_softmax(builder, x, segmented(views, is_in_order, drops), log)


def _plan_gather(
    builder: Builder, is_in_order: bool, drops: bool, *options: Any
) -> tuple[View, View | None]:
    x, ids, offsets, records, indices, *rest = builder.operands
    segments = segmented([ids, offsets, records], is_in_order, drops)
    weights = rest[0] if rest else None
    return reduce_op.gather_reduce(builder, x, indices, weights, segments, *options)


@overload
def segment_reduce(
    x: DeviceArray,
    segments: Segments,
    *,
    reduce: Reduce | Literal["logsumexp"] = ...,
    fill_value: complex = ...,
    return_arg: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Array: ...


@overload
def segment_reduce(
    x: DeviceArray,
    segments: Segments,
    *,
    reduce: Reduce | Literal["logsumexp"] = ...,
    fill_value: complex = ...,
    return_arg: Literal[True],
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> tuple[Array, Array]: ...


@overload
def segment_reduce(
    x: DeviceArray,
    segments: Segments,
    *,
    reduce: Reduce | Literal["logsumexp"] = ...,
    fill_value: complex = ...,
    return_arg: bool,
    dtype: DTypeLike | None = ...,
    out: DeviceArray | None = ...,
) -> Results: ...


@public
def segment_reduce(
    x: DeviceArray,
    segments: Segments,
    *,
    reduce: Reduce | Literal["logsumexp"] = "add",
    fill_value: complex = 0,
    return_arg: bool = False,
    dtype: DTypeLike | None = None,
    out: DeviceArray | None = None,
) -> Results:
    """Reduce the rows of `x` that are in each segment.

    Parameters
    ----------
    x : dpnp.ndarray
        The data, with one row for each position. The rows may have any shape.
    segments : Segments
        The segment that each position belongs to.
    reduce : str
        Any reduction of `scatter`, with the same rules for NaN and ties. Floats may also use
        "logsumexp".
    fill_value : scalar
        The result for an empty segment.
    return_arg : bool
        If true, also return which position won. This needs "set", "min", "max", "fmin" or "fmax".
    dtype : dtype, optional
        The dtype of the result. By default it is that of `out`, or else that of `x`. In that last
        case, as in NumPy, integers and bools add and multiply in 64 bits, and their mean is a
        float.
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape.

    Returns
    -------
    result : dpnp.ndarray
        The reduced rows, one for each segment.
    arg : dpnp.ndarray
        The winning positions as int64, returned only with `return_arg`. An empty segment gives
        the number of positions.

    Examples
    --------
    >>> segments, x = dpops.Segments([2, 0, 2], 3), dpnp.asarray([5, 6, 7])
    >>> print(dpops.segment_reduce(x, segments))
    [ 6  0 12]
    >>> print(*dpops.segment_reduce(x, segments, reduce="max", fill_value=-1, return_arg=True))
    [ 6 -1  7] [1 3 2]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        add_segments(operands, arrays)

    arrays, flags = parts_of("segment_reduce", segments)
    options = (*flags, reduce, fill_value, return_arg, dtype)
    values = (x, *arrays)
    results: Results = execute("segment_reduce", _plan_reduce, values, add_operands, out, options)
    return results


@public
def segment_softmax(
    x: DeviceArray, segments: Segments, *, log: bool = False, out: DeviceArray | None = None
) -> Array:
    """Compute the softmax of each column of `x` within each segment.

    The maximum is subtracted first, so large values do not overflow. An element of -inf gives 0.
    Where a segment's column holds NaN or +inf, or holds only -inf, the result is NaN.

    Parameters
    ----------
    x : dpnp.ndarray
        The floats to normalise, with one row for each position. The rows may have any shape.
    segments : Segments
        The segment that each position belongs to. A dropped position gives 0, or -inf with `log`.
    log : bool
        If true, return the logarithm of the softmax.
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        The softmax, which has the shape and dtype of `x`.

    Examples
    --------
    >>> scores = dpnp.asarray([3, 90, 3], dtype="float32")
    >>> print(dpops.segment_softmax(scores, dpops.Segments([1, 0, 1], 2)))
    [0.5 1.  0.5]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        add_segments(operands, arrays)

    arrays, flags = parts_of("segment_softmax", segments)
    return execute("segment_softmax", _plan_softmax, (x, *arrays), add_operands, out, (*flags, log))


@overload
def gather_reduce(
    x: DeviceArray,
    indices: AnyArray,
    segments: Segments,
    *,
    reduce: Literal["add", "mean", "min", "max"] = ...,
    weights: AnyArray | None = ...,
    fill_value: float = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    return_arg: Literal[False] = ...,
    out: DeviceArray | None = ...,
) -> Array: ...


@overload
def gather_reduce(
    x: DeviceArray,
    indices: AnyArray,
    segments: Segments,
    *,
    reduce: Literal["add", "mean", "min", "max"] = ...,
    weights: AnyArray | None = ...,
    fill_value: float = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    return_arg: Literal[True],
    out: DeviceArray | None = ...,
) -> tuple[Array, Array]: ...


@overload
def gather_reduce(
    x: DeviceArray,
    indices: AnyArray,
    segments: Segments,
    *,
    reduce: Literal["add", "mean", "min", "max"] = ...,
    weights: AnyArray | None = ...,
    fill_value: float = ...,
    mode: Mode = ...,
    wrap_negative: bool = ...,
    return_arg: bool,
    out: DeviceArray | None = ...,
) -> Results: ...


@public
def gather_reduce(
    x: DeviceArray,
    indices: AnyArray,
    segments: Segments,
    *,
    reduce: Literal["add", "mean", "min", "max"] = "add",
    weights: AnyArray | None = None,
    fill_value: float = 0,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    return_arg: bool = False,
    out: DeviceArray | None = None,
) -> Results:
    """Compute ``segment_reduce(x[indices] * weights, segments)`` without storing the gathered rows.

    This is a sparse matrix times a dense one, an embedding bag, or a message pass.

    Parameters
    ----------
    x : dpnp.ndarray
        The floats to gather rows from. The rows may have any shape.
    indices : array_like
        The row of `x` to read for each of the N positions, as integers.
    segments : Segments
        The segment that each position belongs to. The call is quickest if the positions are
        ordered by segment.
    reduce : {"add", "mean", "min", "max"}
        How to combine the rows of a segment.
    weights : array_like, optional
        The factor for each position, of shape ``(N,)``, or of shape ``(N,) + x.shape[1:j]`` for one
        weight per head. Weights that are wider than `x` keep their precision, and the result is
        cast once.
    fill_value : scalar
        The result for a segment in which no index counts.
    mode, wrap_negative
        These work as in `gather_nd`. A dropped index is skipped, and a mean does not count it.
    return_arg : bool
        If true, also return which position won. This needs "min" or "max".
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape, and the dtype
        of `x`.

    Returns
    -------
    result : dpnp.ndarray
        The reduced rows, one for each segment.
    arg : dpnp.ndarray
        The winning positions as int64, returned only with `return_arg`. An empty segment gives
        the number of positions.

    Examples
    --------
    >>> table = dpnp.asarray([[1, 2], [10, 20]], dtype="float32")
    >>> bags = dpops.Segments.from_offsets([0, 2, 3])
    >>> print(dpops.gather_reduce(table, [0, 1, 1], bags, weights=[1, 0.5, 2]))
    [[ 6. 12.]
     [20. 40.]]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        add_segments(operands, arrays)
        operands.indices(indices, may_be_tuple=False)
        if weights is not None:
            operands.updates(weights, name="weights", reduce=promotion.rule_for_weights(reduce))

    arrays, flags = parts_of("gather_reduce", segments)
    values = (x, *arrays, indices) if weights is None else (x, *arrays, indices, weights)
    options = (*flags, reduce, fill_value, mode, wrap_negative, return_arg)
    results: Results = execute("gather_reduce", _plan_gather, values, add_operands, out, options)
    return results


@public
def gather_dot(
    a: DeviceArray,
    a_indices: AnyArray,
    b: DeviceArray,
    b_indices: AnyArray,
    *,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    out: DeviceArray | None = None,
) -> Array:
    """Compute ``(a[a_indices] * b[b_indices]).sum(-1)`` without storing the gathered rows.

    This gives edge scores, and the gradient of `gather_reduce`'s weights.

    Parameters
    ----------
    a, b : dpnp.ndarray
        The arrays to gather rows from. They must have the same float dtype and at least two axes,
        and their shapes may differ only in the first axis.
    a_indices, b_indices : array_like
        The rows to read from `a` and `b`, as integers. They are broadcast together to shape ``S``.
    mode, wrap_negative, out
        These work as in `gather_nd`. A dropped index gives 0.

    Returns
    -------
    dpnp.ndarray
        The dot products, of shape ``S + a.shape[1:-1]``.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2], [3, 4]], dtype="float32")
    >>> print(dpops.gather_dot(x, [0, 0, 1], x, [0, 1, 1]))
    [ 5. 11. 25.]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("a", a)
        operands.host_or_device("a_indices", a_indices, "int64")
        operands.data("b", b)
        operands.host_or_device("b_indices", b_indices, "int64")

    values = (a, a_indices, b, b_indices)
    return execute("gather_dot", dot.gather_dot, values, add_operands, out, (mode, wrap_negative))
