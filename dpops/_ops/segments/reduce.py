"""gather_reduce, and segment_reduce, which takes the same kernels on a CPU or else scatter's."""

from math import prod
from typing import Any

import numpy as np

from dpops._core import checks, dtypes, promotion
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64, NAMES
from dpops._core.launch import can_run
from dpops._core.layout import DType, Shape, View, single_stride
from dpops._indices.bounds import CheckedIndices
from dpops._indices.locator import picks
from dpops._indices.segments import Segmented, check_vector
from dpops._indices.shapes import broadcasts, nd_indexing, row_indexing
from dpops._ops.fold_options import arithmetic_record, ranking_record
from dpops._ops.fold_runs import FoldKernel, fold_runs
from dpops._ops.output import deliver, destination
from dpops._ops.reductions import (
    REDUCTIONS,
    Reduction,
    checked_name,
    checked_reduction,
    no_winner_error,
    reduction_for,
)
from dpops._ops.scatter import Options, scatter
from dpops._ops.scatter.call import result_dtype
from dpops._ops.segments.messages import Messages, fold_merge_path, merge_path_lanes
from dpops._ops.segments.rows import as_rows, check_floats, check_rows, gpu_lanes, has_rows
from dpops._ops.segments.softmax import segment_logsumexp
from dpops._ops.segments.tables import readable_table
from dpops._primitives.copy import packed, packed_once
from dpops._primitives.fill import constant_row, fill, full

_FUSED = ("add", "mean", "min", "max")


def _check_weights(weights: View, x: View, positions: int) -> None:
    dtypes.castable("weights", weights.dtype, x.dtype)
    wanted = (positions, *x.shape[1 : len(weights.shape)])
    if len(weights.shape) != len(wanted) or not broadcasts(weights.shape, wanted):
        raise ValueError(
            f"weights must have shape ({positions},), or ({positions},) + x.shape[1:j] for one "
            f"weight per head; got shape {weights.shape} for x of shape {x.shape}"
        )


def _by_head(builder: Builder, weights: View, shape: Shape, positions: int, dtype: DType) -> View:
    """The weights with shape (positions, heads). Trailing broadcast axes lie within a head."""
    if weights.dtype != dtype:
        weights = packed_once(builder, weights, dtype)
    weights = weights.broadcast_to((positions, *shape[1 : len(weights.shape)]))
    rank = 1 + max([axis for axis, n in enumerate(weights.unbroadcast().shape) if n > 1], default=0)
    weights = weights.at(0, weights.shape[:rank], weights.strides[:rank])
    stride = single_stride(weights.shape[1:], weights.strides[1:])
    if stride is None:
        weights, stride = packed(builder, weights), 1
    return weights.at(0, (positions, prod(weights.shape[1:])), (weights.strides[0], stride))


def _fold_messages(
    builder: Builder,
    messages: Messages,
    segments: Segmented,
    out: View,
    reduction: Reduction,
    arg: View | None,
    filler: Any,
) -> None:
    dtype, width = out.dtype, messages.x.shape[1]
    name = "select" if arg else reduction.fold

    def settings() -> Any:
        if name == "select":
            return ranking_record(reduction, dtype, segments.positions, include_self=False, arg=arg)
        return arithmetic_record(reduction, include_self=False)

    if merge_path_lanes(builder, name, messages):
        row = constant_row(builder, width, dtype, filler)
        fold_merge_path(builder, name, messages, segments, out, settings(), row)
        return
    rows = as_rows(builder, fill(builder, out, filler))
    lanes = 1 if arg else gpu_lanes(messages.head_width, messages.x, rows)
    name = "select" if reduction.selects and lanes == 1 else name
    record = messages.record(builder, out, width * dtype.itemsize, lanes)
    fold = FoldKernel(f"messages_{name}_{NAMES[dtype]}_{lanes}", record, settings())
    fold_runs(builder, fold, segments.runs)


def _results(
    builder: Builder, x: View, segments: Segmented, return_arg: bool, working: DType
) -> tuple[View, View | None]:
    """Where to write the result, in the working dtype, and the arg."""
    shape = (segments.size, *x.shape[1:])
    checks.output(builder.out, shape, x.dtype)
    arg = full(builder, shape, INT64, segments.positions, result=True) if return_arg else None
    if working == x.dtype:
        return destination(builder, shape, working), arg
    return builder.empty(shape, working), arg


