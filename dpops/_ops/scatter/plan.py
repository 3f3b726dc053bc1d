"""scatter's checks, and the steps around its engines."""

from math import prod
from typing import Any

from dpops._ops import checks
from dpops._ops.arrays import INT64, deliver, full, packed
from dpops._ops.bounds import CheckedIndices
from dpops._ops.indexing import Indexing
from dpops._ops.locator import weighted_positions
from dpops._ops.scatter.assign import assign
from dpops._ops.scatter.job import Job, initialize, make_job
from dpops._ops.scatter.reduce import reduce_rows
from dpops._ops.scatter.sorting import reduce_by_sorting
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Shape, View, contiguous_strides, merge_axes, overlaps

_ORDERING = ("min", "max", "fmin", "fmax")
_REDUCTIONS = ("set", "add", "sub", "mul", *_ORDERING, "mean")


def _check_reduction(reduce: Any, dtype: DType, return_arg: bool) -> None:
    checks.choice("reduce", reduce, _REDUCTIONS)
    if (dtype.kind == "c" and reduce in _ORDERING) or (dtype.kind == "b" and reduce == "mean"):
        raise TypeError(f"reduce={reduce!r} is not defined for dtype {dtype}")
    if return_arg and reduce not in ("set", *_ORDERING):
        raise ValueError(f"return_arg needs a reduction that picks a winner, got reduce={reduce!r}")


def _check_updates(updates: View, shape: Shape, dtype: DType) -> None:
    checks.castable("updates", updates.dtype, dtype)
    pairs = zip(updates.shape[::-1], shape[::-1], strict=False)
    if len(updates.shape) > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ValueError(f"updates must broadcast to shape {shape}, got shape {updates.shape}")


def _same_elements(x: View, out: View) -> bool:
    return x.address == out.address and merge_axes(x.shape, x.strides) == merge_axes(
        out.shape, out.strides
    )


def _label_shape(indexing: Indexing) -> Shape:
    return tuple(indexing.index_shape[axis] for axis in indexing.label_axes)


def _labels(job: Job) -> View:
    """What `return_arg` calls each position."""
    indexing = job.indices.indexing
    by_axis = dict(
        zip(indexing.label_axes, contiguous_strides(_label_shape(indexing)), strict=True)
    )
    weights = tuple(0 if axis is None else by_axis.get(axis, 0) for axis in indexing.index_axes)
    return weighted_positions(job.stream, indexing.positions, weights, job.out)


def _assign_labels(job: Job, arg: View) -> None:
    indexing = job.indices.indexing
    labels = _labels(job).reshaped(*indexing.positions, *[1] * len(indexing.row))
    assign(
        make_job(job.stream, job.indices, arg, labels.broadcast_to(indexing.gathered_shape)), arg
    )


def scatter(
    stream: Stream,
    x: View | Shape,
    indexing: Indexing,
    updates: View,
    *,
    reduce: Any = "set",
    include_self: bool = True,
    mode: Any = "raise",
    wrap_negative: bool = True,
    deterministic: bool = True,
    return_arg: bool = False,
    out: View | None = None,
) -> tuple[View, View | None]:
    """The result and, if asked for, the winners' positions. A shape for `x` stands for zeros."""
    before = x if isinstance(x, View) else None
    shape, dtype = (x.shape, x.dtype) if isinstance(x, View) else (x, updates.dtype)
    _check_reduction(reduce, dtype, return_arg)
    _check_updates(updates, indexing.gathered_shape, dtype)
    checks.output(out, shape, dtype)

    written = out
    if written is None or (return_arg and not written.is_contiguous):
        written = stream.empty(shape, dtype, result=out is None)
    arg = None
    if return_arg:
        arg = full(stream, shape, INT64, prod(_label_shape(indexing)), result=True)
    indices = CheckedIndices(stream, indexing, mode, wrap_negative, out)
    has_work = written.size > 0 and prod(indexing.gathered_shape) > 0
    if out is not None or not has_work:
        indices.check()
    if before and written is out and overlaps(before, out):
        before = out if _same_elements(before, out) else packed(stream, before)
    if not has_work:
        initialize(stream, written, before)
        return deliver(stream, written, out), arg

    if updates.dtype != dtype or (written is out and overlaps(updates, out)):
        updates = packed(stream, updates, dtype)
    job = make_job(stream, indices, written, updates.broadcast_to(indexing.gathered_shape))
    if reduce == "set":
        assign(job, before, bool(deterministic or return_arg))
        if arg:
            _assign_labels(job, arg)
    else:
        initialize(stream, written, before)
        if arg:
            reduce_by_sorting(job, reduce, bool(include_self), arg, _labels(job))
        else:
            reduce_rows(job, reduce, bool(include_self), bool(deterministic))
    indices.confirm()
    return deliver(stream, written, out), arg
