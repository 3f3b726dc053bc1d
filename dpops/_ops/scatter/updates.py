"""Where the kernels find each position's update. Broadcast updates are never written out."""

from math import prod
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.layout import View, contiguous_from, merge_axes, wastes_cache_lines
from dpops._primitives.copy import packed, packed_once

# The kernels follow one stride and two jumps, which is three axes of positions.
_MOST_AXES = 3
# A CPU restarts its loop at every jump, so it needs this many elements between jumps.
_LEAST_BETWEEN_JUMPS = 8


class Jump(NamedTuple):
    """The kernels' `Jump`: the updates skip `nbytes` after every `period` steps."""

    period: int
    nbytes: int


NO_JUMP = Jump(period=0, nbytes=0)


class Updates(NamedTuple):
    start: View  # Unless the updates are evenly spaced, this view covers them all.
    stride_bytes: int  # From one position's row to the next.
    inner: Jump = NO_JUMP  # Its period counts positions.
    outer: Jump = NO_JUMP  # Its period counts inner jumps.
    repeats: bool = False  # Whether a row is one element, broadcast.

    @property
    def are_even(self) -> bool:
        return not self.inner.period

    @property
    def are_equal(self) -> bool:
        return self.are_even and not self.stride_bytes


def _row_rank(view: View) -> int:
    """How many trailing axes are contiguous, or else are one element broadcast."""
    rank, shape = len(view.shape), view.unbroadcast().shape
    repeated = next((n for n in range(rank) if shape[rank - 1 - n] > 1), rank)
    return max(rank - contiguous_from(view.shape, view.strides), repeated)


def lay_out(builder: Builder, view: View, row_rank: int) -> tuple[Updates, int]:
    """Describe the updates for rows of up to `row_rank` axes, and return the rank that fits.

    They are copied only if the kernels cannot follow their strides, or would be slow to.
    """
    if view.is_contiguous:
        rank = len(view.shape) - row_rank
        row_bytes = prod(view.shape[rank:]) * view.dtype.itemsize
        return Updates(view, row_bytes if row_bytes < view.nbytes else 0), row_rank
    is_slow_to_read = view.nbytes > builder.tuning.small_bytes and wastes_cache_lines(view)
    if (_row_rank(view) < row_rank or is_slow_to_read) and not view.unbroadcast().is_contiguous:
        view = packed_once(builder, view)
    row_rank = min(row_rank, _row_rank(view))
    rank, itemsize = len(view.shape) - row_rank, view.dtype.itemsize
    axes = merge_axes(view.shape[:rank], view.strides[:rank])
    row = view.at(0, view.shape[rank:], view.strides[rank:])
    repeats = row.size > 1 and row.unbroadcast().size == 1
    if len(axes) <= 1:
        return Updates(view, axes[0][1] * itemsize if axes else 0, repeats=repeats), row_rank
    jumps_often = axes[-1][0] * row.size < _LEAST_BETWEEN_JUMPS and not builder.on_gpu
    if len(axes) > _MOST_AXES or jumps_often:
        return Updates(packed(builder, view), row.size * itemsize), row_rank
    (_, outer_stride), (middles, middle_stride), (inners, stride) = ((1, 0), *axes)[-_MOST_AXES:]
    inner = Jump(period=inners, nbytes=(middle_stride - inners * stride) * itemsize)
    outer = Jump(period=middles, nbytes=(outer_stride - middles * middle_stride) * itemsize)
    return Updates(view, stride * itemsize, inner, outer, repeats), row_rank
