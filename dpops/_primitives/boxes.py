"""The order in which a copy walks its elements, as boxes for kernels/primitives/copy.py."""

from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from dpops._core.dtypes import NAMES, real_part
from dpops._core.layout import CACHE_LINE_BYTES, DType, Shape, ceil_div, merge_axes, widest_word
from dpops._core.manifest import CONSTANTS, FAMILIES

# A length, and the bytes from one element to the next in the result and in the source.
Axis = tuple[int, ...]
_TILE_ROWS: int = CONSTANTS["tile_rows"]
_INTEGER_CODES = {name: code for code, name in enumerate(CONSTANTS["integer_dtypes"])}


class Box(NamedTuple):
    to_offset: int
    from_offset: int
    units: int  # elements, or on a GPU tiles
    axes: tuple[int, ...]  # innermost first, spread out; on a GPU, after the tiles' numbers


class Walk(NamedTuple):
    family: str
    code: int  # of the source's dtype, where the kernel reads several
    unit_bytes: int
    boxes: tuple[Box, ...]


def _merged(axes: list[Axis]) -> list[Axis]:
    """In the result's order, innermost first."""
    outermost_first = sorted(axes, key=lambda axis: -abs(axis[1]))
    return list(merge_axes(*zip(*outermost_first, strict=True)))[::-1]


def _cut(axis: Axis, side: int) -> list[tuple[int, int, Axis, Axis]]:
    """The whole tiles and the ragged end: two offsets, an axis within a tile and one across."""
    length, to_stride, stride = axis
    tiles, rest = divmod(length, side)
    whole = (0, 0, (side, to_stride, stride), (tiles, side * to_stride, side * stride))
    ragged = (tiles * side * to_stride, tiles * side * stride, (rest, to_stride, stride), (1, 0, 0))
    return [part for part, is_there in ((whole, tiles), (ragged, rest)) if is_there]


def _box(to_offset: int, from_offset: int, axes: list[Axis]) -> Box:
    long_axes = [axis for axis in axes if axis[0] > 1]
    return Box(to_offset, from_offset, prod([axis[0] for axis in axes]), sum(long_axes, ()))


def _tiled(axes: list[Axis], side: int) -> tuple[Box, ...]:
    """Where the result's next element is far away in the source, go by tiles that both cache."""
    far = next((n for n, axis in enumerate(axes) if abs(axis[2]) >= CACHE_LINE_BYTES), len(axes))
    near = [n for n in range(far + 1, len(axes)) if 0 < abs(axes[n][2]) < CACHE_LINE_BYTES]
    if not near or abs(axes[far][1]) >= CACHE_LINE_BYTES:
        return (_box(0, 0, axes),)
    nearest = min(near, key=lambda n: abs(axes[n][2]))
    others = [axis for n, axis in enumerate(axes) if n > far and n != nearest]
    far_side = min(axes[far][0], side)
    pairs = product(_cut(axes[far], far_side), _cut(axes[nearest], side * side // far_side))
    return tuple(
        _box(a[0] + b[0], a[1] + b[1], [*axes[:far], a[2], b[2], a[3], b[3], *others])
        for a, b in pairs
    )


def _in_tiles(box: Box, tile: int, side: int, turns: bool = False) -> Box:
    """For a GPU, whose groups take up to `tile` elements. A turned tile is about `side` high."""
    axes = box.axes + (1, 0, 0) * max(2 - len(box.axes) // 3, 0)
    columns, down = axes[0], axes[3]
    widest = min(tile, 2 * side * side) // min(down, side) if turns else tile
    width, rows = ceil_div(columns, ceil_div(columns, widest)), box.units // columns
    height = min(tile // width, _TILE_ROWS)
    if turns and height > down:
        height -= height % down
    tiles = ceil_div(columns, width) * ceil_div(rows, height)
    return box._replace(units=tiles, axes=(width, height, rows, turns, *axes))


def _boxes(family: str, axes: list[Axis], side: int, on_gpu: bool) -> tuple[Box, ...]:
    """A GPU turns its tiles over if the source runs along another axis than the result does."""
    if not on_gpu:
        return _tiled(axes, side)
    tile, axes = FAMILIES["gpu"][family].tile, [axis for axis in axes if axis[0] > 1]
    nearer = [axis for axis in axes[1:] if 0 < abs(axis[2]) < abs(axes[0][2])]
    if not nearer:
        return tuple(_in_tiles(box, tile, side) for box in _tiled(axes, side))
    nearest = min(nearer, key=lambda axis: abs(axis[2]))
    axes.insert(1, axes.pop(axes.index(nearest, 1)))
    return (_in_tiles(_box(0, 0, axes), tile, side, turns=True),)


@lru_cache(maxsize=256)
def walk(
    shape: Shape,
    to: tuple[Shape, DType],
    source: tuple[Shape, DType],
    widest: int,
    on_gpu: bool,
    side: int,
) -> Walk:
    """For strides and dtypes, both complex or neither. Words divide `widest`."""
    to_bytes, from_bytes = to[1].itemsize, source[1].itemsize
    axes: list[Axis] = [
        (length, to_stride * to_bytes, stride * from_bytes)
        for length, to_stride, stride in zip(shape, to[0], source[0], strict=True)
    ]
    if to[1] == source[1] or (
        to_bytes == from_bytes and {to[1].kind, source[1].kind} == {"i", "u"}
    ):
        axes = _merged([*axes, (to_bytes, 1, 1)])
        run_bytes = axes.pop(0)[0] if axes and axes[0][1:] == (1, 1) else 1
        strides = [stride for axis in axes for stride in axis[1:]]
        word = widest_word(run_bytes, widest, *(strides if on_gpu else ()))
        family, axes = f"copy_{word}", [(run_bytes // word, word, word), *axes]
        return Walk(family, 0, 2 * word, _boxes(family, axes, side, on_gpu))

    to_part, from_part = real_part(to[1]), real_part(source[1])
    axes.append((to_bytes // to_part.itemsize, to_part.itemsize, from_part.itemsize))
    to_name, from_name = NAMES[to_part].removeprefix("u"), NAMES[from_part]
    family = f"cast_{to_name}_{'integer' if from_name in _INTEGER_CODES else from_name}"
    unit_bytes = to_part.itemsize + from_part.itemsize
    boxes = _boxes(family, _merged(axes), side, on_gpu)
    return Walk(family, _INTEGER_CODES.get(from_name, 0), unit_bytes, boxes)
