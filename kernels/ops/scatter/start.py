"""A result gets its old values in the same launch as its updates."""

from typing import NamedTuple

from kernels.common.moves import copy_bytes
from kernels.intrinsics.groups import item_count, item_id
from kernels.intrinsics.memory import pointer_to, store
from kernels.intrinsics.types import Bytes, Pointer, device_function, word
from kernels.intrinsics.vectors import convert

_Word = word(16)


class Start(NamedTuple):
    """Both arrays are contiguous. For a group, they and each part are aligned to 16 bytes."""

    out: Bytes
    source: Bytes
    zeros: int  # whether to write these, and not read the source
    nbytes: int  # 0 where the result has its old values already
    owner_bytes: int


@device_function
def _write(start: Start, out: Pointer, source: Pointer, first: int, end: int) -> None:
    if start.zeros:
        for at in range(first + item_id(), end, item_count()):
            out[at] = 0
    else:
        for at in range(first + item_id(), end, item_count()):
            out[at] = source[at]


@device_function
def write_start(start: Start, owner: int) -> None:
    """As a group, write an owner's part: whole words, then the bytes that are left."""
    begin = owner * start.owner_bytes
    end = min(begin + start.owner_bytes, start.nbytes)
    words, source_words = pointer_to(_Word, start.out), pointer_to(_Word, start.source)
    _write(start, words, source_words, begin >> 4, end >> 4)
    _write(start, start.out, start.source, max(begin, end & -16), end)


@device_function
def write_start_cpu(start: Start, owner: int) -> None:
    begin = owner * start.owner_bytes
    end = min(begin + start.owner_bytes, start.nbytes)
    if not start.zeros:
        copy_bytes(start.out + begin, start.source + begin, end - begin)
        return
    for at in range(begin, end - 15, 16):
        store(start.out + at, convert(0, _Word))
    for at in range(max(begin, end - 15), end):
        start.out[at] = 0
