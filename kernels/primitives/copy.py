"""Copies and casts between arrays of any strides, any number of them in one launch.

A box is a block of elements with its own source, dtype and strides. The host has put its axes in a
good order, and cut a transposition into tiles, so the kernels simply walk the boxes in turn.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64

from kernels.common.moves import copy_rows
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, by_number, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import load, load_pointer, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, Value, Vector, device_function
from kernels.intrinsics.vectors import convert

# One kernel reads all of these: a box's code is its dtype's place in the list.
WHOLE_DTYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
# A box's row in the table. Its axes follow, innermost first: a length and two strides in bytes.
_END, _SOURCE, _CODE, _TO_OFFSET, _FROM_OFFSET, _AXES = range(6)
_LANES = 8
_held_places = private_array(int64, WORDS_PER_ITEM)


class Boxes(NamedTuple):
    table: Int64s
    size: int
    rank: int  # at least 2
    source: Bytes  # the only one, unless `listed`
    addresses: Int64s
    listed: int


class Block(NamedTuple):
    """Rows of elements. The strides are from element to element, and from row to row."""

    to: Bytes
    to_strides: tuple[int, int]
    source: Bytes
    strides: tuple[int, int]
    width: int
    rows: int


class Converter(NamedTuple):
    """Each function takes a box's code and a tuple."""

    element: Vector  # of the result
    fetch: Callable[..., Value]  # (address,): one element
    move: Callable[..., None]  # (block,)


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

    def kernel(out: Bytes, boxes: Boxes, work: Work) -> None:
        """Unit: elements. An item owns elements a group's width apart."""
        begin, end = group_share(work)
        low = _find_box(boxes, begin, 0, boxes.size - 1)
        high = _find_box(boxes, end - 1, low, boxes.size - 1)
        held, places = held_elements(), _held_places()
        for step in range(WORDS_PER_ITEM):
            at = min(begin + step * GROUP_SIZE + item_id(), end - 1)
            number = _find_box(boxes, at, low, high)
            places[step], source, _ = _place(boxes, number, at)
            held[step] = fetch(_box(boxes, number)[_CODE], (source,))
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
            block = Block(out + to, (inner[1], outer[1]), source, (inner[2], outer[2]), width, rows)
            move(box[_CODE], (block,))
            at += width * rows
            number += at == box[_END]

    return kernel


def _move_elements(read: Callable[[Bytes], Value]) -> Callable[..., None]:
    @device_function
    def move(block: Block, first: int) -> None:
        for row in range(block.rows):
            to, source = block.to + row * block.to_strides[1], block.source + row * block.strides[1]
            for at in range(first, block.width):
                store(to + at * block.to_strides[0], read(source + at * block.strides[0]))

    return move


def plain(word: Vector) -> Converter:
    word_bytes = word.nbytes
    move_words = _move_elements(device_function(lambda source: load(word, source)))

    @device_function
    def move(block: Block) -> None:
        to, to_strides, source, strides, width, rows = block
        if to_strides[0] == word_bytes and strides[0] == word_bytes:
            copy_rows(to, to_strides[1], source, strides[1], width * word_bytes, rows)
        else:
            move_words(block, 0)

    fetch = device_function(lambda source: pointer_to(word, source)[0])
    return Converter(word, by_number([fetch]), by_number([move]))


def _cast(dtype: str, source_dtype: str) -> tuple[Callable[..., Value], Callable[..., None]]:
    stored = source_dtype.replace("bool", "uint8")
    one, several = Vector(stored), Vector(stored, _LANES)
    result, results = Vector(dtype), Vector(dtype, _LANES)
    to_bytes, from_bytes = result.nbytes, one.nbytes
    value_of: Callable[[Value], Value] = device_function(lambda bits: bits)
    if source_dtype == "bool":  # any non-zero byte is 1
        value_of = device_function(lambda bits: (bits | (0 - bits)) >> 7)
    fetch = device_function(lambda source: convert(value_of(pointer_to(one, source)[0]), result))
    move_singly = _move_elements(fetch)

    @device_function
    def move(block: Block) -> None:
        to, to_strides, source, strides, width, rows = block
        whole = width & -_LANES if to_strides[0] == to_bytes and strides[0] == from_bytes else 0
        for row in range(rows if whole else 0):
            for at in range(0, whole, _LANES):
                values = value_of(load(several, source + (row * strides[1] + at * from_bytes)))
                store(to + (row * to_strides[1] + at * to_bytes), convert(values, results))
        if whole < width:
            move_singly(block, whole)

    return fetch, move


def casting(dtype: str, source: str) -> Converter:
    """`source` is a float dtype, or "whole" for all of WHOLE_DTYPES."""
    casts = [_cast(dtype, own) for own in (WHOLE_DTYPES if source == "whole" else [source])]
    fetches, moves = zip(*casts, strict=True)
    return Converter(Vector(dtype), by_number(fetches), by_number(moves))
