"""A scatter as the engines see it: a row of updates for each position, and its cell."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from dpops._core import promotion
from dpops._core.builder import Builder
from dpops._core.layout import Shape, View, contiguous_strides, merge_axes, widest_word
from dpops._indices.bounds import CheckedIndices
from dpops._indices.cells import Cells, address_cells
from dpops._indices.locator import weighted_positions
from dpops._indices.runs import Runs
from dpops._indices.walks import memory_order, walk_over
from dpops._ops.reductions import Reduction, reduction_for
from dpops._ops.scatter.updates import Updates, lay_out
from dpops._primitives.copy import packed, packed_once


class Arg(NamedTuple):
    """What `return_arg` asks for: the label of the update that won each element."""

    out: View  # It is laid out as the result is.
    no_winner: int  # An element that no update wins gets this.
    label_weights: Shape  # A step along each gathered axis adds this much to the label.
    labels: View | None = None  # Without this table, a position's label is the position.


class Presorted(NamedTuple):
    """The positions have shape (outer, runs.size, inner), and `runs` sorts the middle axis."""

    runs: Runs
    inner: int


class Job(NamedTuple):
    builder: Builder
    indices: CheckedIndices
    out: View
    before: View | None  # The old values are `out` itself, another array, or None for zeros.
    cells: Cells
    updates: Updates
    reduction: Reduction
    include_self: bool = True
    deterministic: bool = True
    arg: Arg | None = None
    presorted: Presorted | None = None

    @property
    def sets(self) -> bool:
        return self.reduction.reducer == "set"

    @property
    def nbytes(self) -> int:
        """The size of the updates, as if none were broadcast."""
        return self.cells.positions * self.cells.row_bytes

    @property
    def row_numbers(self) -> int:
        """The length of a row in the numbers that the reducer works on."""
        return self.cells.row_bytes // self.reduction.number.itemsize

    @property
    def update_row_bytes(self) -> int:
        """What one position's update takes in memory."""
        return self.updates.start.dtype.itemsize if self.updates.repeats else self.cells.row_bytes

    @property
    def word_bytes(self) -> int:
        """The widest word to which every row of the result and of the updates is aligned."""
        cells, updates = self.cells, self.updates
        steps = (cells.cell_bytes, updates.stride_bytes, updates.inner.nbytes, updates.outer.nbytes)
        starts = (cells.start.low_bits, updates.start.low_bits)
        return widest_word(self.update_row_bytes, *starts, *steps)

    def rows(self, word_bytes: int) -> dict[str, Any]:
        """The kernels' `Rows`, for a kernel that moves words of this size."""
        updates = self.updates
        return {
            "out": self.cells.start,
            "cell_bytes": self.cells.cell_bytes,
            "updates": updates.start,
            "update_bytes": updates.stride_bytes,
            "inner": updates.inner,
            "outer": updates.outer,
            "byte_mask": self.update_row_bytes - 1 if updates.repeats else -1,
            "width": self.cells.row_bytes // word_bytes,
            "sign": self.reduction.sign,
        }

    def with_constant(self, value: np.ndarray[Any, Any], reduction: Reduction) -> "Job":
        """A job on the same cells, in place, in which every update is `value`."""
        updates = Updates(self.builder.constant(value), 0, repeats=self.cells.width > 1)
        return Job(self.builder, self.indices, self.out, self.out, self.cells, updates, reduction)

    def with_even_updates(self) -> "Job":
        """The same job, with its updates copied if they are not evenly spaced."""
        if self.updates.are_even:
            return self
        view, repeats = self.updates.start, self.updates.repeats
        if repeats:
            rank = len(self.cells.shape)
            view = view.at(0, view.shape[:rank], view.strides[:rank])
        updates = Updates(packed(self.builder, view), self.update_row_bytes, repeats=repeats)
        return self._replace(updates=updates)

    def onto(self, out: View) -> "Job":
        """The same positions, aimed at a contiguous array with one element for each cell."""
        cells = self.cells._replace(start=out, spacing=1, width=1)
        return self._replace(out=out, before=out, cells=cells)


def make_job(
    builder: Builder,
    indices: CheckedIndices,
    out: View,
    before: View | None,
    updates: View,
    reduce: str,
    arg: Arg | None,
    runs: Runs | None,
) -> Job:
    """For at least one update. The job's updates and reduction have the working dtype."""
    order = memory_order(indices.indexing, out)
    walk = walk_over(indices, out, order)
    updates = updates.broadcast_to(indices.indexing.gathered_shape).transposed(order)
    working = promotion.working_dtype(out.dtype, updates.dtype, reduce, builder.device, bool(arg))
    if updates.dtype != working or (builder.is_out(out) and builder.aliasing(updates)):
        updates = packed_once(builder, updates, working)

    # A row has one label, so it cannot include an axis along which the label changes.
    rank, weights = len(walk.shape), arg.label_weights if arg else ()
    labelled = [axis for axis, weight in enumerate(weights) if weight and walk.shape[axis] > 1]
    longest_row = min(walk.row_rank, rank - 1 - max(labelled, default=-1))
    laid_out, row_rank = lay_out(builder, updates, longest_row)
    cells = address_cells(builder, indices, out, walk._replace(row_rank=row_rank))

    shape, weights = cells.shape, weights[: rank - row_rank]
    if arg and merge_axes(shape, weights) != merge_axes(shape, contiguous_strides(shape)):
        arg = arg._replace(labels=weighted_positions(builder, shape, weights))
    presorted = None
    if runs:
        strides = walk.coordinates[0].strides[: len(shape)]
        sorted_axis = next((axis for axis, stride in enumerate(strides) if stride), len(shape))
        presorted = Presorted(runs, inner=prod(shape[sorted_axis + 1 :]))
    reduction = reduction_for(reduce, working)
    return Job(
        builder, indices, out, before, cells, laid_out, reduction, arg=arg, presorted=presorted
    )
