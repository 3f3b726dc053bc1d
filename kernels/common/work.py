"""How a launch shares out its work. A kernel has one of four shapes.

gpu: each group of GROUP_SIZE items takes a tile, with neighbouring items on neighbouring words.
cpu: each group has one item, which takes one long contiguous share.
any: each item takes a share and never cooperates, so the host picks the share to suit the device.
group: a group's items cooperate, however many they are: GROUP_SIZE on a GPU, or one on a CPU.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kernels.intrinsics.groups import global_id, group_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.types import device_function

# The largest size that every Intel GPU runs at any sub-group width.
GROUP_SIZE = 256
# An item has this many loads in flight before its first store. It was measured on an NVIDIA H100.
WORDS_PER_ITEM = 4
WORD_TILE = GROUP_SIZE * WORDS_PER_ITEM


def words_in_flight(word_bytes: int) -> int:
    """Replaces WORDS_PER_ITEM where registers allow. Narrow words need more loads in flight."""
    return {1: 16, 2: 16, 4: 8, 8: 8}.get(word_bytes, WORDS_PER_ITEM)


class Work(NamedTuple):
    """The units `begin` to `end`, cut into pieces of `share`. Each kernel names its unit."""

    begin: int
    end: int
    share: int


@device_function
def nth_share(work: Work, number: int) -> tuple[int, int]:
    begin = work.begin + number * work.share
    return begin, min(begin + work.share, work.end)


@device_function
def group_share(work: Work) -> tuple[int, int]:
    return nth_share(work, group_id())


@device_function
def item_share(work: Work) -> tuple[int, int]:
    return nth_share(work, global_id())


@device_function
def nth_part(units: int, number: int, parts: int) -> tuple[int, int]:
    """The range of one of `parts` even parts, for work whose amount only the device knows."""
    share = divide(units + parts - 1, parts)[0] if parts > 1 else units
    return min(number * share, units), min((number + 1) * share, units)


def switch(cases: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Make a switch: `function(number, arguments)` calls `cases[number](*arguments)`."""
    first = cases[0]
    if len(cases) == 1:
        return device_function(lambda number, arguments: first(*arguments))
    later = switch(cases[1:])

    @device_function
    def choose(number: int, arguments: Any) -> Any:
        if number <= 0:
            return first(*arguments)
        return later(number - 1, arguments)

    return choose


def unrolled(steps: int, body: Callable[..., None]) -> Callable[..., None]:
    """Make `function(arguments)`, which calls `body(step, *arguments)` for each step.

    Drivers leave a long loop rolled, and the array that it indexes then leaves the registers.
    """
    if not steps:
        return device_function(lambda arguments: None)
    earlier, last = unrolled(steps - 1, body), steps - 1

    @device_function
    def run_steps(arguments: Any) -> None:
        earlier(arguments)
        body(last, *arguments)

    return run_steps
