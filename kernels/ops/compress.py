"""compress's writers, which copy each hit's row straight to the result."""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64

from kernels.common.locator_cpu import PREFETCH_BYTES, PREFETCH_ROWS
from kernels.common.moves import copy_bytes, copy_listed_rows, copy_rows, stream_bytes
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, nth_part
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.memory import CACHE_LINE_BYTES, pointer_to, prefetch, private_array
from kernels.intrinsics.types import Bytes, Int64s, Vector, device_function
from kernels.ops.hits import Listed, Writer

FILLER_BYTES = 256
_held_places = private_array(int64, WORDS_PER_ITEM)
# Few enough for their rows to stay in a core's cache from one word to the next. An estimate.
_LISTED_ROWS = 256
# `divide_small` serves a block's hits along a line of up to this many rows.
_SHORT_LINE = 1 << 14
_row_offsets = private_array(int64, _LISTED_ROWS)


class Axes(NamedTuple):
    """Axes of the source that the result has as one. Only the innermost is given here."""

    length: int
    stride: int  # in bytes
    outer: int  # where the table has the lengths and strides of the others, innermost first


class Kept(NamedTuple):
    """The source has batches of rows of words, and the result the same, contiguous."""

    out: Bytes
    source: Bytes
    filler: Bytes  # the padding's value, repeated to FILLER_BYTES
    table: Int64s
    is_even: int  # whether batches, rows and words have one axis each, and so need no table
    batch_axes: Axes
    row_axes: Axes
    word_axes: Axes
    lines: int  # the length of the rows' next axis, or 1 if they have no other
    line_stride: int
    batches: int
    words: int
    word_bytes: int  # on a CPU, any contiguous run is one word
    past_cache_columns: int  # with this many, a CPU writes past the cache


@device_function
def _offset(table: Int64s, axes: Axes, number: int) -> int:
    length, stride, outer, offset = axes.length, axes.stride, table + axes.outer, 0
    while number >= length:
        number, index = divide(number, length)
        offset += index * stride
        length, stride, outer = outer[0], outer[1], outer + 2
    return offset + number * stride


@device_function
def _even_offset(kept: Kept, batch: int, row: int, word: int) -> int:
    offset = batch * kept.batch_axes.stride + row * kept.row_axes.stride
    return offset + word * kept.word_axes.stride


@device_function
def _uneven_offset(kept: Kept, batch: int, row: int, word: int) -> int:
    offset = _offset(kept.table, kept.batch_axes, batch) + _offset(kept.table, kept.row_axes, row)
    return offset + _offset(kept.table, kept.word_axes, word)


def _mover(word: Vector, offset_of: Callable[[Kept, int, int, int], int]) -> Callable[..., None]:
    held_words = private_array(word, WORDS_PER_ITEM)

    @device_function
    def move(kept: Kept, hits: Listed, strip: int, strips: int) -> None:
        """An item owns words of the result a group's width apart."""
        batch_words, held, places = hits.length * kept.words, held_words(), _held_places()
        begin, end = nth_part(kept.batches * batch_words, strip, strips)
        for first in range(begin + item_id(), end, WORD_TILE):
            for step in range(WORDS_PER_ITEM):
                at = min(first + step * GROUP_SIZE, end - 1)
                batch, at = divide(at, batch_words) if kept.batches > 1 else (0, at)
                hit, within = divide(at, kept.words) if kept.words > 1 else (at, 0)
                offset = offset_of(kept, batch, hits.first + hits.offsets[hit], within)
                held[step] = pointer_to(word, kept.source + offset)[0]
                places[step] = (batch * hits.columns + hits.column) * kept.words + at
            for step in range(WORDS_PER_ITEM):
                if first + step * GROUP_SIZE < end:
                    pointer_to(word, kept.out)[places[step]] = held[step]

    return move


def rows_gpu(word: Vector) -> Writer:
    filler_words = FILLER_BYTES // word.nbytes
    move_even, move_uneven = _mover(word, _even_offset), _mover(word, _uneven_offset)

    @device_function
    def write(kept: Kept, hits: Listed, strip: int, strips: int) -> None:
        """A loop over a table's axes between two loads would keep them from overlapping."""
        if kept.is_even:
            move_even(kept, hits, strip, strips)
        else:
            move_uneven(kept, hits, strip, strips)

    @device_function
    def pad(kept: Kept, total: int, columns: int, part: int, parts: int) -> None:
        batch_words = (columns - total) * kept.words
        begin, end = nth_part(kept.batches * batch_words, part, parts)
        for number in range(begin + item_id(), end, GROUP_SIZE):
            batch, at = divide(number, batch_words)
            at += (batch * columns + total) * kept.words
            pointer_to(word, kept.out)[at] = pointer_to(word, kept.filler)[at & (filler_words - 1)]

    return Writer(Kept, write, pad)


