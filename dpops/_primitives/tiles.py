"""The tiles in which kernels/primitives/tiles.py walks a view, its values and its mask."""

from math import isqrt, prod
from typing import Any, NamedTuple

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import share_count
from dpops._core.layout import CACHE_LINE_BYTES, View, ceil_div, merge_axes

# Of a CPU's vectors. A shorter row is not worth a loop of its own.
LANES = 16
# Stands for the length of the outermost axis, so that views of one pattern share a table.
_ENDLESS = 1 << 62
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
    def guide(self) -> int:
        """The stride of the other array that a tile should suit: the mask, or else the values."""
        return abs(self.mask or self.values)

    def backwards(self) -> "Axis":
        return Axis(self.length, *[-stride for stride in self.strides])


_NO_AXIS = Axis(1, 0, 0, 0)


class Tiling(NamedTuple):
    starts: tuple[View, ...]  # the first element that is walked, in each array
    columns: Axis
    rows: Axis
    others: tuple[Axis, ...]
    width: int
    height: int

    @property
    def size(self) -> int:
        """In tiles."""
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
        axes = [axis for axis in axes if axis[0] > 1]
        axes.sort(key=lambda axis: min(abs(axis[1]), abs(axis[3]) or _ENDLESS))
        table = np.array(axes or [(0,) * 6], INT64)
        table[-1, 0] = _ENDLESS
        return {
            "table": builder.constant(table),
            "columns": columns.length,
            "rows": rows.length,
            "width": width,
            "height": height,
            "out": (columns.out, rows.out),
            "values": (columns.values, rows.values),
            "mask": (columns.mask, rows.mask),
        }


def follows(outer: Axis, inner: Axis, array: str) -> bool:
    """Whether, in this array, a step along `outer` continues where `inner` ends."""
    return bool(getattr(outer, array) == inner.length * getattr(inner, array))


def _tile_axes(axes: list[Axis], least: int, on_gpu: bool) -> tuple[Axis, Axis, bool]:
    """Take a tile's columns and rows from `axes`, and say whether the guide runs down the rows.

    The columns lie along the memory of `out`, unless a CPU would then loop over a few at a time.
    """
    columns = axes.pop(0)
    nearest = min(axes, key=lambda axis: axis.guide or _ENDLESS, default=_NO_AXIS)
    is_turned = 0 < nearest.guide < min(columns.guide, CACHE_LINE_BYTES)
    if not on_gpu and axes and columns.length < LANES and not follows(axes[0], columns, "out"):
        longer = next((axis for axis in axes if axis.length >= LANES), max(axes))
        axes.remove(longer)
        return longer, columns, False
    if is_turned and min(columns.length, nearest.length) >= LANES:
        axes.remove(nearest)
        return columns, nearest, True
    if not axes:
        return columns, _NO_AXIS, False
    rows = axes[0]
    if columns.length * rows.length < least:
        rows = next((axis for axis in axes if columns.length * axis.length >= least), max(axes))
    axes.remove(rows)
    return columns, rows, False


def tiling(builder: Builder, out: View, values: View, mask: View, most: int) -> Tiling:
    """For views of one shape that is not empty, in tiles of up to `most` elements.

    A CPU's tile is larger where it is turned over.
    """
    views = (out, values, mask)
    strides = [[stride * own.dtype.itemsize for stride in own.strides] for own in views]
    given = [Axis(*axis) for axis in zip(out.shape, *strides, strict=True)]
    starts = [0, 0, 0]

    def turned_round(axis: Axis) -> Axis:
        for number, stride in enumerate(axis.strides):
            starts[number] += (axis.length - 1) * stride
        return axis.backwards()

    rising = [turned_round(axis) if axis.out < 0 else axis for axis in given]
    rising.sort(key=lambda axis: -axis.out)
    axes = [Axis(*axis) for axis in merge_axes(*zip(_NO_AXIS, *rising, strict=True))][::-1]
    axes = axes or [Axis(1, out.dtype.itemsize, 0, 0)]
    columns, rows, is_turned = _tile_axes(axes, LANES * LANES // 2, builder.on_gpu)
    if is_turned and rows.mask < 0:
        rows = turned_round(rows)

    widest, tallest = most, most
    if is_turned and builder.on_gpu:
        widest = max(LANES, min(builder.tuning.transpose_side, most // LANES))
    elif is_turned:
        # Long runs pay both ways. All the staged tiles together still get only a bit an element.
        staged_bytes = 1 + values.dtype.itemsize * (
            columns.values not in (0, values.dtype.itemsize)
        )
        room = out.size // (8 * staged_bytes * share_count(builder, 2 * out.nbytes))
        most = max(most, min(room, 8 * builder.tuning.transpose_side**2))
        widest = max(LANES, min(2 * builder.tuning.transpose_side, isqrt(most // 2) & -LANES))
    elif abs(rows.mask) >= CACHE_LINE_BYTES > min([abs(a.mask) or _ENDLESS for a in [*axes, rows]]):
        tallest = max(
            LANES, 2 * builder.tuning.transpose_side
        )  # the next tile needs the same lines
    if builder.on_gpu:
        widest = min(widest, 1 + _MOST_GPU_OFFSET // max(1, *map(abs, columns.strides)))
        tallest = min(tallest, 1 + _MOST_GPU_OFFSET // max(1, *map(abs, rows.strides)))
    width = min(columns.length, widest)
    if builder.on_gpu and rows.length > 1:  # or a row's last tile could leave most items idle
        width = ceil_div(columns.length, ceil_div(columns.length, widest))
    height = min(rows.length, tallest, most // width)
    firsts = [own.at(at // own.dtype.itemsize) for own, at in zip(views, starts, strict=True)]
    return Tiling(tuple(firsts), columns, rows, tuple(axes), width, height)
