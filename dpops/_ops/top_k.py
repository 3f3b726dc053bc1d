"""top_k. A row's best k values lie in its best k blocks, where a block ranks as its best value.

So one pass finds each block's best, and two much smaller selections do the rest: one among the
blocks, and one among the values of those chosen. The cost does not depend on the values.
"""

from math import isqrt
from typing import Any

import numpy as np

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, DType, View, ceil_div
from dpops._core.limits import check_readable
from dpops._ops.ordering import taken_along
from dpops._ops.sorting import axis_back, axis_last, check_real
from dpops._primitives.best import Best, best_of_blocks, find_best, lines_along
from dpops._primitives.copy import as_packed
from dpops._primitives.ranks import order_of, rank_dtype
from dpops._primitives.sort import TILE, Sorted, sort_rows

# Blocks pay only if a row is this many times as long as k. Measured on an AMD EPYC (Zen 3).
_LEAST_LENGTH_PER_K = 16
_SMALLEST_BLOCK_BITS = 3


def _worst_bits(dtype: DType, largest: bool) -> int:
    """A value that beats no other."""
    if dtype.kind == "f":
        worst = -np.inf if largest else np.nan
    elif dtype.kind == "b":
        worst = not largest
    else:
        worst = np.iinfo(dtype).min if largest else np.iinfo(dtype).max
    return int(np.array(worst, dtype).view(rank_dtype(dtype)))


def _block_bits(builder: Builder, rows: View, k: int) -> int:
    """Blocks of this size make the two smaller selections about equal. 0 means a plain sort."""
    length = rows.shape[1]
    bits = max(isqrt(length // k).bit_length() - 1, _SMALLEST_BLOCK_BITS)
    # A small sort's time is mostly its launches, of which a GPU needs many for a row over a tile.
    # So blocks pay there only if they leave rows that fit one.
    if length <= TILE:
        is_quick = rows.nbytes <= builder.tuning.small_bytes
    else:
        is_quick = rows.nbytes <= builder.tuning.few_bytes and k << _SMALLEST_BLOCK_BITS > TILE
    return 0 if is_quick or length < _LEAST_LENGTH_PER_K * k else bits


def _best_blocks(builder: Builder, rows: View, k: int, largest: bool, size: int) -> View:
    """The numbers of each row's best k blocks, in rising order, which keeps ties in order."""
    count, length = rows.shape
    ranks = builder.empty((count, ceil_div(length, size)), rank_dtype(rows.dtype))
    lines = rows.reshaped(count, length, 1)
    best_of_blocks(builder, lines, order_of(rows.dtype, largest), size, Best(ranks=ranks))
    blocks = _select(builder, ranks, k, largest=False, result=False).positions
    return sort_rows(builder, blocks, values=True).values


def _select(builder: Builder, rows: View, k: int, *, largest: bool, result: bool) -> Sorted:
    """`rows` is contiguous, and has two axes."""
    (count, length), dtype = rows.shape, rows.dtype
    chosen: dict[str, Any] = {"blocks": None, "k": k, "block_bits": _block_bits(builder, rows, k)}
    if chosen["block_bits"]:
        size = 1 << chosen["block_bits"]
        chosen["blocks"] = _best_blocks(builder, rows, k, largest, size)
        candidates = builder.empty((count, k * size), dtype)
        launch(
            builder,
            f"gather_blocks_{dtype.itemsize}",
            candidates.size,
            rows=rows,
            length=length,
            chosen=chosen,
            worst=_worst_bits(dtype, largest),
            out=candidates,
        )
        rows = candidates
    if _block_bits(builder, rows, k):
        best = _select(builder, rows, k, largest=largest, result=False)
    else:
        best = sort_rows(builder, rows, largest, values=True, positions=True, wanted=range(k))

    out = Sorted(*[builder.empty((count, k), each, result=result) for each in (dtype, INT64)])
    launch(
        builder,
        f"take_first_{dtype.itemsize}",
        count * k,
        unit_bytes=CACHE_LINE_BYTES,
        values=best.values,
        positions=best.positions,
        length=best.values.shape[1],
        chosen=chosen,
        out_values=out.values,
        out_positions=out.positions,
    )
    return out


def _best_of_each(builder: Builder, x: View, axis: int, largest: bool) -> Sorted:
    """For a k of 1, a single block's search is the whole selection."""
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    positions, order = builder.empty(shape, INT64, result=True), order_of(x.dtype, largest)
    find_best(builder, lines_along(builder, x, axis), order, Best(positions=positions))
    return Sorted(taken_along(builder, x, positions, axis), positions)


def top_k(builder: Builder, k: Any, axis: Any, largest: bool) -> list[View]:
    (x,), k = builder.operands, checks.integer("k", k)
    check_real("x", x)
    order = axis_last(len(x.shape), axis)
    *others, length = (moved := x.transposed(order)).shape
    if not 0 <= k <= length:
        raise ValueError(f"k must be from 0 to the axis's length {length}, got {k}")
    if k == 1 and x.size:
        return [*_best_of_each(builder, x, order[-1], largest)]
    if k and x.size:
        check_readable(builder.device, x.size)
        rows = as_packed(builder, moved).reshaped(x.size // length, length)
        best = _select(builder, rows, k, largest=largest, result=True)
    else:
        best = Sorted(*[builder.empty((0,), each, result=True) for each in (x.dtype, INT64)])
    return [axis_back(builder, each.reshaped(*others, k), order) for each in best]
