"""Copy the old values into the result, a part at a time, in the launch that applies the updates."""

from typing import NamedTuple

from kernels.common.moves import copy_bytes
from kernels.intrinsics.groups import item_count, item_id
from kernels.intrinsics.memory import pointer_to, store
from kernels.intrinsics.types import Bytes, Pointer, device_function, word
from kernels.intrinsics.vectors import convert

_Word = word(16)


class OldValues(NamedTuple):
    """Both arrays are contiguous. `copy_old_values` needs every part aligned to 16 bytes."""

    out: Bytes
    source: Bytes
    are_zeros: int  # If set, zeros are written and `source` is not read.
    nbytes: int  # This is 0 if the result has its old values already.
    part_bytes: int  # Each task or group copies this much.


@device_function
def _write(old_values: OldValues, out: Pointer, source: Pointer, first: int, end: int) -> None:
    if old_values.are_zeros:
        for at in range(first + item_id(), end, item_count()):
            out[at] = 0
    else:
        for at in range(first + item_id(), end, item_count()):
            out[at] = source[at]


@device_function
def copy_old_values(old_values: OldValues, part: int) -> None:
    """The whole group copies one part: first in words of 16 bytes, then the remaining bytes."""
    begin = part * old_values.part_bytes
    end = min(begin + old_values.part_bytes, old_values.nbytes)
    words, source_words = pointer_to(_Word, old_values.out), pointer_to(_Word, old_values.source)
    _write(old_values, words, source_words, begin >> 4, end >> 4)
    _write(old_values, old_values.out, old_values.source, max(begin, end & -16), end)


@device_function
def copy_old_values_cpu(old_values: OldValues, part: int) -> None:
    begin = part * old_values.part_bytes
    end = min(begin + old_values.part_bytes, old_values.nbytes)
    if not old_values.are_zeros:
        copy_bytes(old_values.out + begin, old_values.source + begin, end - begin)
        return
    for at in range(begin, end - 15, 16):
        store(old_values.out + at, convert(0, _Word))
    for at in range(max(begin, end - 15), end):
        old_values.out[at] = 0
