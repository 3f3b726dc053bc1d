"""Setting contiguous memory to one value."""

from collections.abc import Callable
from typing import Annotated

from numba.core.types import int64

from kernels.common.work import Work, item_share
from kernels.intrinsics.memory import load, private_array
from kernels.intrinsics.types import Pointer, Vector

_pattern = private_array(int64, 2)


def fill(element: Vector) -> Callable[..., None]:
    def kernel(out: Annotated[Pointer, element], halves: tuple[int, int], work: Work) -> None:
        """Set every word to the first bytes of a 16-byte pattern. Unit: words."""
        pattern = _pattern()
        pattern[0], pattern[1] = halves
        value = load(element, pattern)
        begin, end = item_share(work)
        for at in range(begin, end):
            out[at] = value

    return kernel
