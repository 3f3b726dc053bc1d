"""scatter's checks, and the steps around its engines."""

from math import prod
from typing import Any

from dpops._core import checks, dtypes, promotion
from dpops._core.builder import SAME_ADDRESS, Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import DType, Shape, View, contiguous_strides, merge_axes
from dpops._indices.bounds import CheckedIndices
from dpops._indices.cells import address_cells
from dpops._indices.locator import weighted_positions
from dpops._indices.runs import Runs
from dpops._indices.shapes import Indexing, broadcasts
from dpops._indices.walks import memory_order, walk_over
from dpops._ops.output import deliver
from dpops._ops.reductions import Reduction, checked_name, reduction_for
from dpops._ops.scatter.choose import are_worth_picking, run_engine
from dpops._ops.scatter.claims import gather_picked
from dpops._ops.scatter.job import Job, Options, make_job
from dpops._ops.scatter.start import initialize
from dpops._ops.scatter.updates import Updates
from dpops._ops.scatter.widening import reduce_widened
from dpops._primitives.copy import packed, packed_once
from dpops._primitives.fill import fill

# From zeros, these give the same numbers whether the old values take part or not.
_UNCHANGED_BY_ZEROS = ("set", "add", "sub", "or", "xor")


def _check_updates(updates: View, indexing: Indexing, dtype: DType) -> None:
    dtypes.castable("updates", updates.dtype, dtype)
    shape = indexing.gathered_shape
    if updates.shape != shape and not broadcasts(updates.shape, shape):
        is_one_point = indexing.stacked and not indexing.index_shape
        advice = "; to index one axis, pass (indices,)" if is_one_point else ""
        raise ValueError(
            f"updates must broadcast to shape {shape}, got shape {updates.shape}{advice}"
        )


def _clear_of_out(builder: Builder, x: View, out: View) -> View:
    """`out` itself if `x` has the same elements, and else values that writing it leaves alone."""
    aliasing = builder.aliasing(x)
    if aliasing == SAME_ADDRESS and (
        x.strides == out.strides
        or merge_axes(x.shape, x.strides) == merge_axes(x.shape, out.strides)
    ):
        return out
    return packed(builder, x) if aliasing else x


def _label_shape(indexing: Indexing) -> Shape:
    return tuple(indexing.index_shape[axis] for axis in indexing.label_axes)


def _label_weights(indexing: Indexing) -> Shape:
    """For each gathered axis, what a step adds to the label that `return_arg` gives."""
    by_axis = dict(
        zip(indexing.label_axes, contiguous_strides(_label_shape(indexing)), strict=True)
    )
    weights = tuple(0 if axis is None else by_axis.get(axis, 0) for axis in indexing.index_axes)
    return weights + (0,) * len(indexing.row)


def _update(
    builder: Builder,
    indices: CheckedIndices,
    out: View,
    before: View | None,
    updates: View,
    options: Options,
) -> None:
    indexing = indices.indexing
    order = memory_order(indexing, out)
    updates = updates.broadcast_to(indexing.gathered_shape).transposed(order)
    walk = walk_over(indices, out, order)
    sets = options.reduction.reducer == "set"
    if sets and are_worth_picking(builder, updates, walk, indexing.lengths, out):
        cells = address_cells(builder, indices, out, walk)
        gather_picked(Job(builder, indices, out, before, cells, Updates(updates, 0), options))
        return
    name, return_arg = options.reduction.name, options.arg is not None
    working = promotion.working_dtype(out.dtype, updates.dtype, name, builder.device, return_arg)
    if updates.dtype != working or (builder.is_out(out) and builder.aliasing(updates)):
        updates = packed_once(builder, updates, working)
    weights = _label_weights(indexing) if options.arg else ()
    job = make_job(builder, indices, walk, out, before, updates, options, weights)
    if working == out.dtype:
        run_engine(job)
    else:
        options = job.options._replace(reduction=reduction_for(name, working))
        reduce_widened(job._replace(options=options))


def scatter_into(
    builder: Builder,
    out: View,
    before: View | None,
    indices: CheckedIndices,
    updates: View,
    options: Options,
) -> None:
    """With checked arguments. `before` is `out` itself, other old values, or None for zeros.

    The reduction is that of the dtype of `out`. The updates may be wider: see `promotion`.
    """
    indexing, arg = indices.indexing, options.arg
    is_empty, sets = 0 in out.shape + indexing.gathered_shape, options.reduction.reducer == "set"
    if arg and (is_empty or sets):
        fill(builder, arg, options.no_winner)
    if is_empty:
        indices.check()
        initialize(builder, out, before)
        return
    if arg and sets:
        weights = _label_weights(indexing)
        shape = tuple(
            [n if weight else 1 for n, weight in zip(indexing.gathered_shape, weights, strict=True)]
        )
        labels = weighted_positions(builder, shape, weights).reshaped(*shape)
        options = options._replace(arg=None)
        _update(builder, indices, arg, arg, labels, options)
    _update(builder, indices, out, before, updates, options)
    indices.confirm()


def no_winner_error(reduce: str) -> ValueError:
    return ValueError(f"return_arg needs a reduction that picks a winner, got reduce={reduce!r}")


def checked_reduction(reduce: Any, dtype: DType, return_arg: bool) -> Reduction:
    reduction = reduction_for(reduce, dtype)
    if return_arg and not reduction.picks:
        raise no_winner_error(reduce)
    return reduction


def result_dtype(builder: Builder, x: View | None, updates: View, reduce: str, asked: Any) -> DType:
    """That of `x`, or else the one asked for, or else that of `out`, or else the rule's."""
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
    reduce: Any,
    include_self: bool | None,
    mode: Any,
    wrap_negative: bool,
    deterministic: bool,
    return_arg: bool,
    dtype: Any = None,
    runs: Runs | None = None,
) -> tuple[View, View | None]:
    """The result and, if asked for, the winners' positions. A shape for `x` stands for zeros."""
    before, out = x if isinstance(x, View) else None, builder.out
    shape = x.shape if isinstance(x, View) else x
    dtype = result_dtype(builder, before, updates, checked_name(reduce), dtype)
    if include_self is None:  # the engines are quickest where the old values take part
        include_self = before is not None or reduce in _UNCHANGED_BY_ZEROS
    reduction = checked_reduction(reduce, dtype, return_arg)
    _check_updates(updates, indexing, dtype)
    checks.output(out, shape, dtype)

    written = out
    if written is None or (return_arg and not written.is_contiguous):
        written = builder.empty(shape, dtype, result=out is None)
    arg = builder.empty(shape, INT64, result=True) if return_arg else None
    indices = CheckedIndices(builder, indexing, mode, wrap_negative, written is out)
    if before and written is out:
        before = _clear_of_out(builder, before, written)
    is_ordered = bool(deterministic or return_arg)
    no_winner = prod(_label_shape(indexing))
    options = Options(reduction, bool(include_self), is_ordered, arg, None, runs, no_winner)
    scatter_into(builder, written, before, indices, updates, options)
    return deliver(builder, written), arg
