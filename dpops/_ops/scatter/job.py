"""A scatter as the engines see it: rows of updates, and the cells they go to."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from dpops._core.builder import Builder
from dpops._core.layout import Shape, View, contiguous_strides, merge_axes, widest_word
from dpops._indices.bounds import CheckedIndices
from dpops._indices.cells import Cells, address_cells
from dpops._indices.locator import weighted_positions
from dpops._indices.runs import Runs
from dpops._indices.walks import Walk
from dpops._ops.reductions import Reduction
from dpops._ops.scatter.updates import Updates, lay_out
from dpops._primitives.copy import packed


class Options(NamedTuple):
    reduction: Reduction
    include_self: bool = True
    deterministic: bool = True
    arg: View | None = None  # laid out as the result is; a selection stores its winners' labels
    labels: View | None = None  # of the positions, unless each is its own
    runs: Runs | None = None  # of the one array of indices, if that came from a Segments
    no_winner: int = 0  # what `arg` gets where no update wins


class KnownOrder(NamedTuple):
    """The positions have shape (outer, runs.size, inner), and are sorted along the middle."""

    runs: Runs
    inner: int


class Job(NamedTuple):
    builder: Builder
    indices: CheckedIndices
    out: View
    before: View | None  # the old values: `out` itself, another array, or None for zeros
    cells: Cells
    updates: Updates
    options: Options
    known: KnownOrder | None = None

    @property
    def nbytes(self) -> int:
        """Of the updates, as if none were broadcast."""
        return self.cells.positions * self.cells.row_bytes

    @property
    def word_bytes(self) -> int:
        """The widest word that every row is aligned to."""
        cells, (start, stride_bytes, jumps, _) = self.cells, self.updates
        steps = (self.update_row_bytes, cells.cell_bytes, stride_bytes, *jumps[1::2])
        return widest_word(cells.start.low_bits, start.low_bits, *steps)

    @property
    def update_row_bytes(self) -> int:
        """As stored."""
        return self.updates.start.dtype.itemsize if self.updates.repeats else self.cells.row_bytes

    def rows(self, word_bytes: int) -> dict[str, Any]:
        updates = self.updates
        return {
            "out": self.cells.start,
            "cell_bytes": self.cells.cell_bytes,
            "updates": updates.start,
            "update_bytes": updates.stride_bytes,
            "inner": updates.jumps[:2],
            "outer": updates.jumps[2:],
            "byte_mask": self.update_row_bytes - 1 if updates.repeats else -1,
            "width": self.cells.row_bytes // word_bytes,
            "sign": self.options.reduction.sign,
        }

    def with_constant(self, value: np.ndarray[Any, Any], reduction: Reduction) -> "Job":
        """The same cells, updated in place with every update equal to `value`."""
        updates = Updates(self.builder.constant(value), 0, repeats=self.cells.width > 1)
        return self._replace(before=self.out, updates=updates, options=Options(reduction))

    def with_even_updates(self) -> "Job":
        if self.updates.are_even:
            return self
        view, repeats = self.updates.start, self.updates.repeats
        if repeats:
            rank = len(self.cells.shape)
            view = view.at(0, view.shape[:rank], view.strides[:rank])
        updates = Updates(packed(self.builder, view), self.update_row_bytes, repeats=repeats)
        return self._replace(updates=updates)

    def onto(self, out: View) -> "Job":
        """The same positions, in a contiguous array with one element for each cell."""
        cells = self.cells._replace(start=out, spacing=1, width=1)
        return self._replace(out=out, before=out, cells=cells)


def make_job(
    builder: Builder,
    indices: CheckedIndices,
    walk: Walk,
    out: View,
    before: View | None,
    updates: View,
    options: Options,
    label_weights: Shape = (),
) -> Job:
    """`updates` is not empty. It and the weights that make labels have the axes of `walk`."""
    rank = len(walk.shape)
    labelled = [
        axis for axis, weight in enumerate(label_weights) if weight and walk.shape[axis] > 1
    ]
    laid_out, row_rank = lay_out(
        builder, updates, min(walk.row_rank, rank - 1 - max(labelled, default=-1))
    )
    if row_rank < walk.row_rank:
        walk = walk._replace(row_rank=row_rank)
    cells = address_cells(builder, indices, out, walk)
    shape, weights = cells.shape, label_weights[: rank - row_rank]
    if weights and merge_axes(shape, weights) != merge_axes(shape, contiguous_strides(shape)):
        options = options._replace(labels=weighted_positions(builder, shape, weights))
    known = None
    if options.runs:
        strides = walk.coordinates[0].strides[: len(shape)]
        along = next((axis for axis, stride in enumerate(strides) if stride), len(shape))
        known = KnownOrder(options.runs, prod(shape[along + 1 :]))
    return Job(builder, indices, out, before, cells, laid_out, options, known)
