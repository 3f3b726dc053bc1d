"""A scatter as the engines see it: rows of updates, and the cells they go to."""

from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.layout import View, contiguous_from, single_stride, widest_word
from dpops._indices.bounds import CheckedIndices
from dpops._indices.cells import Cells, address_cells
from dpops._ops.reductions import Reduction
from dpops._primitives.copy import packed
from dpops._primitives.fill import constant_row


class Options(NamedTuple):
    reduction: Reduction
    include_self: bool = True
    deterministic: bool = True
    arg: View | None = None  # laid out as the result is; a selection stores its winners' labels
    labels: View | None = None


class Job(NamedTuple):
    plan: Builder
    indices: CheckedIndices
    out: View
    before: View | None  # the old values: `out` itself, another array, or None for zeros
    cells: Cells
    updates: View  # the first position's row
    update_bytes: int  # from one position's row to the next
    options: Options

    @property
    def nbytes(self) -> int:
        """Of the updates, as if none were broadcast."""
        return self.cells.positions * self.cells.row_bytes

    @property
    def word_bytes(self) -> int:
        """The widest word that every row is aligned to."""
        cells = self.cells
        steps = (cells.row_bytes, cells.cell_bytes, self.update_bytes)
        return widest_word(cells.start.low_bits, self.updates.low_bits, *steps)

    def rows(self, word_bytes: int) -> dict[str, Any]:
        return {
            "out": self.cells.start,
            "cell_bytes": self.cells.cell_bytes,
            "updates": self.updates,
            "update_bytes": self.update_bytes,
            "width": self.cells.row_bytes // word_bytes,
            "sign": self.options.reduction.sign,
        }

    def with_constant(self, value: Any, reduction: Reduction) -> "Job":
        """The same cells, updated in place with every update equal to `value`."""
        row = constant_row(self.plan, self.cells.width, self.out.dtype, value)
        return self._replace(
            before=self.out, updates=row, update_bytes=0, options=Options(reduction)
        )

    def onto(self, out: View, width: int) -> "Job":
        """The same positions and cells, in another contiguous array that has its old values."""
        cells = self.cells._replace(start=out, spacing=width, width=width)
        return self._replace(out=out, before=out, cells=cells)


def make_job(
    plan: Builder,
    indices: CheckedIndices,
    out: View,
    before: View | None,
    updates: View,
    options: Options,
) -> Job:
    """`updates` has the gathered shape, and is not empty."""
    cells = address_cells(plan, indices, out)
    row_axis = len(cells.shape)
    stride = single_stride(cells.shape, updates.strides[:row_axis])
    if stride is None or contiguous_from(updates.shape, updates.strides) > row_axis:
        if stride == 0:  # one row, repeated
            updates = packed(
                plan, updates.at(0, updates.shape[row_axis:], updates.strides[row_axis:])
            )
        else:
            updates, stride = packed(plan, updates), cells.width
    return Job(plan, indices, out, before, cells, updates, stride * updates.dtype.itemsize, options)
