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
    return reduce_op.gather_reduce(
        builder, x, indices, rest[0] if rest else None, segments, *options
    )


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
        A row, of any shape, for each position.
    segments : Segments
    reduce : str
        Any of `scatter`'s, with its rules for NaN and ties, or "logsumexp" for floats.
    fill_value : scalar
        The result for an empty segment.
    return_arg : bool
        For "set", "min", "max", "fmin" and "fmax": also return which position won.
    dtype : dtype, optional
        Of the result. The default is that of `out`, or else of `x`. As in NumPy, integers and
        bools then add and multiply in 64 bits, and their mean is a float.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape.

    Returns
    -------
    result : dpnp.ndarray
        With a row for each segment.
    arg : dpnp.ndarray
        With `return_arg`: int64, the winning position, or their number in an empty segment.

    Examples
    --------
    >>> segments, x = dpops.Segments([2, 0, 2], 3), dpnp.asarray([5, 6, 7])
    >>> print(dpops.segment_reduce(x, segments))
    [ 6  0 12]
    >>> print(*dpops.segment_reduce(x, segments, reduce="max", fill_value=-1, return_arg=True))
    [ 6 -1  7] [1 3 2]
    """

    def admit(operands: Operands) -> None:
        operands.data("x", x)
        admit_segments(operands, arrays)

    arrays, facts = parts_of("segment_reduce", segments)
    options = (*facts, reduce, fill_value, return_arg, dtype)
    results: Results = execute("segment_reduce", _plan_reduce, (x, *arrays), admit, out, options)
    return results


@public
def segment_softmax(
    x: DeviceArray, segments: Segments, *, log: bool = False, out: DeviceArray | None = None
) -> Array:
    """Normalise each column of `x` within each segment, with its maximum taken out first.

    -inf gives 0. A segment's column that holds NaN, +inf or only -inf gives NaN.

    Parameters
    ----------
    x : dpnp.ndarray
        Floats: a row, of any shape, for each position.
    segments : Segments
        A dropped position gives 0, or -inf with `log`.
    log : bool
        Return the logarithm of the softmax.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        With the shape and dtype of `x`.

    Examples
    --------
    >>> scores = dpnp.asarray([3, 90, 3], dtype="float32")
    >>> print(dpops.segment_softmax(scores, dpops.Segments([1, 0, 1], 2)))
    [0.5 1.  0.5]
    """

    def admit(operands: Operands) -> None:
        operands.data("x", x)
        admit_segments(operands, arrays)

    arrays, facts = parts_of("segment_softmax", segments)
    return execute("segment_softmax", _plan_softmax, (x, *arrays), admit, out, (*facts, log))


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
    """``segment_reduce(x[indices] * weights, segments)``, without that array.

    This is a sparse matrix times a dense one, an embedding bag, or a message pass.

    Parameters
    ----------
    x : dpnp.ndarray
        Floats: rows of any shape.
    indices : array_like
        An integer for each position: its row of `x`.
    segments : Segments
        Positions that are in the order of their segments are quickest.
    reduce : {"add", "mean", "min", "max"}
    weights : array_like, optional
        Of shape ``(N,)``, or ``(N,) + x.shape[1:j]`` for one weight per head. Weights that
        are wider than `x` keep their precision, and the result is cast once.
    fill_value : scalar
        The result for a segment in which no index counts.
    mode, wrap_negative
        As in `gather_nd`. A dropped index does not count, in a mean either.
    return_arg : bool
        For "min" and "max": also return which position won.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape, and the dtype of `x`.

    Returns
    -------
    result : dpnp.ndarray
        With a row for each segment.
    arg : dpnp.ndarray
        With `return_arg`: int64, the winning position, or their number in an empty segment.

    Examples
    --------
    >>> table = dpnp.asarray([[1, 2], [10, 20]], dtype="float32")
    >>> bags = dpops.Segments.from_offsets([0, 2, 3])
    >>> print(dpops.gather_reduce(table, [0, 1, 1], bags, weights=[1, 0.5, 2]))
    [[ 6. 12.]
     [20. 40.]]
    """

    def admit(operands: Operands) -> None:
        operands.data("x", x)
        admit_segments(operands, arrays)
        operands.indices(indices, may_be_tuple=False)
        if weights is not None:
            operands.updates(weights, name="weights", reduce=promotion.weighing(reduce))

    arrays, facts = parts_of("gather_reduce", segments)
    values = (x, *arrays, indices) if weights is None else (x, *arrays, indices, weights)
    options = (*facts, reduce, fill_value, mode, wrap_negative, return_arg)
    results: Results = execute("gather_reduce", _plan_gather, values, admit, out, options)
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
    """``(a[a_indices] * b[b_indices]).sum(-1)``, without those arrays.

    This gives edge scores, and the gradient of `gather_reduce`'s weights.

    Parameters
    ----------
    a, b : dpnp.ndarray
        Of one float dtype, with at least two axes, and alike in all but the first.
    a_indices, b_indices : array_like
        Integers that broadcast together, to a shape ``S``.
    mode, wrap_negative, out
        As in `gather_nd`. A dropped index gives 0.

    Returns
    -------
    dpnp.ndarray
        Of shape ``S + a.shape[1:-1]``.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2], [3, 4]], dtype="float32")
    >>> print(dpops.gather_dot(x, [0, 0, 1], x, [0, 1, 1]))
    [ 5. 11. 25.]
    """

    def admit(operands: Operands) -> None:
        operands.data("a", a)
        operands.anywhere("a_indices", a_indices, "int64")
        operands.data("b", b)
        operands.anywhere("b_indices", b_indices, "int64")

    values = (a, a_indices, b, b_indices)
    return execute("gather_dot", dot.gather_dot, values, admit, out, (mode, wrap_negative))
