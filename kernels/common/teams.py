"""How GPU items copy a span of bytes of any length, between any two alignments.

A team of neighbouring items stores aligned words of 16 bytes, each shifted together from aligned
loads. The ends, where such a load would leave the span, go byte by byte.
"""

from typing import NamedTuple

from numba.core.types import uint8

from kernels.common.work import WORDS_PER_ITEM, Work, group_share, unrolled
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import address_of, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Pointer, Vector, device_function
from kernels.intrinsics.vectors import pair

_Half, _Word = Vector("uint64"), Vector("uint64", 2)
ITEM_BYTES = WORDS_PER_ITEM * _Word.nbytes
# The two ragged ends total under 48 bytes, so the smallest team covers them in three steps.
SMALLEST_TEAM, _RAGGED_STEPS = 16, 3
_private_words = private_array(_Word, WORDS_PER_ITEM)
_private_bytes = private_array(uint8, _RAGGED_STEPS)


class Teams(NamedTuple):
    """A team copies one part of a row: ITEM_BYTES for each of its items."""

    item_bits: int  # A team has 2**item_bits items.
    parts: int  # Each row has this many parts.


@device_function
def team_part(teams: Teams, work: Work) -> tuple[int, int, int]:
    """This team's row and its range of bytes, which is empty past the last part. Unit: parts."""
    first, end = group_share(work)
    number = first + (item_id() >> teams.item_bits)
    row, part = divide(min(number, end - 1), teams.parts)
    begin = part * ITEM_BYTES << teams.item_bits
    return row, begin, begin + (ITEM_BYTES << teams.item_bits if number < end else 0)


@device_function
def _load_word(step: int, words: Pointer, source: Bytes, at: int, last: int, stride: int) -> None:
    skew = address_of(source + at) & 7
    halves = pointer_to(_Half, source + (min(at + step * stride, last) - skew))
    low, middle, high, down = halves[0], halves[1], halves[2], 8 * skew
    up = 63 - down  # The last bit is shifted separately, as a shift by 64 is undefined.
    words[step] = pair(low >> down | middle << up << 1, middle >> down | high << up << 1)


_load_words = unrolled(WORDS_PER_ITEM, _load_word)


@device_function
def copy_part(teams: Teams, to: Bytes, source: Bytes, nbytes: int, begin: int, end: int) -> None:
    """Copy the words of a span of `nbytes` that start between `begin` and `end`.

    The span's first part also copies its ragged head, and its last part the ragged tail. An item
    loads all its bytes and words before it stores any.
    """
    member, stride = item_id() & ((1 << teams.item_bits) - 1), 16 << teams.item_bits
    head = min(nbytes, 8 + ((-address_of(to) - 8) & 15))
    tail = head + max(0, (nbytes - 8 - head) & -16)
    ragged = (head if begin else 0) + member
    ragged_end = head + (nbytes - tail if end >= nbytes else 0)
    words, ends = _private_words(), _private_bytes()
    for step in range(_RAGGED_STEPS):
        number = ragged + (step << teams.item_bits)
        if number < ragged_end:
            ends[step] = source[number if number < head else number - head + tail]
    first, stop = max(head, begin + ((head - begin) & 15)) + 16 * member, min(end, tail)
    if first < stop:
        _load_words((words, source, first, tail - 16, stride))
        for step in range(WORDS_PER_ITEM):
            if first + step * stride < stop:
                pointer_to(_Word, to + (first + step * stride))[0] = words[step]
    for step in range(_RAGGED_STEPS):
        number = ragged + (step << teams.item_bits)
        if number < ragged_end:
            to[number if number < head else number - head + tail] = ends[step]
