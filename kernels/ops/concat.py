"""Concat. Each input is a piece: the same number of rows, and some of the result's columns.

What a column is, and what happens to it on the way, is up to a `Mover`.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint8

from kernels.common.moves import copy_rows, stream_bytes
from kernels.common.teams import Teams, copy_part, team_part
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import fence, item_id
from kernels.intrinsics.integers import divide, divide_small, pick, reciprocal
from kernels.intrinsics.memory import load_pointer, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Index, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert

DIRECT_PIECES = 4
# Rows that one item of the tall GPU kernel copies. Measured on an NVIDIA H100.
ROWS_PER_ITEM = 16
# Narrow rows are assembled in a buffer of this size, in a core's first-level cache.
STAGE_BYTES = 8192
_stage = private_array(uint8, STAGE_BYTES)


class Piece(NamedTuple):
    start: Bytes
    row_bytes: int  # The stride from row to row.
    end: int  # The result's first column after this piece.


class Pieces(NamedTuple):
    """A few pieces come as arguments, which drivers handle best; more come in a table."""

    size: int
    direct: tuple[Piece, Piece, Piece, Piece]
    table: Int64s  # All the starts, then all the row strides, then all the ends.
    rows: int
    columns: int


class Mover(NamedTuple):
    """Each function takes the options and a piece's number first."""

    options: type  # The record of settings.
    column: Vector  # The type of one column of the result.
    fetch: Callable[..., Value]  # (row, column): read one column.
    move: Callable[..., None]  # (to, row, column, columns, past_cache): move part of a row.
    move_rows: Callable[..., None]  # (to, to_stride, row, stride, columns, rows): move rows.
    # (value): on a GPU, what to store for a fetched value. It waits until all fetches have begun.
    finish: Callable[..., Value] = device_function(lambda options, number, value: value)


@device_function
def _end(pieces: Pieces, number: int) -> int:
    if pieces.size <= DIRECT_PIECES:
        return pick(pieces.direct, number).end
    return pieces.table[2 * pieces.size + number]


@device_function
def _piece(pieces: Pieces, number: int) -> tuple[Bytes, int, int, int]:
    """A piece's address, row stride, first column and end column."""
    first, end = _end(pieces, number - 1) if number else 0, _end(pieces, number)
    start, row_bytes, _ = pick(pieces.direct, number)
    # Not an if and an else: Intel's CPU compiler 2024.2 then takes the wrong pointer.
    if pieces.size > DIRECT_PIECES:
        start, row_bytes = load_pointer(pieces.table + number), pieces.table[pieces.size + number]
    return start, row_bytes, first, end


@device_function
def _find_piece(pieces: Pieces, column: int) -> int:
    low, high = 0, pieces.size - 1
    while low < high:
        middle = (low + high) >> 1
        if _end(pieces, middle) <= column:
            low = middle + 1
        else:
            high = middle
    return low


class Copying(NamedTuple):
    """A plain copy has no settings."""


def copier(word: Vector) -> Mover:
    word_bytes = word.nbytes

    @device_function
    def fetch(options: Copying, number: int, row: Bytes, column: int) -> Value:
        return pointer_to(word, row)[column]

    @device_function
    def move(
        options: Copying,
        number: int,
        to: Bytes,
        row: Bytes,
        column: int,
        count: int,
        past_cache: int,
    ) -> None:
        stream_bytes(to, row + column * word_bytes, count * word_bytes, past_cache)

    @device_function
    def move_rows(
        options: Copying,
        number: int,
        to: Bytes,
        to_stride: int,
        row: Bytes,
        stride: int,
        count: int,
        rows: int,
    ) -> None:
        copy_rows(to, to_stride, row, stride, count * word_bytes, rows)

    return Mover(Copying, word, fetch, move, move_rows)


def concat_flat_gpu(mover: Mover) -> Callable[..., None]:
    options_type, word, fetch, finish = mover.options, mover.column, mover.fetch, mover.finish
    item_words = private_array(word, WORDS_PER_ITEM)

    def kernel(
        out: Annotated[Pointer, word],
        pieces: Pieces,
        options: Annotated[Any, options_type],
        work: Work,
    ) -> None:
        """For few rows. Unit: words of the result.

        An item owns words a group's width apart. Most tiles lie within one row of one piece.
        """
        begin, end = group_share(work)
        row, column = divide(begin, pieces.columns)
        number = _find_piece(pieces, column)
        source, stride, first, last = _piece(pieces, number)
        if column + WORD_TILE <= last:
            loaded, start = item_words(), column - first + item_id()
            for step in range(WORDS_PER_ITEM):
                loaded[step] = fetch(
                    options, number, source + row * stride, start + step * GROUP_SIZE
                )
            for step in range(WORDS_PER_ITEM):
                out[begin + item_id() + step * GROUP_SIZE] = finish(options, number, loaded[step])
            return
        for at in range(begin + item_id(), end, GROUP_SIZE):
            row, column = divide(at, pieces.columns)
            number = _find_piece(pieces, column)
            source, stride, first, last = _piece(pieces, number)
            value = fetch(options, number, source + row * stride, column - first)
            out[at] = finish(options, number, value)

    return kernel


