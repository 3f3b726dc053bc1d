"""Copies and casts between arrays of any strides, any number of them in one launch.

A box is a block of elements with its own source, dtype and strides. The host has put its axes in a
good order, and cut a transposition into tiles, so the kernels simply walk the boxes in turn.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int64

from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share, unrolled
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import load_pointer, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function
from kernels.primitives.blocks import Block, Converter

# A box's row in the table. Its axes follow, innermost first: a length and two strides in bytes.
_END, _SOURCE, _CODE, _TO_OFFSET, _FROM_OFFSET, _AXES = range(6)
# Few enough to be in a CPU's cache for the second pass, over their ragged ends. An estimate.
_BLOCK_ROWS = 128
_held_places = private_array(int64, WORDS_PER_ITEM)


class Boxes(NamedTuple):
    table: Int64s
    size: int
    rank: int  # at least 2
    source: Bytes  # the only one, unless `listed`
    addresses: Int64s
    listed: int


@device_function
def _box(boxes: Boxes, number: int) -> Int64s:
    return boxes.table + number * (_AXES + 3 * boxes.rank)


@device_function
def _find_box(boxes: Boxes, element: int, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if _box(boxes, middle)[_END] <= element:
            low = middle + 1
        else:
            high = middle
    return low


@device_function
def _place(boxes: Boxes, number: int, element: int) -> tuple[int, Bytes, int]:
    """An element's offset in the result, its address in the source, and its number in its box."""
    box, source = _box(boxes, number), boxes.source
    within = element - (_box(boxes, number - 1)[_END] if number else 0)
    to, at, rest = box[_TO_OFFSET], box[_FROM_OFFSET], within
    axis = box + _AXES
    while rest >= axis[0]:
        rest, index = divide(rest, axis[0])
        to, at, axis = to + index * axis[1], at + index * axis[2], axis + 3
    if boxes.listed:
        source = load_pointer(boxes.addresses + box[_SOURCE])
    return to + rest * axis[1], source + (at + rest * axis[2]), within


def copy_gpu(converter: Converter) -> Callable[..., None]:
    element, fetch = converter.element, converter.fetch
    held_elements = private_array(element, WORDS_PER_ITEM)

    @device_function
    def hold(
        step: int, boxes: Boxes, numbers: Any, begin: int, end: int, held: Pointer, places: Pointer
    ) -> None:
        at = min(begin + step * GROUP_SIZE + item_id(), end - 1)
        number = _find_box(boxes, at, *numbers)
        places[step], source, _ = _place(boxes, number, at)
        held[step] = fetch(_box(boxes, number)[_CODE], (source,))

    hold_all = unrolled(WORDS_PER_ITEM, hold)

    def kernel(out: Bytes, boxes: Boxes, work: Work) -> None:
        """Unit: elements. An item owns elements a group's width apart."""
        begin, end = group_share(work)
        low = _find_box(boxes, begin, 0, boxes.size - 1)
        high = _find_box(boxes, end - 1, low, boxes.size - 1)
        held, places = held_elements(), _held_places()
        hold_all((boxes, (low, high), begin, end, held, places))
        for step in range(WORDS_PER_ITEM):
            if begin + step * GROUP_SIZE + item_id() < end:
                pointer_to(element, out + places[step])[0] = held[step]

    return kernel


def copy_cpu(converter: Converter) -> Callable[..., None]:
    move = converter.move

    def kernel(out: Bytes, boxes: Boxes, work: Work) -> None:
        """Unit: elements. An item moves a box's two inner axes at a time."""
        at, end = group_share(work)
        number = _find_box(boxes, at, 0, boxes.size - 1)
        while at < end:
            box = _box(boxes, number)
            inner, outer = box + _AXES, box + (_AXES + 3)
            to, source, within = _place(boxes, number, at)
            row, column = divide(within, inner[0])
            width, rows = min(inner[0] - column, end - at), 1
            if width == inner[0]:
                rows = min(outer[0] - divide(row, outer[0])[1], divide(end - at, width)[0])
                rows = min(rows, _BLOCK_ROWS)
            block = Block(out + to, (inner[1], outer[1]), source, (inner[2], outer[2]), width, rows)
            move(box[_CODE], (block,))
            at += width * rows
            number += at == box[_END]

    return kernel
