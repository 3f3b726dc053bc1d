"""How the kernels find each position's update. Broadcast ones are never written out."""

from math import prod
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.layout import View, contiguous_from, is_read_across, merge_axes
from dpops._primitives.copy import packed, packed_once

_AXES = 3
# A CPU starts its loop anew after each run of evenly spaced updates.
_SHORTEST_RUN = 8


class Updates(NamedTuple):
    start: View  # all of them, where they are not even
    stride_bytes: int
    jumps: tuple[int, ...] = (0, 0, 0, 0)  # the kernels' two `Jump` records
    repeats: bool = False  # whether a row is one element, many times

    @property
    def are_even(self) -> bool:
        return not self.jumps[0]

    @property
    def are_equal(self) -> bool:
        return self.are_even and not self.stride_bytes


def _row_rank(view: View) -> int:
    """The trailing axes that are contiguous, or one element."""
    rank, shape = len(view.shape), view.once().shape
    repeated = next((n for n in range(rank) if shape[rank - 1 - n] > 1), rank)
    return max(rank - contiguous_from(view.shape, view.strides), repeated)


def lay_out(builder: Builder, view: View, row_rank: int) -> tuple[Updates, int]:
    """For updates in the order of the walk. Also how many of its row's axes they can follow."""
    if view.is_contiguous:
        rank = len(view.shape) - row_rank
        row_bytes = prod(view.shape[rank:]) * view.dtype.itemsize
        return Updates(view, row_bytes if row_bytes < view.nbytes else 0), row_rank
    is_large = view.nbytes > builder.tuning.small_bytes
    if (
        _row_rank(view) < row_rank or (is_large and is_read_across(view))
    ) and not view.once().is_contiguous:
        view = packed_once(builder, view)
    row_rank = min(row_rank, _row_rank(view))
    rank, itemsize = len(view.shape) - row_rank, view.dtype.itemsize
    axes = merge_axes(view.shape[:rank], view.strides[:rank])
    row = view.at(0, view.shape[rank:], view.strides[rank:])
    repeats = row.size > 1 and row.once().size == 1
    if len(axes) <= 1:
        return Updates(view, axes[0][1] * itemsize if axes else 0, repeats=repeats), row_rank
    if len(axes) > _AXES or (axes[-1][0] * row.size < _SHORTEST_RUN and not builder.on_gpu):
        return Updates(packed(builder, view), prod(view.shape[rank:]) * itemsize), row_rank
    (_, outer), (middles, middle), (inners, inner) = ((1, 0), *axes)[-_AXES:]
    jumps = (
        inners,
        (middle - inners * inner) * itemsize,
        middles,
        (outer - middles * middle) * itemsize,
    )
    return Updates(view, inner * itemsize, jumps, repeats), row_rank
