"""A variant is one kernel compiled for one choice of dtype, width and shape."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kernels.common.work import GROUP_SIZE
from kernels.intrinsics.types import Vector

ITEMSIZES = (1, 2, 4, 8)
# The sizes of the untyped words in which data moves.
WIDTHS = (*ITEMSIZES, 16)
SIGNED = ("int8", "int16", "int32", "int64")
FLOATS = ("float16", "float32", "float64")


class Variant(NamedTuple):
    """A module's name is its family, its details and its shape, joined by underscores."""

    family: str
    details: tuple[Any, ...]
    shape: str  # see kernels/common/work.py
    function: Callable[..., None]
    tile: int = 1  # the units of work that a GPU group owns
    state: Vector | None = None  # what a reduction keeps for one column, which the host allocates

    @property
    def is_scalar(self) -> bool:
        """On a CPU these run in groups of one item, so a version for 16 only slows the build."""
        return self.shape != "gpu"

    @property
    def name(self) -> str:
        return "_".join(map(str, (self.family, *self.details, self.shape)))

    @property
    def group_size(self) -> int | None:
        return {"gpu": GROUP_SIZE, "cpu": 1}.get(self.shape)


def gpu_lanes(dtype: str) -> int:
    """The length of the vectors in which a GPU folds aligned rows."""
    return min(4, 16 // Vector(dtype).nbytes)
