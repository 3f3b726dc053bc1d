"""scatter's checks, and the steps around its engines."""

from math import prod
from typing import Any

from dpops._core import checks, dtypes
from dpops._core.builder import SAME_ADDRESS, Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import DType, Shape, View, contiguous_strides, merge_axes
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import weighted_positions
from dpops._indices.shapes import Indexing
from dpops._ops.output import deliver
from dpops._ops.reductions import reduction_for
from dpops._ops.scatter.choose import choose_engine
from dpops._ops.scatter.job import Options, make_job
from dpops._ops.scatter.start import initialize
from dpops._primitives.copy import packed
from dpops._primitives.fill import full


def _check_updates(updates: View, shape: Shape, dtype: DType) -> None:
    dtypes.castable("updates", updates.dtype, dtype)
    if updates.shape == shape:
        return
    pairs = zip(updates.shape[::-1], shape[::-1], strict=False)
    if len(updates.shape) > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ValueError(f"updates must broadcast to shape {shape}, got shape {updates.shape}")


def _clear_of_out(plan: Builder, x: View, out: View) -> View:
    """`out` itself if `x` has the same elements, and else values that writing it leaves alone."""
    aliasing = plan.aliasing(x)
    if aliasing == SAME_ADDRESS and (
        x.strides == out.strides
        or merge_axes(x.shape, x.strides) == merge_axes(x.shape, out.strides)
    ):
        return out
    return packed(plan, x) if aliasing else x


def _label_shape(indexing: Indexing) -> Shape:
    return tuple(indexing.index_shape[axis] for axis in indexing.label_axes)


def _labels(plan: Builder, indexing: Indexing) -> View:
    """What `return_arg` calls each position."""
    by_axis = dict(
        zip(indexing.label_axes, contiguous_strides(_label_shape(indexing)), strict=True)
    )
    weights = tuple(0 if axis is None else by_axis.get(axis, 0) for axis in indexing.index_axes)
    return weighted_positions(plan, indexing.positions, weights)


def _update(
    plan: Builder,
    indices: CheckedIndices,
    out: View,
    before: View | None,
    updates: View,
    options: Options,
) -> None:
    updates = updates.broadcast_to(indices.indexing.gathered_shape)
    job = make_job(plan, indices, out, before, updates, options)
    choose_engine(job)(job)


def scatter(
    plan: Builder,
    x: View | Shape,
    indexing: Indexing,
    updates: View,
    reduce: Any,
    include_self: bool,
    mode: Any,
    wrap_negative: bool,
    deterministic: bool,
    return_arg: bool,
) -> tuple[View, View | None]:
    """The result and, if asked for, the winners' positions. A shape for `x` stands for zeros."""
    before, out = x if isinstance(x, View) else None, plan.out
    shape, dtype = (x.shape, x.dtype) if isinstance(x, View) else (x, updates.dtype)
    reduction = reduction_for(reduce, dtype)
    if return_arg and not reduction.picks:
        raise ValueError(f"return_arg needs a reduction that picks a winner, got reduce={reduce!r}")
    _check_updates(updates, indexing.gathered_shape, dtype)
    checks.output(out, shape, dtype)

    written = out
    if written is None or (return_arg and not written.is_contiguous):
        written = plan.empty(shape, dtype, result=out is None)
    arg = (
        full(plan, shape, INT64, prod(_label_shape(indexing)), result=True) if return_arg else None
    )
    indices = CheckedIndices(plan, indexing, mode, wrap_negative, written is out)
    if before and written is out:
        before = _clear_of_out(plan, before, written)
    if 0 in shape + indexing.gathered_shape:
        indices.check()
        initialize(plan, written, before)
        return deliver(plan, written), arg

    if updates.dtype != dtype or (written is out and plan.aliasing(updates)):
        updates = packed(plan, updates, dtype)
    labels = _labels(plan, indexing) if arg else None
    options = Options(reduction, bool(include_self), bool(deterministic or return_arg), arg, labels)
    if arg and labels and reduction.reducer == "set":
        labels = labels.reshaped(*indexing.positions, *[1] * len(indexing.row))
        _update(plan, indices, arg, arg, labels, Options(reduction))
    _update(plan, indices, written, before, updates, options)
    indices.confirm()
    return deliver(plan, written), arg
