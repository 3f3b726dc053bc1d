"""compress: the row of each hit of the condition."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.layout import View, merge_axes, single_stride, widest_word
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import MAILBOX, Refusal
from dpops._ops.hits import Hits
from dpops._primitives.bitmap import as_elements, count_hits
from dpops._primitives.copy import flattened, packed


class _Rows(NamedTuple):
    """As the kernels' `Kept` has them, in bytes."""

    batches: int
    batch_stride: int
    row_stride: int
    words: int
    word_stride: int
    word_bytes: int


def _as_rows(plan: Builder, x: View, axis: int) -> _Rows | None:
    """None if the strides are too many for the kernels."""
    itemsize, batches = x.dtype.itemsize, prod(x.shape[:axis])
    if not x.size:  # only padding is written
        return _Rows(batches, 0, 0, prod(x.shape[axis + 1 :]), 0, itemsize)
    batch_stride = single_stride(x.shape[:axis], x.strides[:axis])
    row_strides = tuple([stride * itemsize for stride in x.strides[axis + 1 :]])
    axes = list(merge_axes((*x.shape[axis + 1 :], itemsize), (*row_strides, 1)))
    run_bytes = axes.pop()[0] if axes and axes[-1][1] == 1 else 1
    if batch_stride is None or len(axes) > 1:
        return None
    strides = (batch_stride * itemsize, x.strides[axis] * itemsize)
    words, word_stride = axes[0] if axes else (1, 0)
    word_bytes = (
        widest_word(run_bytes, x.low_bits, word_stride, *strides) if plan.on_gpu else run_bytes
    )
    if word_bytes == run_bytes:
        return _Rows(batches, *strides, words, word_stride, word_bytes)
    return (
        None if axes else _Rows(batches, *strides, run_bytes // word_bytes, word_bytes, word_bytes)
    )


def _cut_to_length(plan: Builder, condition: View, axis: int, length: int) -> View:
    strides = condition.strides
    extra = condition.at(length * strides[0], (condition.size - length,), strides)
    count_hits(plan, as_elements(plan, extra), MAILBOX)
    message = (
        f"condition of length {condition.size} is true past the end of axis {axis} of size {length}"
    )
    plan.wait(Refusal((), message.format))
    return condition.at(0, (length,), strides)


def compress(
    plan: Builder,
    x: View,
    condition: View,
    axis: Any,
    size: Any,
    fill_value: Any,
    return_count: bool,
) -> tuple[View, View | None]:
    if len(condition.shape) != 1 and (axis is not None or condition.shape != x.shape):
        raise ValueError(
            f"condition must have one axis or, with axis=None, the shape of x: "
            f"got condition of shape {condition.shape} for x of shape {x.shape}"
        )
    if axis is None:
        condition, x, axis = flattened(plan, condition), flattened(plan, x), 0
    axis = checks.axis_number(axis, len(x.shape))
    filler = x
    if size is not None:
        size = checks.non_negative("size", size)
        value = dtypes.scalar("fill_value", fill_value, x.dtype)
        filler = plan.constant(np.full(CONSTANTS["filler_bytes"] // x.dtype.itemsize, value))
    if condition.size > x.shape[axis]:
        condition = _cut_to_length(plan, condition, axis, x.shape[axis])

    rows = _as_rows(plan, x, axis)
    if rows is None:
        x = packed(plan, x)
        rows = _as_rows(plan, x, axis)
    assert rows
    hits = Hits(plan, condition, x.shape[:axis], x.shape[axis + 1 :], x.dtype, size, return_count)
    family = f"compress_{rows.word_bytes}" if plan.on_gpu else "compress"
    hits.write(family, [(hits.out, x, filler, *rows, hits.past_cache_columns)], splits_tiles=True)
    return hits.out, hits.count