def gather_reduce(
    builder: Builder,
    x: View,
    given: View,
    weights: View | None,
    segments: Segmented,
    reduce: Any,
    fill_value: Any,
    mode: Any,
    wrap_negative: bool,
    return_arg: bool,
) -> tuple[View, View | None]:
    check_rows("x", x)
    check_floats("x", x)
    check_vector("indices", given)
    check_rows("indices", given, segments.positions)
    if weights:
        _check_weights(weights, x, segments.positions)
    checked_reduction(checked_name(reduce, _FUSED), x.dtype, return_arg)
    working = x.dtype
    if weights:
        weighing = promotion.rule_for_weights(reduce)
        working = promotion.working_dtype(x.dtype, weights.dtype, weighing, builder.device)
    filler = dtypes.scalar("fill_value", fill_value, x.dtype)
    indexing = row_indexing(indices=(given, x.shape[0]))
    indices = CheckedIndices(builder, indexing, mode, wrap_negative)
    out, arg = _results(builder, x, segments, return_arg, working)
    is_empty = not (x.size and out.size and given.size)
    if is_empty or segments.drops or out is builder.out:
        indices.check()
    if is_empty:
        return deliver(builder, fill(builder, out, filler), x.dtype), arg

    rows, row_picks = readable_table(builder, x, indices, 0, working)
    by_head = weights and _by_head(builder, weights, x.shape, segments.positions, working)
    messages, reduction = Messages(rows, row_picks, by_head), reduction_for(reduce, working)
    _fold_messages(builder, messages, segments, out, reduction, arg, filler)
    indices.confirm()
    return deliver(builder, out, x.dtype), arg


def _suits_merge_path(builder: Builder, x: View, segments: Segmented, reduction: Reduction) -> bool:
    """Whether a CPU's fused kernel can read `x` without a copy, and wastes no cache lines."""
    is_fused = x.dtype.kind == "f" and reduction.kernel in ("add", "min") and reduction.sign > 0
    is_read_well = not segments.runs.position_bits or x.nbytes >= 64 * segments.positions
    return (
        is_fused
        and is_read_well
        and has_rows(x)
        and can_run(builder, f"merge_path_add_{NAMES[x.dtype]}_1")
    )


def segment_reduce(
    builder: Builder,
    x: View,
    segments: Segmented,
    reduce: Any,
    fill_value: Any,
    return_arg: bool,
    dtype: Any,
) -> tuple[View, View | None]:
    check_rows("x", x, segments.positions)
    dtype = result_dtype(builder, None, x, checked_name(reduce, (*REDUCTIONS, "logsumexp")), dtype)
    filler = dtypes.scalar("fill_value", fill_value, dtype)
    if reduce == "logsumexp":
        if return_arg:
            raise no_winner_error(reduce)
        return segment_logsumexp(builder, x, segments, dtype, filler), None
    reduction = checked_reduction(reduce, dtype, return_arg)
    dtypes.castable("x", x.dtype, dtype)
    is_empty = not (x.size and segments.size)
    if not is_empty and dtype == x.dtype and _suits_merge_path(builder, x, segments, reduction):
        out, arg = _results(builder, x, segments, return_arg, dtype)
        messages = Messages(as_rows(builder, x), picks(None, segments.positions))
        _fold_messages(builder, messages, segments, out, reduction, arg, filler)
        return deliver(builder, out), arg

    shape = (segments.size, *x.shape[1:])
    is_zero = not any(filler.tobytes())  # Given only a shape, scatter starts from zeros.
    start = shape if is_zero else builder.constant(np.asarray(filler)).broadcast_to(shape)
    indexing = nd_indexing(shape, (segments.ids,), 0, None)
    options = Options(
        reduce,
        include_self=False,
        mode="drop",
        wrap_negative=False,
        return_arg=return_arg,
        dtype=dtype,
    )
    return scatter(builder, start, indexing, x, options, segments.runs)
