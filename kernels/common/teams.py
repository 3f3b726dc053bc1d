"""How GPU items copy a span of bytes of any length, between any two alignments.

A team of neighbouring items stores aligned words of 16 bytes, each shifted together from aligned
loads. The ends, where such a load would leave the span, go byte by byte.
"""

from typing import NamedTuple

from numba.core.types import uint8

from kernels.common.work import WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import address_of, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Index, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, pair, where

_Half, _Word = Vector("uint64"), Vector("uint64", 2)
ITEM_BYTES = WORDS_PER_ITEM * _Word.nbytes
# The two ragged ends total under 48 bytes, so the smallest team covers them in three steps.
SMALLEST_TEAM, _RAGGED_STEPS = 16, 3
# This is more than a ragged end, so that no end of a cut span reaches into the part.
_MARGIN = 64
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
def _load_word(source: Bytes, at: Value, skew: Value) -> Value:
    halves, down = pointer_to(_Half, source + (at - skew)), skew * 8
    low, middle, high = halves[0], halves[1], halves[2]
    up = 63 - down  # The last bit is shifted separately, as a shift by 64 is undefined.
    return pair(low >> down | middle << up << 1, middle >> down | high << up << 1)


@device_function
def copy_part(teams: Teams, to: Bytes, source: Bytes, nbytes: int, begin: int, end: int) -> None:
    """Copy the words of a span of `nbytes` that start between `begin` and `end`.

    The span's first part also copies its ragged head, and its last part the ragged tail. An item
    loads all its bytes and words before it stores any.
    """
    # Only what lies near the part matters, so the span is cut to that and offsets fit 32 bits.
    skipped = max(begin - _MARGIN, 0)
    to, source, size = (
        to + skipped,
        source + skipped,
        convert(min(nbytes, end + _MARGIN) - skipped, Index),
    )
    low, high = convert(begin - skipped, Index), convert(end - skipped, Index)
    team_size = convert(1, Index) << teams.item_bits
    member, stride = convert(item_id(), Index) & team_size - 1, team_size * 16
    head = min(size, (-8 - convert(address_of(to), Index) & 15) + 8)
    tail = head + max(size - 8 - head & -16, 0)
    ragged = where(low != 0, head, 0) + member
    ragged_end = head + where(high >= size, size - tail, 0)
    words, ends = _private_words(), _private_bytes()
    for step in range(_RAGGED_STEPS):
        number = ragged + team_size * step
        if number < ragged_end:
            ends[step] = source[where(number < head, number, number - head + tail)]
    first, stop = max(head, low + (head - low & 15)) + member * 16, min(high, tail)
    if first < stop:
        skew = convert(address_of(source), Index) + first & 7
        for step in range(WORDS_PER_ITEM):
            words[step] = _load_word(source, min(first + stride * step, tail - 16), skew)
        for step in range(WORDS_PER_ITEM):
            if first + stride * step < stop:
                pointer_to(_Word, to + (first + stride * step))[0] = words[step]
    for step in range(_RAGGED_STEPS):
        number = ragged + team_size * step
        if number < ragged_end:
            to[where(number < head, number, number - head + tail)] = ends[step]