@device_function
def _copy_batch(
    kept: Kept, hits: Listed, to: Bytes, source: Bytes, words: int, nbytes: int
) -> None:
    """Copy `nbytes` of each of `words` words per hit, reading along the shorter stride."""
    row_bytes, offsets = kept.words * kept.word_bytes, hits.offsets
    row_stride, word_stride = kept.row_axes.stride, kept.word_axes.stride
    if nbytes >= 4 * CACHE_LINE_BYTES:
        past_cache = hits.columns >= kept.past_cache_columns
        for hit in range(hits.length):
            for at in range(words):
                word = source + (offsets[hit] * row_stride + at * word_stride)
                stream_bytes(
                    to + (hit * row_bytes + at * kept.word_bytes), word, nbytes, past_cache
                )
    elif words > 1 and abs(word_stride) < abs(row_stride):
        for hit in range(hits.length):
            row, ahead = (
                source + offsets[hit] * row_stride,
                min(hit + PREFETCH_ROWS, hits.length - 1),
            )
            prefetch(
                source + offsets[ahead] * row_stride,
                min(words * word_stride, PREFETCH_BYTES),
            )
            copy_rows(to + hit * row_bytes, kept.word_bytes, row, word_stride, nbytes, words)
    else:
        for at in range(words):
            into, word = to + at * kept.word_bytes, source + at * word_stride
            copy_listed_rows(into, row_bytes, word, row_stride, nbytes, offsets, hits.length)


@device_function
def _copy_uneven(
    kept: Kept,
    hits: Listed,
    batches: tuple[int, int],
    words: tuple[int, int],
    span: tuple[int, int],
) -> None:
    """List where some rows start, and copy each word of those.

    A line of rows lies along their innermost axis, and a plane along two. Only a new plane divides.
    """
    offsets, axes, row_bytes = _row_offsets(), kept.row_axes, kept.words * kept.word_bytes
    lines = kept.lines if axes.length <= _SHORT_LINE else 1
    jump = kept.line_stride - axes.length * axes.stride if lines > 1 else 0
    by_length, first, end, start = reciprocal(min(axes.length, _SHORT_LINE)), 0, 0, 0
    for done in range(0, hits.length, _LISTED_ROWS):
        count = min(_LISTED_ROWS, hits.length - done)
        for hit in range(count):
            row = hits.first + hits.offsets[done + hit]
            if row >= end:
                line = divide(row, axes.length)[0]
                first, end = (
                    line * axes.length,
                    (line + lines - divide(line, lines)[1]) * axes.length,
                )
                start = _offset(kept.table, axes, first)
            passed = divide_small(row - first, axes.length, by_length)[0]
            offsets[hit] = start + (row - first) * axes.stride + passed * jump
        for batch in range(batches[0], batches[1]):
            to = kept.out + ((batch * hits.columns + hits.column + done) * row_bytes + span[0])
            source = kept.source + (_offset(kept.table, kept.batch_axes, batch) + span[0])
            for at in range(words[0], words[1]):
                into, word = to + at * kept.word_bytes, _offset(kept.table, kept.word_axes, at)
                copy_listed_rows(
                    into, row_bytes, source + word, 1, span[1] - span[0], offsets, count
                )


@device_function
def _write_cpu(kept: Kept, hits: Listed, strip: int, strips: int) -> None:
    """A strip is some of the batches, or else of the words, or else of each word's bytes."""
    batches, words, span = (0, kept.batches), (0, kept.words), (0, kept.word_bytes)
    if kept.batches >= strips:
        batches = nth_part(kept.batches, strip, strips)
    elif kept.words >= strips:
        words = nth_part(kept.words, strip, strips)
    else:
        span = nth_part(kept.word_bytes, strip, strips)
    if not kept.is_even:
        _copy_uneven(kept, hits, batches, words, span)
        return
    row_stride, word_stride = kept.row_axes.stride, kept.word_axes.stride
    to = kept.out + ((hits.column * kept.words + words[0]) * kept.word_bytes + span[0])
    source = kept.source + (hits.first * row_stride + words[0] * word_stride + span[0])
    batch_bytes = hits.columns * kept.words * kept.word_bytes
    for batch in range(batches[0], batches[1]):
        into, rows = to + batch * batch_bytes, source + batch * kept.batch_axes.stride
        _copy_batch(kept, hits, into, rows, words[1] - words[0], span[1] - span[0])


@device_function
def _pad_cpu(kept: Kept, total: int, columns: int, part: int, parts: int) -> None:
    row_bytes = kept.words * kept.word_bytes
    batch_bytes = (columns - total) * row_bytes
    done, end = nth_part(kept.batches * batch_bytes, part, parts)
    while done < end:
        batch, within = divide(done, batch_bytes)
        at = (batch * columns + total) * row_bytes + within
        phase = at & (FILLER_BYTES - 1)
        nbytes = min(FILLER_BYTES - phase, batch_bytes - within, end - done)
        copy_bytes(kept.out + at, kept.filler + phase, nbytes)
        done += nbytes


ROWS_CPU = Writer(Kept, _write_cpu, _pad_cpu)
