"""Indices of rows, read at any position and in any order."""

from typing import NamedTuple

from numba.core.types import int32, int64

from kernels.common.locator import resolved_index
from kernels.common.work import WORDS_PER_ITEM
from kernels.intrinsics.integers import below
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s, Pointer, device_function


class Picks(NamedTuple):
    """It has the fields that `resolved_index` reads from a locator."""

    indices: Bytes
    index_bytes: int  # It is 4 or 8, or 0 if position `p` simply picks row `p`.
    stride: int  # Between indices, in elements.
    length: int  # The number of rows to pick from.
    mode: int  # What to do with an index that is out of range, from the locator's MODES.
    negatives: int  # What a negative index means, from the locator's NEGATIVES.
    outside: Int64s  # The flag that reports a bad index to the host.


@device_function
def _index_at(picks: Picks, position: int) -> int:
    if picks.index_bytes == 8:
        return pointer_to(int64, picks.indices)[position * picks.stride]
    if picks.index_bytes == 4:
        return int64(pointer_to(int32, picks.indices)[position * picks.stride])
    return position


@device_function
def checked(picks: Picks, index: int) -> int:
    """The row's number, or a negative one if the index is dropped."""
    return index if below(index, picks.length) else resolved_index(picks, picks.length, index)


@device_function
def picked(picks: Picks, position: int) -> int:
    return checked(picks, _index_at(picks, position))


@device_function
def read_several(picks: Picks, positions: Pointer, numbers: Pointer) -> bool:
    """Read WORDS_PER_ITEM indices with no branch between the loads. True if all are in range."""
    if picks.index_bytes == 8:
        for step in range(WORDS_PER_ITEM):
            numbers[step] = pointer_to(int64, picks.indices)[positions[step] * picks.stride]
    elif picks.index_bytes == 4:
        for step in range(WORDS_PER_ITEM):
            numbers[step] = pointer_to(int32, picks.indices)[positions[step] * picks.stride]
    else:
        for step in range(WORDS_PER_ITEM):
            numbers[step] = positions[step]
    are_inside = True
    for step in range(WORDS_PER_ITEM):
        are_inside &= below(numbers[step], picks.length)
    return are_inside


@device_function
def pick_several(picks: Picks, positions: Pointer, numbers: Pointer) -> None:
    """One loop visits the indices that are out of range, so that its code is there only once."""
    read_several(picks, positions, numbers)
    pending = int32(0)
    for step in range(WORDS_PER_ITEM):
        pending = int32(pending | (not below(numbers[step], picks.length)) << step)
    while pending:
        # A bit chooses the index, as an array that a variable indexes would leave the registers.
        bit, index = int32(pending & -pending), 0
        for step in range(WORDS_PER_ITEM):
            index = numbers[step] if bit >> step & 1 else index
        index, pending = resolved_index(picks, picks.length, index), int32(pending ^ bit)
        for step in range(WORDS_PER_ITEM):
            numbers[step] = index if bit >> step & 1 else numbers[step]
