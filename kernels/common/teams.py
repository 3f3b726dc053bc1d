"""How GPU items copy a run of bytes of any length, between any two alignments.

A team of neighbouring items stores aligned words of 16 bytes, each shifted together from aligned
loads. The ends, where such a load would leave the run, go byte by byte.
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
# The two ends have under 48 bytes.
SMALLEST_TEAM, _RAGGED_STEPS = 16, 3
_held_words, _held_bytes = private_array(_Word, WORDS_PER_ITEM), private_array(uint8, _RAGGED_STEPS)


class Teams(NamedTuple):
    """A team owns a part: ITEM_BYTES for each of its items."""

    item_bits: int  # the logarithm of a team's size
    parts: int  # of each row


@device_function
def own_part(teams: Teams, work: Work) -> tuple[int, int, int]:
    """For units of parts: the team's row, and the bytes of it. They are none past the work."""
    first, end = group_share(work)
    number = first + (item_id() >> teams.item_bits)
    row, part = divide(min(number, end - 1), teams.parts)
    begin = part * ITEM_BYTES << teams.item_bits
    return row, begin, begin + (ITEM_BYTES << teams.item_bits if number < end else 0)


@device_function
def _hold_word(step: int, held: Pointer, source: Bytes, at: int, last: int, stride: int) -> None:
    skew = address_of(source + at) & 7
    halves = pointer_to(_Half, source + (min(at + step * stride, last) - skew))
    low, middle, high, down = halves[0], halves[1], halves[2], 8 * skew
    up = 63 - down  # and one more, as a shift by 64 is undefined
    held[step] = pair(low >> down | middle << up << 1, middle >> down | high << up << 1)


_hold_words = unrolled(WORDS_PER_ITEM, _hold_word)


@device_function
def copy_part(teams: Teams, to: Bytes, source: Bytes, nbytes: int, begin: int, end: int) -> None:
    """Of a run of `nbytes`, copy the words that start from `begin` to `end`, and any end there.

    An item asks for all of its bytes and words before it stores any.
    """
    member, stride = item_id() & ((1 << teams.item_bits) - 1), 16 << teams.item_bits
    head = min(nbytes, 8 + ((-address_of(to) - 8) & 15))
    tail = head + max(0, (nbytes - 8 - head) & -16)
    ragged, ragged_end = (
        (head if begin else 0) + member,
        head + (nbytes - tail if end >= nbytes else 0),
    )
    words, ends = _held_words(), _held_bytes()
    for step in range(_RAGGED_STEPS):
        number = ragged + (step << teams.item_bits)
        if number < ragged_end:
            ends[step] = source[number if number < head else number - head + tail]
    first, stop = max(head, begin + ((head - begin) & 15)) + 16 * member, min(end, tail)
    if first < stop:
        _hold_words((words, source, first, tail - 16, stride))
        for step in range(WORDS_PER_ITEM):
            if first + step * stride < stop:
                pointer_to(_Word, to + (first + step * stride))[0] = words[step]
    for step in range(_RAGGED_STEPS):
        number = ragged + (step << teams.item_bits)
        if number < ragged_end:
            to[number if number < head else number - head + tail] = ends[step]
