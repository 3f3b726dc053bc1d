"""The work-group scan and sum. They work at any sub-group width, and every item must reach them."""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32, int64

from kernels.common.work import GROUP_SIZE
from kernels.intrinsics.groups import (
    barrier,
    lane_id,
    sub_group_count,
    sub_group_id,
    sub_group_size,
    sub_group_sum,
    sub_group_sum_through,
)
from kernels.intrinsics.memory import local_array, pointer_to
from kernels.intrinsics.types import Pointer, device_function


def _scanner(number: Any) -> Callable[[int, Pointer], tuple[int, int]]:
    @device_function
    def scan(value: int, scratch: Pointer) -> tuple[int, int]:
        """Return the sum of `value` over the items before this one, and over the whole group.

        `scratch` is local memory with room for GROUP_SIZE numbers. Each sub-group scans its own
        values and leaves its total there. The first barrier publishes the totals. The second ends
        their reading, after which the caller may use that memory again.
        """
        totals, through = pointer_to(number, scratch), sub_group_sum_through(number(value))
        if lane_id() == sub_group_size() - 1:
            totals[sub_group_id()] = through
        barrier()
        before, total, first = number(0), number(0), int32(0)
        while first < sub_group_count():
            other = int32(first + lane_id())
            others_total = totals[other] if other < sub_group_count() else number(0)
            before = number(
                before + sub_group_sum(others_total if other < sub_group_id() else number(0))
            )
            total, first = (
                number(total + sub_group_sum(others_total)),
                int32(first + sub_group_size()),
            )
        barrier()
        return number(before + through - value), total

    return scan


group_scan, group_scan_64 = _scanner(int32), _scanner(int64)
scan_scratch = local_array("scan_scratch", int32, GROUP_SIZE)


@device_function
def group_sum(value: int) -> int:
    """For a sum that fits 32 bits."""
    return group_scan(value, scan_scratch())[1]
