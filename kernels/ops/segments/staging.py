"""A CPU item lists a chunk's positions and rows first, so that the loops over rows stay tight.

Each list has room past its end, for a vector or for looking ahead.
"""

from collections.abc import Callable

from numba.core.types import int64

from kernels.common.locator_cpu import CHUNK, PREFETCH_ROWS
from kernels.intrinsics.integers import below
from kernels.intrinsics.memory import load, load_volatile, pointer_to, store
from kernels.intrinsics.types import Pointer, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes
from kernels.ops.segments.picks import Picks, checked
from kernels.primitives.records import Runs

_LANES = 8
_Numbers = Vector("int64", _LANES)
LIST_LENGTH = CHUNK + max(_LANES, PREFETCH_ROWS)


@device_function
def count_from(first: int, size: int, positions: Pointer) -> None:
    for at in range(0, size, _LANES):
        store(positions + at, lane_numbers(_Numbers) + (first + at))


@device_function
def stage_positions(runs: Runs, first: int, size: int, positions: Pointer) -> None:
    if not runs.position_bits:
        count_from(first, size, positions)
        return
    for at in range(size):
        positions[at] = runs.records[first + at] & ((1 << runs.position_bits) - 1)


def _index_stager(dtype: str) -> Callable[..., bool]:
    one, several = Vector(dtype), Vector(dtype, _LANES)

    @device_function
    def stage(
        picks: Picks, positions: Pointer, size: int, in_order: bool, numbers: Pointer
    ) -> bool:
        """List the indices unchanged, and return whether all are in range."""
        indices, signs = pointer_to(one, picks.indices), convert(0, _Numbers)
        bulk = size & -_LANES if in_order and picks.stride == 1 else 0
        start = indices + (positions[0] if bulk else 0)
        for at in range(0, bulk, _LANES):
            index = convert(load(several, start + at), _Numbers)
            signs |= index | (picks.length - 1 - index)
            store(numbers + at, index)
        are_inside = or_lanes(signs) >= 0
        for at in range(bulk, size):
            numbers[at] = convert(indices[load_volatile(positions + at) * picks.stride], int64)
            are_inside &= below(numbers[at], picks.length)
        return are_inside

    return stage


_stage_narrow, _stage_wide = _index_stager("int32"), _index_stager("int64")


@device_function
def stage_numbers(
    picks: Picks, positions: Pointer, size: int, in_order: bool, numbers: Pointer
) -> bool:
    """List the rows that these positions pick, and return whether any is dropped."""
    if picks.index_bytes == 4:
        are_inside = _stage_narrow(picks, positions, size, in_order, numbers)
    elif picks.index_bytes == 8:
        are_inside = _stage_wide(picks, positions, size, in_order, numbers)
    else:
        are_inside = True
        for at in range(0, size, _LANES):
            store(numbers + at, load(_Numbers, positions + at))
    drops = False
    for at in range(0 if are_inside else size):
        numbers[at] = checked(picks, numbers[at])
        drops |= numbers[at] < 0
    return drops
