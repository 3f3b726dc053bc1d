"""The checks of a scatter, and the steps that come before and after its engine."""

from math import prod
from typing import Any, NamedTuple

from dpops._core import checks, dtypes, promotion
from dpops._core.builder import SAME_ADDRESS, Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import DType, Shape, View, contiguous_strides, merge_axes
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import weighted_positions
from dpops._indices.runs import Runs
from dpops._indices.shapes import Indexing, broadcasts
from dpops._ops.output import deliver
from dpops._ops.reductions import checked_name, checked_reduction
from dpops._ops.scatter.engines import run_engine
from dpops._ops.scatter.job import Arg, Job, make_job
from dpops._ops.scatter.old_values import copy_old_values
from dpops._ops.scatter.widening import reduce_widened
from dpops._primitives.copy import packed
from dpops._primitives.fill import fill

# Starting from zeros, these give the same numbers whether the old values take part or not.
_UNCHANGED_BY_ZEROS = ("set", "add", "sub", "or", "xor")


class Options(NamedTuple):
    """The keyword arguments of `dpops.scatter`, as the caller gave them and not yet checked."""

    reduce: Any
    include_self: bool | None = None
    mode: Any = "raise"
    wrap_negative: bool = True
    deterministic: bool = True
    return_arg: bool = False
    dtype: Any = None


def _check_updates(updates: View, indexing: Indexing, dtype: DType) -> None:
    dtypes.castable("updates", updates.dtype, dtype)
    shape = indexing.gathered_shape
    if updates.shape != shape and not broadcasts(updates.shape, shape):
        is_one_point = indexing.stacked and not indexing.index_shape
        advice = "; to index one axis, pass (indices,)" if is_one_point else ""
        raise ValueError(
            f"updates must broadcast to shape {shape}, got shape {updates.shape}{advice}"
        )


def _safe_from_out(builder: Builder, x: View, out: View) -> View:
    """`out` itself if it is the same elements as `x`. Any other overlap costs a copy of `x`."""
    aliasing = builder.aliasing(x)
    if aliasing == SAME_ADDRESS and (
        x.strides == out.strides
        or merge_axes(x.shape, x.strides) == merge_axes(x.shape, out.strides)
    ):
        return out
    return packed(builder, x) if aliasing else x


def _arg_for(indexing: Indexing, out: View) -> Arg:
    """A winner's label is its flat position over the `label_axes` of the indices."""
    shape = tuple(indexing.index_shape[axis] for axis in indexing.label_axes)
    strides = dict(zip(indexing.label_axes, contiguous_strides(shape), strict=True))
    weights = tuple(0 if axis is None else strides.get(axis, 0) for axis in indexing.index_axes)
    return Arg(out, no_winner=prod(shape), label_weights=weights + (0,) * len(indexing.row))


def _all_labels(builder: Builder, indexing: Indexing, arg: Arg) -> View:
    """The label of every update, in an array that broadcasts to the gathered shape."""
    lengths = zip(indexing.gathered_shape, arg.label_weights, strict=True)
    shape = tuple([length if weight else 1 for length, weight in lengths])
    return weighted_positions(builder, shape, arg.label_weights).reshaped(*shape)


def _run(job: Job) -> None:
    if job.updates.start.dtype == job.out.dtype:
        run_engine(job)
    else:
        reduce_widened(job)


def scatter_into(
    builder: Builder,
    out: View,
    before: View | None,
    indices: CheckedIndices,
    updates: View,
    reduce: str,
    *,
    include_self: bool = True,
    deterministic: bool = True,
    arg: Arg | None = None,
    runs: Runs | None = None,
) -> None:
    """Scatter with arguments that are already checked.

    `before` holds the old values. It is `out` itself, another array, or None for zeros.
    `runs` is the sorted form of the indices, if they came from a Segments.
    """
    indexing = indices.indexing
    is_empty = 0 in out.shape + indexing.gathered_shape
    if arg and (is_empty or reduce == "set"):
        fill(builder, arg.out, arg.no_winner)
    if is_empty:
        indices.check()
        copy_old_values(builder, out, before)
        return
    if arg and reduce == "set":
        # The last update wins, so the arg is just another `set`, of the labels.
        labels = _all_labels(builder, indexing, arg)
        _run(make_job(builder, indices, arg.out, arg.out, labels, "set", None, runs))
        arg = None
    job = make_job(builder, indices, out, before, updates, reduce, arg, runs)
    _run(job._replace(include_self=include_self, deterministic=deterministic))
    indices.confirm()


def result_dtype(builder: Builder, x: View | None, updates: View, reduce: str, asked: Any) -> DType:
    """The first that exists of the dtype of `x`, the one asked for, that of `out`, and NumPy's."""
    if asked is None:
        like = x or builder.out
        return like.dtype if like else promotion.result_dtype(updates.dtype, reduce, builder.device)
    dtype = dtypes.supported("dtype", asked, builder.device)
    if x and dtype != x.dtype:
        raise TypeError(f"dtype must be that of x, {x.dtype}, unless x is a shape; got {dtype}")
    return dtype


def scatter(
    builder: Builder,
    x: View | Shape,
    indexing: Indexing,
    updates: View,
    options: Options,
    runs: Runs | None = None,
) -> tuple[View, View | None]:
    """Return the result and, if asked for, the arg. A shape for `x` stands for zeros."""
    before, out = x if isinstance(x, View) else None, builder.out
    shape = x.shape if isinstance(x, View) else x
    reduce, include_self = checked_name(options.reduce), options.include_self
    dtype = result_dtype(builder, before, updates, reduce, options.dtype)
    if include_self is None:  # The engines are quickest when the old values take part.
        include_self = before is not None or reduce in _UNCHANGED_BY_ZEROS
    checked_reduction(reduce, dtype, options.return_arg)
    _check_updates(updates, indexing, dtype)
    checks.output(out, shape, dtype)

    # The kernels address the result and the arg alike, so both must then be contiguous.
    written = out
    if written is None or (options.return_arg and not written.is_contiguous):
        written = builder.empty(shape, dtype, result=out is None)
    arg = builder.empty(shape, INT64, result=True) if options.return_arg else None
    indices = CheckedIndices(builder, indexing, options.mode, options.wrap_negative, written is out)
    if before and written is out:
        before = _safe_from_out(builder, before, written)
    scatter_into(
        builder,
        written,
        before,
        indices,
        updates,
        reduce,
        include_self=bool(include_self),
        deterministic=bool(options.deterministic or options.return_arg),
        arg=_arg_for(indexing, arg) if arg else None,
        runs=runs,
    )
    return deliver(builder, written), arg
