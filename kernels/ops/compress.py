"""compress's writers, which copy each hit's row straight to the result."""

from typing import NamedTuple

from numba.core.types import int32, int64

from kernels.common.locator_cpu import PREFETCH_BYTES, PREFETCH_ROWS
from kernels.common.moves import copy_bytes, copy_listed_rows, copy_rows, stream_bytes
from kernels.common.places import is_in_tile, item_place
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, nth_part
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, divide_by_magic, divide_small, magic_of, reciprocal
from kernels.intrinsics.memory import CACHE_LINE_BYTES, pointer_to, prefetch, private_array
from kernels.intrinsics.types import Bytes, Index, Int64s, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.hits import HitList, Writer

FILLER_BYTES = 256
_item_numbers, _item_hits, _item_offsets = (private_array(Index, WORDS_PER_ITEM) for _ in range(3))
# This many rows should stay in a core's cache from one word to the next. It is an estimate.
_LISTED_ROWS = 256
# In a line of up to this many rows, `divide_small` is exact for all the hits of a block.
_SHORT_LINE = 1 << 14
_row_offsets = private_array(int64, _LISTED_ROWS)


class Axes(NamedTuple):
    """Axes of the source that become one axis of the result. The fields describe the innermost."""

    length: int
    stride: int  # In bytes.
    outer: int  # Where the table lists the other axes' lengths and strides, innermost first.


class Compaction(NamedTuple):
    """The source and the contiguous result both have shape (batches, rows, words)."""

    out: Bytes
    source: Bytes
    filler: Bytes  # The padding's value, repeated to FILLER_BYTES.
    table: Int64s  # The outer axes of the three `Axes`.
    is_even: int  # Whether batches, rows and words have one axis each, and so need no table.
    # `magic_of(words)`, or 0 unless the axes are even and a tile's offsets fit 32 bits.
    lean_magic: int
    batch_axes: Axes
    row_axes: Axes
    word_axes: Axes
    lines: int  # The length of the second innermost axis of the rows, or 1 if there is none.
    line_stride: int
    batches: int
    words: int
    word_bytes: int  # On a CPU, a contiguous span of any length is one word.
    past_cache_columns: int  # If the result has this many columns, a CPU bypasses its cache.


@device_function
def _offset(table: Int64s, axes: Axes, number: int) -> int:
    length, stride, outer, offset = axes.length, axes.stride, table + axes.outer, 0
    while number >= length:
        number, index = divide(number, length)
        offset += index * stride
        length, stride, outer = outer[0], outer[1], outer + 2
    return offset + number * stride


def rows_gpu(word: Vector) -> Writer:
    word_shift = word.nbytes.bit_length() - 1
    filler_words, item_words = FILLER_BYTES // word.nbytes, private_array(word, WORDS_PER_ITEM)

    @device_function
    def move_lean(job: Compaction, hits: HitList, begin: int, end: int) -> None:
        """An item loads several words before it stores any."""
        source = pointer_to(word, job.source + hits.first * job.row_axes.stride)
        out = pointer_to(word, job.out) + hits.column * job.words
        batch_magic = magic_of(max(hits.length, 1)) if job.batches > 1 else 0
        numbers, rows, offsets, loaded = (
            _item_numbers(),
            _item_hits(),
            _item_offsets(),
            item_words(),
        )
        first, left = convert(begin, Index), convert(end - begin, Index)
        while left > 0:
            for step in range(WORDS_PER_ITEM):
                numbers[step] = rows[step] = first + item_place(step, left)
                offsets[step] = 0
            if int32(job.words) > 1:
                for step in range(WORDS_PER_ITEM):
                    rows[step] = divide_by_magic(numbers[step], job.lean_magic)
                    column = numbers[step] - rows[step] * job.words
                    offsets[step] = column * (job.word_axes.stride >> word_shift)
            if int32(batch_magic):
                for step in range(WORDS_PER_ITEM):
                    batch = divide_by_magic(rows[step], batch_magic)
                    rows[step] -= batch * hits.length
                    offsets[step] += batch * (job.batch_axes.stride >> word_shift)
                    numbers[step] += batch * ((hits.columns - hits.length) * job.words)
            for step in range(WORDS_PER_ITEM):
                offsets[step] += convert(hits.offsets[rows[step]], Index) * (
                    job.row_axes.stride >> word_shift
                )
                loaded[step] = source[offsets[step]]
            for step in range(WORDS_PER_ITEM):
                if is_in_tile(step, left):
                    out[numbers[step]] = loaded[step]
            first, left = first + WORD_TILE, left - WORD_TILE

    @device_function
    def move_word(job: Compaction, hits: HitList, number: int) -> None:
        line, at = divide(number, job.words)
        batch, hit = divide(line, hits.length)
        offset = _offset(job.table, job.batch_axes, batch) + _offset(job.table, job.word_axes, at)
        offset += _offset(job.table, job.row_axes, hits.first + hits.offsets[hit])
        at += (batch * hits.columns + hits.column + hit) * job.words
        pointer_to(word, job.out)[at] = pointer_to(word, job.source + offset)[0]

    @device_function
    def write(job: Compaction, hits: HitList, strip: int, strips: int) -> None:
        """An item owns words of the result a group's width apart."""
        begin, end = nth_part(job.batches * hits.length * job.words, strip, strips)
        if int32(job.lean_magic):
            move_lean(job, hits, begin, end)
        else:
            for number in range(begin + item_id(), end, GROUP_SIZE):
                move_word(job, hits, number)

    @device_function
    def pad(job: Compaction, total: int, columns: int, part: int, parts: int) -> None:
        batch_words = (columns - total) * job.words
        begin, end = nth_part(job.batches * batch_words, part, parts)
        for number in range(begin + item_id(), end, GROUP_SIZE):
            batch, at = divide(number, batch_words)
            at += (batch * columns + total) * job.words
            pointer_to(word, job.out)[at] = pointer_to(word, job.filler)[at & (filler_words - 1)]

    return Writer(Compaction, write, pad)


