"""How a launch shares out its work. A kernel has one of three shapes.

gpu: groups of GROUP_SIZE items own a tile each, with neighbouring items on neighbouring words.
cpu: groups of one item own one long contiguous share each. Arguments come in a block of memory.
any: items own a share each and never cooperate, so the host picks the share for the device.
"""

from typing import NamedTuple

from kernels.intrinsics.groups import global_id, group_id
from kernels.intrinsics.types import device_function

# The largest size that every Intel GPU runs at any sub-group width.
GROUP_SIZE = 256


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
