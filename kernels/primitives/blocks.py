"""How the copy kernels read one element, and how a CPU item moves a block of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernels.common.moves import copy_rows
from kernels.common.work import switch
from kernels.intrinsics.memory import load, pointer_to, store, transpose_square
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reverse, where

# One kernel reads all of these: a box's code is its dtype's index in this list.
INTEGER_DTYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
_LANES = 8


class Block(NamedTuple):
    """Rows of elements. Each pair of strides has the bytes to the next element and the next row."""

    to: Bytes
    to_strides: tuple[int, int]
    source: Bytes
    strides: tuple[int, int]
    width: int
    rows: int


class Converter(NamedTuple):
    element: Vector  # The type of the result's elements.
    fetches: Sequence[Callable[[Bytes], Value]]  # `fetches[code](address)` converts one element.
    move: Callable[..., None]  # `move(code, (block,))` converts a block.


def _move_elements(read: Callable[[Bytes], Value]) -> Callable[..., None]:
    @device_function
    def move(block: Block, first: int) -> None:
        for row in range(block.rows):
            to, source = block.to + row * block.to_strides[1], block.source + row * block.strides[1]
            for at in range(first, block.width):
                store(to + at * block.to_strides[0], read(source + at * block.strides[0]))

    return move


def _move_vectors(word: Vector) -> Callable[[Block], int]:
    """Make a vectorised copy into contiguous rows, which returns how many columns it has moved.

    It handles a source that is reversed, has a step of two, or is transposed.
    """
    size = word.nbytes
    if size > 4:  # Scalar copies of such words already use all the memory's bandwidth.
        return device_function(lambda block: 0)
    lanes = 16 // size
    vector, pairs = (Vector(f"uint{bits * size}", lanes) for bits in (8, 16))

    @device_function
    def move(block: Block) -> int:
        to, (_, to_stride), source, (step, stride), width, rows = block
        vector_end = width & -lanes
        if step == -size:
            for row in range(rows):
                for at in range(0, vector_end * size, 16):
                    values = load(vector, source + (row * stride - at - 16 + size))
                    store(to + (row * to_stride + at), reverse(values))
        elif step == 2 * size:
            vector_end = (width - 1) & -lanes  # Loading a pair at the last word would over-read.
            for row in range(rows):
                for at in range(0, vector_end * size, 16):
                    values = convert(load(pairs, source + (row * stride + 2 * at)), vector)
                    store(to + (row * to_stride + at), values)
        elif stride == size and rows >= lanes:
            for next_row in range(0, rows, lanes):
                row = min(next_row, rows - lanes)
                for at in range(0, vector_end, lanes):
                    corner = to + (row * to_stride + at * size)
                    first = source + (row * size + at * step)
                    transpose_square(vector, corner, to_stride, first, step)
        else:
            vector_end = 0
        return vector_end

    return move


def plain(word: Vector) -> Converter:
    word_bytes, move_vectors = word.nbytes, _move_vectors(word)
    move_words = _move_elements(device_function(lambda source: load(word, source)))

    @device_function
    def move(block: Block) -> None:
        to, to_strides, source, strides, width, rows = block
        if to_strides[0] == word_bytes and strides[0] == word_bytes:
            copy_rows(to, to_strides[1], source, strides[1], width * word_bytes, rows)
            return
        moved = move_vectors(block) if to_strides[0] == word_bytes else 0
        if moved < width:
            move_words(block, moved)

    fetch = device_function(lambda source: pointer_to(word, source)[0])
    return Converter(word, [fetch], switch([move]))


def _cast(dtype: str, source_dtype: str) -> tuple[Callable[..., Value], Callable[..., None]]:
    stored = source_dtype.replace("bool", "uint8")
    one, several = Vector(stored), Vector(stored, _LANES)
    result, results = Vector(dtype), Vector(dtype, _LANES)
    to_bytes, from_bytes = result.nbytes, one.nbytes
    value_of: Callable[[Value], Value] = device_function(lambda bits: bits)
    if source_dtype == "bool":  # Any non-zero byte becomes 1.
        value_of = device_function(lambda bits: (bits | (0 - bits)) >> 7)
    elif one.dtype.kind == "f" and result.dtype.kind == "i":  # The wrap also serves uint64.
        value_of = device_function(lambda x: where(x >= 2.0**63, x - 2.0**64, x))
    fetch = device_function(lambda source: convert(value_of(pointer_to(one, source)[0]), result))
    move_singly = _move_elements(fetch)

    @device_function
    def move(block: Block) -> None:
        to, to_strides, source, strides, width, rows = block
        vector_end = (
            width & -_LANES if to_strides[0] == to_bytes and strides[0] == from_bytes else 0
        )
        for row in range(rows if vector_end else 0):
            for at in range(0, vector_end, _LANES):
                values = value_of(load(several, source + (row * strides[1] + at * from_bytes)))
                store(to + (row * to_strides[1] + at * to_bytes), convert(values, results))
        if vector_end < width:
            move_singly(block, vector_end)

    return fetch, move


def casting(dtype: str, source: str) -> Converter:
    """`source` is a float dtype, or "integer" for all of INTEGER_DTYPES."""
    names = INTEGER_DTYPES if source == "integer" else [source]
    casts = [_cast(dtype, name) for name in names]
    fetches, moves = zip(*casts, strict=True)
    return Converter(Vector(dtype), fetches, switch(moves))
