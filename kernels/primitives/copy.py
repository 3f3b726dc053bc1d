"""Copies and casts between arrays of any strides, any number of them in one launch.

A box is a block of elements with one source, dtype and set of strides. The host has ordered its
axes and chosen the tiles of a transposition: see dpops/_primitives/boxes.py.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.work import (
    GROUP_SIZE,
    Work,
    group_share,
    nth_part,
    switch,
    unrolled,
    words_in_flight,
)
from kernels.intrinsics.groups import barrier, item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.memory import load_pointer, local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.primitives.blocks import Block, Converter

# A box's entry in the table starts with the unit at which it ends, its source's number, its dtype's
# code and two byte offsets. Its axes follow, innermost first: a length and two strides in bytes.
_END, _SOURCE, _CODE, _TO_OFFSET, _FROM_OFFSET, _AXES = range(6)
# On a GPU, the tile's size, the box's row count and whether to transpose come before the axes.
_WIDTH, _HEIGHT, _ROWS, _TRANSPOSES, _GPU_AXES = range(_AXES, _AXES + 5)
TILE_ROWS = 512
_to_rows = local_array("to_rows", int64, TILE_ROWS)
# A CPU revisits a block's rows for their ragged ends, so they must stay cached. An estimate.
_BLOCK_ROWS = 128


class Boxes(NamedTuple):
    table: Int64s
    size: int  # The number of boxes.
    entry_words: int  # The length of an entry of the table, which has at least two axes.
    source: Bytes  # Without `has_addresses`, every box reads this.
    addresses: Int64s  # The address of each source.
    has_addresses: int


@device_function
def _box(boxes: Boxes, number: int) -> Int64s:
    return boxes.table + number * boxes.entry_words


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
    if boxes.has_addresses:
        source = load_pointer(boxes.addresses + box[_SOURCE])
    return source + box[_FROM_OFFSET]


@device_function
def _offsets(axis: Int64s, number: int) -> tuple[int, int]:
    """The byte offsets in the result and the source of a flat index over this axis and the rest."""
    to, at = 0, 0
    while number >= axis[0]:
        number, index = divide(number, axis[0])
        to, at, axis = to + index * axis[1], at + index * axis[2], axis + 3
    return to + number * axis[1], at + number * axis[2]


class _Order(NamedTuple):
    """How a group's items are laid over a tile: along its rows, or down its columns."""

    by_columns: bool
    line: int  # The length of a row, or of a column if `by_columns`.
    reciprocal: int  # The reciprocal of `line`.
    last: int  # The flat index of the tile's last element.


@device_function
def _order(by_columns: bool, width: int, height: int) -> _Order:
    line = height if by_columns else width
    return _Order(by_columns, line, reciprocal(line), width * height - 1)


@device_function
def _row_and_column(order: _Order, step: int) -> tuple[int, int]:
    place = min(int32(step * GROUP_SIZE + item_id()), int32(order.last))
    line, along = divide_small(place, order.line, order.reciprocal)
    return along if order.by_columns else line, line if order.by_columns else along


@device_function
def _is_in_tile(order: _Order, step: int) -> bool:
    return int32(step * GROUP_SIZE + item_id()) <= int32(order.last)


def tile_elements(converter: Converter) -> int:
    nbytes = converter.element.nbytes
    return GROUP_SIZE * min(words_in_flight(nbytes), 8, 32 // nbytes)


def copy_gpu(converter: Converter) -> Callable[..., None]:
    element, steps = converter.element, tile_elements(converter) // GROUP_SIZE
    private_elements = private_array(element, steps)
    # A transposed tile takes the place of the source's offsets. Each of its rows may be padded.
    tile_bytes = (steps * GROUP_SIZE + min(TILE_ROWS, steps * GROUP_SIZE // 2)) * element.nbytes
    from_rows = local_array("from_rows", int64, max(TILE_ROWS, tile_bytes // 8))

    def reader(fetch: Callable[[Bytes], Value]) -> Callable[..., None]:
        @device_function
        def read(step: int, order: _Order, source: Any, values: Pointer) -> None:
            (start, rows, stride), (row, column) = source, _row_and_column(order, step)
            values[step] = fetch(start + (rows[row] + column * stride))

        return unrolled(steps, read)

    @device_function
    def stage(step: int, order: _Order, tile: Pointer, pitch: int, values: Pointer) -> None:
        row, column = _row_and_column(order, step)
        if _is_in_tile(order, step):
            tile[int32(row * pitch + column)] = values[step]

    @device_function
    def unstage(step: int, order: _Order, tile: Pointer, pitch: int, values: Pointer) -> None:
        row, column = _row_and_column(order, step)
        values[step] = tile[int32(row * pitch + column)]

    @device_function
    def write(step: int, order: _Order, to: Any, values: Pointer) -> None:
        (start, rows, stride), (row, column) = to, _row_and_column(order, step)
        if _is_in_tile(order, step):
            pointer_to(element, start + (rows[row] + column * stride))[0] = values[step]

    read_all = switch([reader(fetch) for fetch in converter.fetches])
    stage_all, unstage_all = unrolled(steps, stage), unrolled(steps, unstage)
    write_all = unrolled(steps, write)

    def kernel(out: Bytes, boxes: Boxes, work: Work) -> None:
        """Unit: tiles. Their columns are a box's inner axis, and their rows all of its others.

        The group first lists the offsets of its rows, and the first barrier publishes the list. To
        transpose, it reads the tile by columns. The second barrier frees the list's memory for the
        tile, and after the third the group writes that by rows.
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
        source = (_source(boxes, box) + left * inner[2], from_rows(), inner[2])
        for row in range(item_id(), height, GROUP_SIZE):
            to[1][row], source[1][row] = _offsets(inner + 3, top + row)
        barrier()
        values, transposes = private_elements(), box[_TRANSPOSES] != 0
        reading, writing = _order(transposes, width, height), _order(False, width, height)
        read_all(box[_CODE], ((reading, source, values),))
        if transposes:
            # An odd pitch avoids bank conflicts.
            tile, pitch = pointer_to(element, source[1]), width | 1
            barrier()
            stage_all((reading, tile, pitch, values))
            barrier()
            unstage_all((writing, tile, pitch, values))
        write_all((writing, to, values))

    return kernel


def copy_cpu(converter: Converter) -> Callable[..., None]:
    move = converter.move

    @device_function
    def move_part(out: Bytes, boxes: Boxes, number: int, at: int, end: int) -> None:
        """Copy elements `at` to `end` of a box, in blocks over its two inner axes."""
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
        """Unit: elements, or bands if `bands` is not zero.

        A band is the same fraction of every box. Boxes that share the result's cache lines then
        write each line while it is still cached.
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
