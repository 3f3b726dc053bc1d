"""A scatter as the engines see it: rows of updates, and the cells they go to."""

from typing import Any, NamedTuple

import numpy as np

from dpops._ops.arrays import fill, full, packed
from dpops._ops.bounds import CheckedIndices
from dpops._ops.cells import Cells, address_cells
from dpops._ops.pieces import copy_array
from dpops._ops.stream import Stream
from dpops._ops.view import DType, View, contiguous_from, single_stride, widest_word


class Job(NamedTuple):
    stream: Stream
    indices: CheckedIndices
    out: View
    cells: Cells
    updates: View  # the first position's row
    update_bytes: int  # from one position's row to the next

    @property
    def elements(self) -> int:
        """Of the updates."""
        return self.cells.positions * self.cells.width

    @property
    def word_bytes(self) -> int:
        """The widest word that every row is aligned to."""
        cells = self.cells
        steps = (cells.row_bytes, cells.cell_bytes, self.update_bytes)
        return widest_word(cells.start.address, self.updates.address, *steps)

    def rows(self, word_bytes: int, sign: int = 1) -> dict[str, Any]:
        return {
            "out": self.cells.start,
            "cell_bytes": self.cells.cell_bytes,
            "updates": self.updates,
            "update_bytes": self.update_bytes,
            "width": self.cells.row_bytes // word_bytes,
            "sign": sign,
        }

    def with_constant(self, value: Any) -> "Job":
        """The same cells, with every update equal to `value`."""
        row = full(self.stream, (self.cells.width,), self.out.dtype, value)
        return self._replace(updates=row, update_bytes=0)


def make_job(stream: Stream, indices: CheckedIndices, out: View, updates: View) -> Job:
    """`updates` has the gathered shape, and is not empty."""
    cells = address_cells(stream, indices, out)
    row_axis = len(cells.shape)
    stride = single_stride(cells.shape, updates.strides[:row_axis])
    if stride is None or contiguous_from(updates.shape, updates.strides) > row_axis:
        if stride == 0:  # one row, repeated
            updates = packed(
                stream, updates.at(0, updates.shape[row_axis:], updates.strides[row_axis:])
            )
        else:
            updates, stride = packed(stream, updates), cells.width
    return Job(stream, indices, out, cells, updates, stride * updates.dtype.itemsize)


def initialize(stream: Stream, out: View, x: View | None) -> None:
    """Give `out` its values from before the scatter: those of `x`, or zeros."""
    if x is None:
        fill(stream, out, 0)
    elif x is not out:
        copy_array(stream, out, x)


def real_part(dtype: DType) -> DType:
    """Complex numbers add as pairs of floats."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def reducer_for(reduce: str, dtype: DType) -> tuple[str, DType]:
    """The reducer and the dtype that kernels know a reduction by. sub and mean are add."""
    if dtype.kind == "b":
        names = {"add": "max", "mul": "min", "sub": "xor", "fmin": "min", "fmax": "max"}
        return names.get(reduce, reduce), np.dtype("uint8")
    if reduce in ("add", "sub", "mean"):
        reduce, dtype, signless = "add", real_part(dtype), reduce != "mean"
    else:
        signless = reduce == "mul"
    if dtype.kind in "iu":
        return reduce.removeprefix("f"), np.dtype(f"i{dtype.itemsize}") if signless else dtype
    return reduce, dtype


def sign_for(reduce: str, dtype: DType) -> int:
    return -1 if reduce == "sub" and dtype.kind != "b" else 1


def identity(reduce: str, dtype: DType) -> Any:
    """The value that any update replaces or, for sub, that it is taken from."""
    if reduce in ("add", "mean"):
        return {"f": -0.0, "c": complex(-0.0, -0.0)}.get(dtype.kind, 0)
    if reduce in ("sub", "mul"):
        return int(reduce == "mul")
    lowest, highest = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    if dtype.kind == "f" and reduce in ("fmin", "fmax"):
        return np.nan
    return highest if reduce.endswith("min") else lowest