@device_function
def _copy_batch(
    job: Compaction, hits: HitList, to: Bytes, source: Bytes, words: int, nbytes: int
) -> None:
    """Copy `nbytes` of each of `words` words per hit, reading along the shorter stride."""
    row_bytes, offsets = job.words * job.word_bytes, hits.offsets
    row_stride, word_stride = job.row_axes.stride, job.word_axes.stride
    if nbytes >= 4 * CACHE_LINE_BYTES:
        past_cache = hits.columns >= job.past_cache_columns
        for hit in range(hits.length):
            for at in range(words):
                word = source + (offsets[hit] * row_stride + at * word_stride)
                stream_bytes(to + (hit * row_bytes + at * job.word_bytes), word, nbytes, past_cache)
    elif words > 1 and abs(word_stride) < abs(row_stride):
        for hit in range(hits.length):
            row = source + offsets[hit] * row_stride
            ahead = min(hit + PREFETCH_ROWS, hits.length - 1)
            prefetch(source + offsets[ahead] * row_stride, min(words * word_stride, PREFETCH_BYTES))
            copy_rows(to + hit * row_bytes, job.word_bytes, row, word_stride, nbytes, words)
    else:
        for at in range(words):
            into, word = to + at * job.word_bytes, source + at * word_stride
            copy_listed_rows(into, row_bytes, word, row_stride, nbytes, offsets, hits.length)


@device_function
def _copy_uneven(
    job: Compaction,
    hits: HitList,
    batches: tuple[int, int],
    words: tuple[int, int],
    span: tuple[int, int],
) -> None:
    """List the offsets of some rows, and then copy those rows word by word.

    A line is the rows along the innermost axis, and a plane is the rows along the inner two. Only
    the first hit in each plane needs a full division.
    """
    offsets, axes, row_bytes = _row_offsets(), job.row_axes, job.words * job.word_bytes
    lines = job.lines if axes.length <= _SHORT_LINE else 1
    jump = job.line_stride - axes.length * axes.stride if lines > 1 else 0
    by_length, first, end, start = reciprocal(min(axes.length, _SHORT_LINE)), 0, 0, 0
    for done in range(0, hits.length, _LISTED_ROWS):
        count = min(_LISTED_ROWS, hits.length - done)
        for hit in range(count):
            row = hits.first + hits.offsets[done + hit]
            if row >= end:
                line = divide(row, axes.length)[0]
                first = line * axes.length
                end = (line + lines - divide(line, lines)[1]) * axes.length
                start = _offset(job.table, axes, first)
            passed = divide_small(row - first, axes.length, by_length)[0]
            offsets[hit] = start + (row - first) * axes.stride + passed * jump
        for batch in range(batches[0], batches[1]):
            to = job.out + ((batch * hits.columns + hits.column + done) * row_bytes + span[0])
            source = job.source + (_offset(job.table, job.batch_axes, batch) + span[0])
            for at in range(words[0], words[1]):
                into, word = to + at * job.word_bytes, _offset(job.table, job.word_axes, at)
                copy_listed_rows(
                    into, row_bytes, source + word, 1, span[1] - span[0], offsets, count
                )


@device_function
def _write_cpu(job: Compaction, hits: HitList, strip: int, strips: int) -> None:
    """The strips split the batches if there are enough, or else the words, or else the bytes."""
    batches, words, span = (0, job.batches), (0, job.words), (0, job.word_bytes)
    if job.batches >= strips:
        batches = nth_part(job.batches, strip, strips)
    elif job.words >= strips:
        words = nth_part(job.words, strip, strips)
    else:
        span = nth_part(job.word_bytes, strip, strips)
    if not job.is_even:
        _copy_uneven(job, hits, batches, words, span)
        return
    row_stride, word_stride = job.row_axes.stride, job.word_axes.stride
    to = job.out + ((hits.column * job.words + words[0]) * job.word_bytes + span[0])
    source = job.source + (hits.first * row_stride + words[0] * word_stride + span[0])
    batch_bytes = hits.columns * job.words * job.word_bytes
    for batch in range(batches[0], batches[1]):
        into, rows = to + batch * batch_bytes, source + batch * job.batch_axes.stride
        _copy_batch(job, hits, into, rows, words[1] - words[0], span[1] - span[0])


@device_function
def _pad_cpu(job: Compaction, total: int, columns: int, part: int, parts: int) -> None:
    row_bytes = job.words * job.word_bytes
    batch_bytes = (columns - total) * row_bytes
    done, end = nth_part(job.batches * batch_bytes, part, parts)
    while done < end:
        batch, within = divide(done, batch_bytes)
        at = (batch * columns + total) * row_bytes + within
        phase = at & (FILLER_BYTES - 1)
        nbytes = min(FILLER_BYTES - phase, batch_bytes - within, end - done)
        copy_bytes(job.out + at, job.filler + phase, nbytes)
        done += nbytes


ROWS_CPU = Writer(Compaction, _write_cpu, _pad_cpu)
