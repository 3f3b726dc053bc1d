"""A small scatter's result gets its old values in the same launch as its updates."""

from typing import NamedTuple

from kernels.intrinsics.groups import item_id
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Pointer, device_function, word

_Word = word(16)


class Start(NamedTuple):
    """Both arrays are contiguous and aligned to 16 bytes, as is each owner's part."""

    out: Bytes
    source: Bytes
    zeros: int  # whether to write these, and not read the source
    nbytes: int  # 0 where the result has its old values already
    owner_bytes: int


@device_function
def _write(start: Start, out: Pointer, source: Pointer, first: int, end: int, items: int) -> None:
    if start.zeros:
        for at in range(first + item_id(), end, items):
            out[at] = 0
    else:
        for at in range(first + item_id(), end, items):
            out[at] = source[at]


@device_function
def write_start(start: Start, owner: int, items: int) -> None:
    """As a group, write an owner's part: whole words, then the bytes that are left."""
    begin = owner * start.owner_bytes
    end = min(begin + start.owner_bytes, start.nbytes)
    words, source_words = pointer_to(_Word, start.out), pointer_to(_Word, start.source)
    _write(start, words, source_words, begin >> 4, end >> 4, items)
    _write(start, start.out, start.source, max(begin, end & -16), end, items)
