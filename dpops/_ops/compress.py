"""compress: keep the rows at which the condition is not zero."""

from math import prod
from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import Shape, View, merge_axes, widest_word
from dpops._core.lean import LEAN_LIMIT, magic_of
from dpops._core.manifest import CONSTANTS, FAMILIES
from dpops._core.plan import MAILBOX, Refusal
from dpops._ops.hits import Hits
from dpops._primitives.bitmap import as_elements, count_hits

_TILE_ROWS = FAMILIES["gpu"]["pack_bits_1"].tile


def _source_fields(builder: Builder, x: View, axes: range, size: int | None) -> dict[str, Any]:
    """The fields of the kernels' `Compaction` that describe `x`. `axes` number its rows."""
    itemsize, first, end = x.dtype.itemsize, axes.start, axes.stop
    shape, strides = x.shape, tuple([stride * itemsize for stride in x.strides])
    batch_axes = merge_axes(shape[:first], strides[:first])
    row_axes = merge_axes(shape[first:end], strides[first:end])
    word_axes = merge_axes((*shape[end:], itemsize), (*strides[end:], 1))
    contiguous_bytes = 1
    if word_axes and word_axes[-1][1] == 1:
        word_axes, contiguous_bytes = word_axes[:-1], word_axes[-1][0]
    word_bytes = contiguous_bytes or 1  # A CPU copies at any alignment.
    if builder.on_gpu:
        steps = [stride for _, stride in batch_axes + row_axes + word_axes]
        word_bytes = widest_word(contiguous_bytes, x.low_bits, *steps)
    if word_bytes < contiguous_bytes:
        word_axes += ((contiguous_bytes // word_bytes, word_bytes),)

    table: list[int] = []

    def describe(merged: tuple[Shape, ...]) -> dict[str, int]:
        """The kernels' `Axes`. All but the innermost are appended to the table."""
        (length, stride), *outer = merged[::-1] or [(1, 0)]
        start = len(table)
        table.extend(sum(outer, ()))
        # No length may be 0, as Intel's CPU compiler of 2024 moves divisions out of their guards.
        return {"length": length or 1, "stride": stride, "outer": start}

    words = prod(shape[end:]) * itemsize // word_bytes
    lines, line_stride = row_axes[-2] if len(row_axes) > 1 else (1, 0)
    # A lean kernel keeps 32-bit offsets from a tile's first row, in the source and in the result.
    batches, rows = prod(shape[:first]) if words else 0, prod(shape[first:end])
    tile_axes = [(min(length, _TILE_ROWS), step) for length, step in row_axes]
    source_bytes = sum([n * abs(step) for n, step in (*batch_axes, *tile_axes, *word_axes)])
    columns = max(rows, size or 0) if batches > 1 else min(rows, _TILE_ROWS)
    is_even = max(map(len, (batch_axes, row_axes, word_axes))) <= 1
    is_lean = is_even and max(source_bytes // word_bytes, batches * columns * words) < LEAN_LIMIT
    is_lean &= rows < builder.tuning.narrow_elements
    return {
        "source": x,
        "batch_axes": describe(batch_axes),
        "row_axes": describe(row_axes),
        "word_axes": describe(word_axes),
        "table": builder.constant(np.array(table, INT64)) if table else None,
        "is_even": is_even,
        "lean_magic": magic_of(words or 1) * is_lean,
        "lines": lines or 1,
        "line_stride": line_stride,
        "batches": batches,
        "words": words,
        "word_bytes": word_bytes,
    }


def compress_axes(
    builder: Builder,
    x: View,
    condition: View,
    axes: range,
    size: int | None = None,
    filler: View | None = None,
    return_count: bool = False,
) -> tuple[View, View | None]:
    """Replace `axes` by one axis of hits. `condition` has any shape, but no more elements."""
    before, after = x.shape[: axes.start], x.shape[axes.stop :]
    hits = Hits(builder, condition, before, after, x.dtype, size, return_count)
    compaction = _source_fields(builder, x, axes, size)
    compaction.update(out=hits.out, filler=filler or x, past_cache_columns=hits.past_cache_columns)
    family = f"compress_{compaction['word_bytes']}" if builder.on_gpu else "compress"
    hits.write(family, [compaction], splits_tiles=True)
    return hits.out, hits.count


def _cut_to_length(builder: Builder, condition: View, axis: int, length: int) -> View:
    """As in NumPy, a condition may be longer than its axis if the excess is all false."""
    strides = condition.strides
    extra = condition.at(length * strides[0], (condition.size - length,), strides)
    count_hits(builder, as_elements(builder, extra), MAILBOX)
    message = (
        f"condition of length {condition.size} is true past the end of axis {axis} of size {length}"
    )
    builder.wait(Refusal((), message.format))
    return condition.at(0, (length,), strides)


def compress(
    builder: Builder,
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
    first = 0 if axis is None else checks.axis_number(axis, len(x.shape))
    axes, filler = range(first, len(x.shape) if axis is None else first + 1), None
    if size is not None:
        size = checks.non_negative("size", size)
        value = dtypes.scalar("fill_value", fill_value, x.dtype)
        filler = builder.constant(np.full(CONSTANTS["filler_bytes"] // x.dtype.itemsize, value))
    if condition.size > (length := prod(x.shape[first : axes.stop])):
        condition = _cut_to_length(builder, condition, first, length)
    return compress_axes(builder, x, condition, axes, size, filler, return_count)