def concat_tall_gpu(mover: Mover) -> Callable[..., None]:
    options_type, word, fetch, finish = mover.options, mover.column, mover.fetch, mover.finish
    rows_in_flight = min(8, 32 // word.nbytes)  # More spill when compiled for Ponte Vecchio.
    item_words = private_array(word, rows_in_flight)

    def kernel(
        out: Annotated[Pointer, word],
        pieces: Pieces,
        options: Annotated[Any, options_type],
        strips: int,
        strip_columns: int,
        work: Work,
    ) -> None:
        """For many rows, cut into `strips` no wider than a group. Unit: tiles.

        An item owns one column, so it finds its piece once. The group covers as many rows as fit,
        so neighbouring items write neighbouring words across pieces and rows.
        """
        band, strip = divide(group_share(work)[0], strips)
        multiplier = reciprocal(strip_columns)
        row_step, _ = divide_small(GROUP_SIZE, strip_columns, multiplier)
        row, column = divide_small(item_id(), strip_columns, multiplier)
        top, column = band * row_step * ROWS_PER_ITEM, column + strip * strip_columns
        rows_left = int32(min(pieces.rows - top, row_step * ROWS_PER_ITEM) - row)
        if row >= row_step or column >= pieces.columns:
            return
        number = _find_piece(pieces, column)
        source, stride, first, _ = _piece(pieces, number)
        source, to = source + (top + row) * stride, out + ((top + row) * pieces.columns + column)
        loaded, source_step = item_words(), row_step * stride
        while rows_left > 0:
            for step in range(rows_in_flight):
                loaded[step] = fetch(options, number, source, column - first)
                # Past the last row the address stays, so that no branch separates the loads.
                source += source_step if int32((step + 1) * row_step) < rows_left else 0
            for step in range(rows_in_flight):
                if int32(step * row_step) < rows_left:
                    to[0] = finish(options, number, loaded[step])
                to += row_step * pieces.columns
            rows_left = int32(rows_left - rows_in_flight * row_step)

    return kernel


def concat_unaligned_gpu(out: Bytes, pieces: Pieces, teams: Teams, work: Work) -> None:
    """For long pieces that no wide word divides. Unit: parts of the result; a team owns one."""
    _, at, end = team_part(teams, work)
    left = convert(min(end, pieces.rows * pieces.columns) - at, Index)
    row, column = divide(at, pieces.columns)
    number = int32(_find_piece(pieces, column))
    while left > 0:
        source, stride, first, last = _piece(pieces, number)
        begin, nbytes = at - row * pieces.columns - first, last - first
        step = convert(min(nbytes - begin, convert(left, int64)), Index)
        to, source, end = out + (at - begin), source + row * stride, begin + convert(left, int64)
        copy_part(teams, to, source, nbytes, begin, end)
        at, left, number = at + convert(step, int64), left - step, int32(number + 1)
        if number == pieces.size:
            row, number = row + 1, int32(0)


def concat_flat_cpu(mover: Mover) -> Callable[..., None]:
    options_type, word, move = mover.options, mover.column, mover.move
    word_bytes = word.nbytes

    def kernel(
        out: Bytes,
        pieces: Pieces,
        options: Annotated[Any, options_type],
        past_cache: int,
        work: Work,
    ) -> None:
        """For long pieces. Unit: words of the result, which an item writes in order."""
        at, end = group_share(work)
        row, column = divide(at, pieces.columns)
        number = _find_piece(pieces, column)
        while at < end:
            source, stride, first, last = _piece(pieces, number)
            count = min(last - column, end - at)
            to = out + at * word_bytes
            move(options, number, to, source + row * stride, column - first, count, past_cache)
            at, column, number = at + count, last, number + 1
            if number == pieces.size:
                row, column, number = row + 1, 0, 0
        fence()

    return kernel


def concat_tall_cpu(mover: Mover) -> Callable[..., None]:
    options_type, word, move_rows = mover.options, mover.column, mover.move_rows
    word_bytes = word.nbytes

    def kernel(
        out: Bytes,
        pieces: Pieces,
        options: Annotated[Any, options_type],
        past_cache: int,
        work: Work,
    ) -> None:
        """For narrow rows. Unit: rows. An item assembles a band of rows, then writes it."""
        begin, end = group_share(work)
        stage, row_bytes = _stage(), pieces.columns * word_bytes
        band_rows, _ = divide(STAGE_BYTES, row_bytes)
        while begin < end:
            rows = min(band_rows, end - begin)
            for number in range(pieces.size):
                source, stride, first, last = _piece(pieces, number)
                to, source = stage + first * word_bytes, source + begin * stride
                move_rows(options, number, to, row_bytes, source, stride, last - first, rows)
            stream_bytes(out + begin * row_bytes, stage, rows * row_bytes, past_cache)
            begin += rows
        fence()

    return kernel
