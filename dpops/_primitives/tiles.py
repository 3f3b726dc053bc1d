"""The tiles in which kernels/primitives/tiles.py walks a view, its values and its mask."""

from math import isqrt, prod
from typing import Any, NamedTuple

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import share_count
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, merge_axes

# The lanes of a CPU's vectors. A shorter row is not worth a separate loop.
LANES = 16
# This replaces the outermost axis's length, so that views that differ only in it share a table.
_UNBOUNDED = 1 << 62
_MOST_GPU_OFFSET = (1 << 30) - 1


class Axis(NamedTuple):
    """A length, and the bytes from one element to the next in each array."""

    length: int
    out: int
    values: int
    mask: int

    @property
    def strides(self) -> tuple[int, ...]:
        return self[1:]

    @property
    def input_stride(self) -> int:
        """The stride of the input that a tile should suit: the mask, or else the values."""
        return abs(self.mask or self.values)

    def backwards(self) -> "Axis":
        return Axis(self.length, *[-stride for stride in self.strides])


_NO_AXIS = Axis(1, 0, 0, 0)


class TileGrid(NamedTuple):
    starts: tuple[View, ...]  # The first element that is walked, in `out`, the values and the mask.
    columns: Axis
    rows: Axis
    others: tuple[Axis, ...]  # The axes that are not cut into tiles.
    width: int  # The size of a full tile.
    height: int

    @property
    def size(self) -> int:
        """The number of tiles."""
        tiles = ceil_div(self.columns.length, self.width) * ceil_div(self.rows.length, self.height)
        return tiles * prod([axis.length for axis in self.others])

    def record(self, builder: Builder) -> dict[str, Any]:
        """The kernels' `Tiling`. Tiles that share cache lines, in any array, follow each other."""
        columns, rows, width, height = self.columns, self.rows, self.width, self.height
        axes = [
            (ceil_div(columns.length, width), *[width * n for n in columns.strides], width, 0),
            (ceil_div(rows.length, height), *[height * n for n in rows.strides], 0, height),
            *[(*axis, 0, 0) for axis in self.others],
        ]
        # Each entry is (length, out, values, mask, column, row).
        axes = [axis for axis in axes if axis[0] > 1]
        axes.sort(key=lambda axis: min(abs(axis[1]), abs(axis[3]) or _UNBOUNDED))
        table = np.array(axes or [(0,) * 6], INT64)
        table[-1, 0] = _UNBOUNDED
        return {
            "table": builder.constant(table),
            "columns": columns.length,
            "rows": rows.length,
            "width": width,
            "height": height,
            "out": {"column": columns.out, "row": rows.out},
            "values": {"column": columns.values, "row": rows.values},
            "mask": {"column": columns.mask, "row": rows.mask},
        }


def follows(outer: Axis, inner: Axis, array: str) -> bool:
    """Whether, in this array, a step along `outer` continues where `inner` ends."""
    return bool(getattr(outer, array) == inner.length * getattr(inner, array))


def _tile_axes(axes: list[Axis], least: int, on_gpu: bool) -> tuple[Axis, Axis, bool]:
    """Remove a tile's columns and rows from `axes`, and say whether the input is transposed.

    The columns lie along the memory of `out`, unless a CPU would then loop over a few at a time.
    """
    columns = axes.pop(0)
    nearest = min(axes, key=lambda axis: axis.input_stride or _UNBOUNDED, default=_NO_AXIS)
    is_transposed = 0 < nearest.input_stride < min(columns.input_stride, CACHE_LINE_BYTES)
    if not on_gpu and axes and columns.length < LANES and not follows(axes[0], columns, "out"):
        longer = next((axis for axis in axes if axis.length >= LANES), max(axes))
        axes.remove(longer)
        return longer, columns, False
    if is_transposed and min(columns.length, nearest.length) >= LANES:
        axes.remove(nearest)
        return columns, nearest, True
    if not axes:
        return columns, _NO_AXIS, False
    rows = axes[0]
    if columns.length * rows.length < least:
        rows = next((axis for axis in axes if columns.length * axis.length >= least), max(axes))
    axes.remove(rows)
    return columns, rows, False


def tiling(builder: Builder, out: View, values: View, mask: View, most: int) -> TileGrid:
    """Cut non-empty views of one shape into tiles of up to `most` elements.

    A CPU's tiles may be larger if the input is transposed.
    """
    views = (out, values, mask)
    strides = [[stride * view.dtype.itemsize for stride in view.strides] for view in views]
    given = [Axis(*axis) for axis in zip(out.shape, *strides, strict=True)]
    starts = [0, 0, 0]

    def flipped(axis: Axis) -> Axis:
        for number, stride in enumerate(axis.strides):
            starts[number] += (axis.length - 1) * stride
        return axis.backwards()

    ascending = [flipped(axis) if axis.out < 0 else axis for axis in given]
    ascending.sort(key=lambda axis: -axis.out)
    axes = [Axis(*axis) for axis in merge_axes(*zip(_NO_AXIS, *ascending, strict=True))][::-1]
    axes = axes or [Axis(1, out.dtype.itemsize, 0, 0)]
    columns, rows, is_transposed = _tile_axes(axes, LANES * LANES // 2, builder.on_gpu)
    if is_transposed and rows.mask < 0:
        rows = flipped(rows)

    widest, tallest, side = most, most, builder.tuning.transpose_side
    if is_transposed and builder.on_gpu:
        widest = max(LANES, min(side, most // LANES))
    elif is_transposed:
        # Long sides help both the reads and the writes. But the scratch of all the staged tiles
        # together is limited to one bit for each element of `out`.
        stages_values = columns.values not in (0, values.dtype.itemsize)
        staged_bytes = 1 + values.dtype.itemsize * stages_values
        room = out.size // (8 * staged_bytes * share_count(builder, 2 * out.nbytes))
        most = max(most, min(room, 8 * side**2))
        widest = max(LANES, min(2 * side, isqrt(most // 2) & -LANES))
    elif abs(rows.mask) >= CACHE_LINE_BYTES and any(
        0 < abs(axis.mask) < CACHE_LINE_BYTES for axis in axes
    ):
        tallest = max(LANES, 2 * side)  # The next tile needs the same cache lines of the mask.
    if builder.on_gpu:
        widest = min(widest, 1 + _MOST_GPU_OFFSET // max(1, *map(abs, columns.strides)))
        tallest = min(tallest, 1 + _MOST_GPU_OFFSET // max(1, *map(abs, rows.strides)))
    width = min(columns.length, widest)
    if builder.on_gpu and rows.length > 1:  # Equal widths keep a row's last tile from idling.
        width = ceil_div(columns.length, ceil_div(columns.length, widest))
    height = min(rows.length, tallest, most // width)
    firsts = [view.at(at // view.dtype.itemsize) for view, at in zip(views, starts, strict=True)]
    return TileGrid(tuple(firsts), columns, rows, tuple(axes), width, height)
