"""Setting contiguous memory to one value: the first bytes of a pattern of 16."""

from collections.abc import Callable
from typing import Annotated

from numba.core.types import int64

from kernels.common.places import is_in_tile
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.memory import load, private_array
from kernels.intrinsics.types import Pointer, Value, Vector, device_function

_pattern = private_array(int64, 2)


@device_function
def _first_word(element: Vector, halves: tuple[int, int]) -> Value:
    pattern = _pattern()
    pattern[0], pattern[1] = halves
    return load(element, pattern)


def fill_gpu(element: Vector) -> Callable[..., None]:
    def kernel(out: Annotated[Pointer, element], halves: tuple[int, int], work: Work) -> None:
        """Unit: words. An item owns words a group's width apart."""
        (begin, end), value = group_share(work), _first_word(element, halves)
        for step in range(WORDS_PER_ITEM):
            if is_in_tile(step, end - begin):
                (out + (begin + item_id()))[step * GROUP_SIZE] = value

    return kernel


def fill_cpu(element: Vector) -> Callable[..., None]:
    def kernel(out: Annotated[Pointer, element], halves: tuple[int, int], work: Work) -> None:
        """Unit: words."""
        (begin, end), value = group_share(work), _first_word(element, halves)
        for at in range(begin, end):
            out[at] = value

    return kernel
