"""The order in which a copy walks its elements, as boxes for kernels/primitives/copy.py."""

from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from dpops._core.dtypes import NAMES, real_part
from dpops._core.layout import CACHE_LINE_BYTES, DType, Shape, ceil_div, merge_axes, widest_word
from dpops._core.manifest import CONSTANTS, FAMILIES

# An axis is a length, a stride in the result and a stride in the source. Strides are in bytes.
_Axis = tuple[int, ...]
_NO_AXIS = (1, 0, 0)
_TILE_ROWS: int = CONSTANTS["tile_rows"]
_INTEGER_CODES = {name: code for code, name in enumerate(CONSTANTS["integer_dtypes"])}


class Box(NamedTuple):
    to_offset: int
    from_offset: int
    units: int  # The number of elements, or on a GPU of tiles.
    # The rest of the box's entry in the kernel's table: three numbers for each axis, innermost
    # first. On a GPU, four numbers that describe the tiles come before them.
    geometry: tuple[int, ...]


class _Piece(NamedTuple):
    """Equal tiles along one axis."""

    to_offset: int
    from_offset: int
    within: _Axis  # It goes through one tile.
    across: _Axis  # It goes from tile to tile.


class CopyLayout(NamedTuple):
    family: str
    code: int  # The source's dtype, for a kernel that reads several.
    unit_bytes: int  # The bytes read and written for one element.
    boxes: tuple[Box, ...]


def _merged(axes: list[_Axis]) -> list[_Axis]:
    """The fewest axes, in the order of the result's memory, innermost first."""
    outermost_first = sorted(axes, key=lambda axis: -abs(axis[1]))
    return list(merge_axes(*zip(*outermost_first, strict=True)))[::-1]


def _cut(axis: _Axis, side: int) -> list[_Piece]:
    """Cut an axis into its full tiles and its ragged end."""
    length, to_stride, stride = axis
    tiles, rest = divmod(length, side)
    to_step, step = side * to_stride, side * stride
    full = _Piece(0, 0, within=(side, to_stride, stride), across=(tiles, to_step, step))
    ragged = _Piece(tiles * to_step, tiles * step, (rest, to_stride, stride), across=_NO_AXIS)
    return [piece for piece, count in ((full, tiles), (ragged, rest)) if count]


def _box(to_offset: int, from_offset: int, axes: list[_Axis]) -> Box:
    long_axes = [axis for axis in axes if axis[0] > 1]
    return Box(to_offset, from_offset, prod([axis[0] for axis in axes]), sum(long_axes, ()))


def _tiled(axes: list[_Axis], side: int) -> tuple[Box, ...]:
    """If neighbours in the result are far apart in the source, use tiles that stay in the cache."""
    far = next((n for n, axis in enumerate(axes) if abs(axis[2]) >= CACHE_LINE_BYTES), len(axes))
    near = [n for n in range(far + 1, len(axes)) if 0 < abs(axes[n][2]) < CACHE_LINE_BYTES]
    if not near or abs(axes[far][1]) >= CACHE_LINE_BYTES:
        return (_box(0, 0, axes),)
    nearest = min(near, key=lambda n: abs(axes[n][2]))
    others = [axis for n, axis in enumerate(axes) if n > far and n != nearest]
    far_side = min(axes[far][0], side)
    boxes = []
    for a, b in product(_cut(axes[far], far_side), _cut(axes[nearest], side * side // far_side)):
        tiled_axes = [*axes[:far], a.within, b.within, a.across, b.across, *others]
        boxes.append(_box(a.to_offset + b.to_offset, a.from_offset + b.from_offset, tiled_axes))
    return tuple(boxes)


def _with_gpu_tiles(box: Box, tile: int, side: int, transposes: bool = False) -> Box:
    """A group takes up to `tile` elements. A transposed tile is about `side` rows high."""
    axes = box.geometry + _NO_AXIS * max(2 - len(box.geometry) // 3, 0)
    columns, down = axes[0], axes[3]
    widest = min(tile, 2 * side * side) // min(down, side) if transposes else tile
    width, rows = ceil_div(columns, ceil_div(columns, widest)), box.units // columns
    height = min(tile // width, _TILE_ROWS)
    if transposes and height > down:
        height -= height % down
    tiles = ceil_div(columns, width) * ceil_div(rows, height)
    return box._replace(units=tiles, geometry=(width, height, rows, transposes, *axes))


def _boxes(family: str, axes: list[_Axis], side: int, on_gpu: bool) -> tuple[Box, ...]:
    """A GPU transposes its tiles if the source's innermost axis is not the result's."""
    if not on_gpu:
        return _tiled(axes, side)
    tile, axes = FAMILIES["gpu"][family].tile, [axis for axis in axes if axis[0] > 1]
    nearer = [axis for axis in axes[1:] if 0 < abs(axis[2]) < abs(axes[0][2])]
    if not nearer:
        return tuple(_with_gpu_tiles(box, tile, side) for box in _tiled(axes, side))
    nearest = min(nearer, key=lambda axis: abs(axis[2]))
    axes.insert(1, axes.pop(axes.index(nearest, 1)))
    return (_with_gpu_tiles(_box(0, 0, axes), tile, side, transposes=True),)


@lru_cache(maxsize=256)
def copy_layout(
    shape: Shape,
    to: tuple[Shape, DType],
    source: tuple[Shape, DType],
    widest: int,
    on_gpu: bool,
    side: int,
) -> CopyLayout:
    """`to` and `source` are strides and a dtype. Both dtypes must be complex, or neither.

    A copy with no cast moves words whose size divides `widest`.
    """
    (to_strides, to_dtype), (from_strides, from_dtype) = to, source
    to_bytes, from_bytes = to_dtype.itemsize, from_dtype.itemsize
    axes: list[_Axis] = [
        (length, to_stride * to_bytes, stride * from_bytes)
        for length, to_stride, stride in zip(shape, to_strides, from_strides, strict=True)
    ]
    only_sign_differs = to_bytes == from_bytes and {to_dtype.kind, from_dtype.kind} == {"i", "u"}
    if to_dtype == from_dtype or only_sign_differs:
        axes = _merged([*axes, (to_bytes, 1, 1)])
        span_bytes = axes.pop(0)[0] if axes and axes[0][1:] == (1, 1) else 1
        strides = [stride for axis in axes for stride in axis[1:]]
        word = widest_word(span_bytes, widest, *(strides if on_gpu else ()))
        family, axes = f"copy_{word}", [(span_bytes // word, word, word), *axes]
        return CopyLayout(family, 0, 2 * word, _boxes(family, axes, side, on_gpu))

    to_part, from_part = real_part(to_dtype), real_part(from_dtype)
    axes.append((to_bytes // to_part.itemsize, to_part.itemsize, from_part.itemsize))
    to_name, from_name = NAMES[to_part].removeprefix("u"), NAMES[from_part]
    family = f"cast_{to_name}_{'integer' if from_name in _INTEGER_CODES else from_name}"
    unit_bytes = to_part.itemsize + from_part.itemsize
    boxes = _boxes(family, _merged(axes), side, on_gpu)
    return CopyLayout(family, _INTEGER_CODES.get(from_name, 0), unit_bytes, boxes)
