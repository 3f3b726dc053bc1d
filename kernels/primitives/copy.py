"""Copies and casts between arrays of any strides, any number of them in one launch.

A box is a block of elements with its own source, dtype and strides. The host has put its axes in a
good order, and chosen the tiles in which a transposition is made.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import (
    GROUP_SIZE,
    Work,
    by_number,
    group_share,
    nth_part,
    unrolled,
    words_in_flight,
)
from kernels.intrinsics.groups import barrier, item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.memory import load_pointer, local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.primitives.blocks import Block, Converter

# A box's row in the table. Its axes follow, innermost first: a length and two strides in bytes.
_END, _SOURCE, _CODE, _TO_OFFSET, _FROM_OFFSET, _AXES = range(6)
# For a GPU, its tiles come before the axes: their size, the rows to cover, and whether to turn.
_WIDTH, _HEIGHT, _ROWS, _TURNS, _GPU_AXES = range(_AXES, _AXES + 5)
TILE_ROWS = 512
_to_rows, _from_rows = (local_array(name, int64, TILE_ROWS) for name in ("to_rows", "from_rows"))
# Few enough to be in a CPU's cache for the second pass, over their ragged ends. An estimate.
_BLOCK_ROWS = 128


class Boxes(NamedTuple):
    table: Int64s
    size: int
    row_words: int  # of the table, with room for at least two axes
    source: Bytes  # the only one, unless `listed`
    addresses: Int64s
    listed: int


@device_function
def _box(boxes: Boxes, number: int) -> Int64s:
    return boxes.table + number * boxes.row_words


@device_function
def _find_box(boxes: Boxes, unit: int) -> int:
    low, high = 0, boxes.size - 1
    while low < high:
        middle = (low + high) >> 1
        if _box(boxes, middle)[_END] <= unit:
            low = middle + 1
        else:
            high = middle
    return low


@device_function
def _first_unit(boxes: Boxes, number: int) -> int:
    return _box(boxes, number - 1)[_END] if number else 0


@device_function
def _source(boxes: Boxes, box: Int64s) -> Bytes:
    source = boxes.source
    if boxes.listed:
        source = load_pointer(boxes.addresses + box[_SOURCE])
    return source + box[_FROM_OFFSET]


@device_function
def _offsets(axis: Int64s, number: int) -> tuple[int, int]:
    """In the result and in the source, of a place that counts along this axis and those after."""
    to, at = 0, 0
    while number >= axis[0]:
        number, index = divide(number, axis[0])
        to, at, axis = to + index * axis[1], at + index * axis[2], axis + 3
    return to + number * axis[1], at + number * axis[2]


class _Order(NamedTuple):
    """In which the items of a group lie over a tile: along its rows, or down its columns."""

    is_down: bool
    line: int
    reciprocal: int
    last: int


@device_function
def _order(is_down: bool, width: int, height: int) -> _Order:
    line = height if is_down else width
    return _Order(is_down, line, reciprocal(line), width * height - 1)


@device_function
def _row_and_column(order: _Order, step: int) -> tuple[int, int]:
    place = min(int32(step * GROUP_SIZE + item_id()), int32(order.last))
    line, along = divide_small(place, order.line, order.reciprocal)
    return along if order.is_down else line, line if order.is_down else along


@device_function
def _is_own(order: _Order, step: int) -> bool:
    return int32(step * GROUP_SIZE + item_id()) <= int32(order.last)


def tile_elements(converter: Converter) -> int:
    nbytes = converter.element.nbytes
    return GROUP_SIZE * min(words_in_flight(nbytes), 8, 32 // nbytes)


def copy_gpu(converter: Converter) -> Callable[..., None]:
    element, steps = converter.element, tile_elements(converter) // GROUP_SIZE
    held_elements = private_array(element, steps)
    turned_tile = local_array("turned_tile", element, steps * GROUP_SIZE + TILE_ROWS)

    def reader(fetch: Callable[[Bytes], Value]) -> Callable[..., None]:
        @device_function
        def read(step: int, order: _Order, source: Any, held: Pointer) -> None:
            (start, rows, stride), (row, column) = source, _row_and_column(order, step)
            held[step] = fetch(start + (rows[row] + column * stride))

        return unrolled(steps, read)

    @device_function
    def put_down(step: int, order: _Order, tile: Pointer, pitch: int, held: Pointer) -> None:
        row, column = _row_and_column(order, step)
        if _is_own(order, step):
            tile[int32(row * pitch + column)] = held[step]

    @device_function
    def pick_up(step: int, order: _Order, tile: Pointer, pitch: int, held: Pointer) -> None:
        row, column = _row_and_column(order, step)
        held[step] = tile[int32(row * pitch + column)]

    @device_function
    def write(step: int, order: _Order, to: Any, held: Pointer) -> None:
        (start, rows, stride), (row, column) = to, _row_and_column(order, step)
        if _is_own(order, step):
            pointer_to(element, start + (rows[row] + column * stride))[0] = held[step]

    read_all = by_number([reader(fetch) for fetch in converter.fetches])
    put_all, pick_all, write_all = (unrolled(steps, own) for own in (put_down, pick_up, write))

    def kernel(out: Bytes, boxes: Boxes, work: Work) -> None:
        """Unit: tiles. Their columns are a box's inner axis, and their rows all of its others.

        The first barrier ends the finding of the rows. Where the source runs down the columns,
        the tile is read that way, and the second lets it be written along the rows.
        """
        unit = group_share(work)[0]
        number = _find_box(boxes, unit)
        box = _box(boxes, number)
        inner, width, height = box + _GPU_AXES, box[_WIDTH], box[_HEIGHT]
        across = divide(inner[0] + width - 1, width)[0]
        band, strip = divide(unit - _first_unit(boxes, number), across)
        top, left = band * height, strip * width
        width, height = min(width, inner[0] - left), min(height, box[_ROWS] - top)
        to = (out + (box[_TO_OFFSET] + left * inner[1]), _to_rows(), inner[1])
        source = (_source(boxes, box) + left * inner[2], _from_rows(), inner[2])
        for row in range(item_id(), height, GROUP_SIZE):
            to[1][row], source[1][row] = _offsets(inner + 3, top + row)
        barrier()
        held, turns = held_elements(), box[_TURNS] != 0
        reading, writing = _order(turns, width, height), _order(False, width, height)
        read_all(box[_CODE], ((reading, source, held),))
        if turns:
            tile, pitch = turned_tile(), width | 1  # odd, so that a column spans the banks
            put_all((reading, tile, pitch, held))
            barrier()
            pick_all((writing, tile, pitch, held))
        write_all((writing, to, held))

    return kernel


def copy_cpu(converter: Converter) -> Callable[..., None]:
    move = converter.move

    @device_function
    def move_part(out: Bytes, boxes: Boxes, number: int, at: int, end: int) -> None:
        """These elements of a box, its two inner axes at a time."""
        box = _box(boxes, number)
        inner, outer = box + _AXES, box + (_AXES + 3)
        while at < end:
            to, offset = _offsets(inner, at)
            row, column = divide(at, inner[0])
            width, rows = min(inner[0] - column, end - at), 1
            if width == inner[0]:
                rows = min(outer[0] - divide(row, outer[0])[1], divide(end - at, width)[0])
                rows = min(rows, _BLOCK_ROWS)
            corner, source = out + (box[_TO_OFFSET] + to), _source(boxes, box) + offset
            block = Block(corner, (inner[1], outer[1]), source, (inner[2], outer[2]), width, rows)
            move(box[_CODE], (block,))
            at += width * rows

    def kernel(out: Bytes, boxes: Boxes, bands: int, work: Work) -> None:
        """Unit: elements or, with `bands`, those.

        A band is a part of every box, so that boxes which share the result's lines write each
        while it is in the cache.
        """
        begin, end = group_share(work)
        low = 0 if bands else _find_box(boxes, begin)
        high = boxes.size - 1 if bands else _find_box(boxes, end - 1)
        for band in range(begin, end if bands else begin + 1):
            for number in range(low, high + 1):
                first = _first_unit(boxes, number)
                size = _box(boxes, number)[_END] - first
                at, stop = max(begin - first, 0), min(end - first, size)
                if bands:
                    at, stop = nth_part(size, band, bands)
                move_part(out, boxes, number, at, stop)

    return kernel
