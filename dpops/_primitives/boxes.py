"""The order in which a copy walks its elements, as boxes for kernels/primitives/copy.py."""

from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from dpops._core.dtypes import NAMES, real_part
from dpops._core.layout import CACHE_LINE_BYTES, DType, Shape, merge_axes, widest_word
from dpops._core.manifest import CONSTANTS

# A length, and the bytes from one element to the next in the result and in the source.
Axis = tuple[int, ...]
_WHOLE_CODES = {name: code for code, name in enumerate(CONSTANTS["whole_dtypes"])}


class Box(NamedTuple):
    to_offset: int
    from_offset: int
    elements: int
    axes: tuple[int, ...]  # innermost first, spread out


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


@lru_cache(maxsize=256)
def walk(
    shape: Shape,
    to: tuple[Shape, DType],
    source: tuple[Shape, DType],
    widest: int,
    aligns: bool,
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
        word = widest_word(run_bytes, widest, *(strides if aligns else ()))
        boxes = _tiled([(run_bytes // word, word, word), *axes], side)
        return Walk(f"copy_{word}", 0, 2 * word, boxes)

    to_part, from_part = real_part(to[1]), real_part(source[1])
    axes.append((to_bytes // to_part.itemsize, to_part.itemsize, from_part.itemsize))
    to_name, from_name = NAMES[to_part].removeprefix("u"), NAMES[from_part]
    family = f"cast_{to_name}_{'whole' if from_name in _WHOLE_CODES else from_name}"
    unit_bytes = to_part.itemsize + from_part.itemsize
    return Walk(family, _WHOLE_CODES.get(from_name, 0), unit_bytes, _tiled(_merged(axes), side))
