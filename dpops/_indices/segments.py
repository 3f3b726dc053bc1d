"""Making the arrays of a Segments: its ids, its records and its offsets."""

from typing import Any, NamedTuple

import numpy as np

from dpops._core import checks
from dpops._core.builder import Builder, checked_nbytes
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import Shape, View
from dpops._core.plan import MAILBOX, Refusal
from dpops._indices.bounds import CheckedIndices, checked_mode
from dpops._indices.locator import Coordinate, make_locator
from dpops._indices.runs import Runs, empty_runs, sort_runs, write_records
from dpops._indices.shapes import Indexing, nd_indexing, row_indexing
from dpops._primitives.copy import copy
from dpops._primitives.fill import fill
from dpops._primitives.rising import count_below, report_unsorted


class Segmented(NamedTuple):
    """A Segments, as a plan sees it."""

    ids: View  # A dropped position has the id `size`.
    offsets: View
    runs: Runs
    drops: bool  # Whether a position may be in no segment.

    @property
    def size(self) -> int:
        return self.runs.cell_count

    @property
    def positions(self) -> int:
        return self.runs.size

    def indexing(self, shape: Shape, batch_dims: Any, axis: Any, mode: Any) -> Indexing:
        """As for the indices `(ids,)`. The ids are in range, so `mode` is only validated."""
        checked_mode(mode)
        indexing = nd_indexing(shape, (self.ids,), batch_dims, axis)
        if indexing.lengths != (self.size,):
            raise ValueError(
                f"axis {indexing.axis} of x must have the segments' size {self.size}, "
                f"got shape {shape}"
            )
        return indexing


def segmented(views: list[View], is_in_order: bool, drops: bool) -> Segmented:
    ids, offsets, records = views
    position_bits = 0 if is_in_order else (ids.size - 1).bit_length()
    runs = Runs(
        records=records, size=ids.size, position_bits=position_bits, cell_count=offsets.size - 1
    )
    return Segmented(ids, offsets, runs, drops)


def check_vector(name: str, view: View) -> None:
    if len(view.shape) != 1:
        advice = "; pass the array itself, not in a tuple" if view.shape[:-1] == (1,) else ""
        raise ValueError(f"{name} must have one axis, got shape {view.shape}{advice}")
    if view.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, got dtype {view.dtype}")


def checked_ids(builder: Builder, size: Any, mode: Any, wrap_negative: bool) -> tuple[View, View]:
    """A copy of the ids with `mode` applied, and a flag that is set if they are not sorted."""
    (given,), size = builder.operands, checks.non_negative("size", size)
    check_vector("ids", given)
    checked_nbytes(builder.device, (size + 1,), INT64)
    indices = CheckedIndices(builder, row_indexing(ids=(given, size)), mode, wrap_negative)
    ids = builder.empty(given.shape, INT64, result=True)
    if size and ids.size:
        coordinates = [Coordinate(indices.coordinates[0], size, 1)]
        locator = make_locator(builder, ids.shape, (0,), coordinates, indices.rule, 0, size)
        runs = Runs(records=ids, size=ids.size, position_bits=0, cell_count=size)
        write_records(builder, runs, locator, drops=True)
        indices.confirm()
        report_unsorted(builder, ids)
        builder.wait()
    else:
        indices.check()
        fill(builder, ids, size)
    return ids, MAILBOX


def sorted_ids(
    builder: Builder, size: int, is_unsorted: bool, drops: bool
) -> tuple[View, View | None]:
    """The offsets and, if the ids are not in order, the records."""
    (ids,), keys = builder.operands, range(size + 1)
    if not is_unsorted:
        return count_below(builder, ids, keys), None
    runs = sort_runs(builder, empty_runs(builder, ids.size, size, result=True), ids, drops)
    return count_below(builder, runs.records, keys, runs.position_bits), runs.records


def _first_bad_offset(offsets: np.ndarray[Any, Any]) -> str:
    if offsets[0]:
        return f"offsets must start at 0, got offsets[0] = {offsets[0]}"
    signed = offsets.astype(INT64)
    at = 1 + int((signed[1:] < signed[:-1]).argmax())
    rule = "never fall" if offsets[at] < offsets[at - 1] else "be under 2**63"
    return f"offsets must {rule}, got offsets[{at}] = {offsets[at]} after {offsets[at - 1]}"


def checked_offsets(builder: Builder) -> tuple[View, View]:
    """An int64 copy of the offsets, and the last of them."""
    (given,) = builder.operands
    check_vector("offsets", given)
    if not given.size:
        raise ValueError("offsets must start at 0, got an empty array")
    offsets = builder.empty(given.shape, INT64, result=True)
    copy(builder, offsets, given)
    report_unsorted(builder, offsets, starts_at_zero=True)
    builder.wait(Refusal((given.slot,), _first_bad_offset, ValueError))
    copy(builder, MAILBOX, offsets.at(offsets.size - 1))
    builder.wait()
    return offsets, MAILBOX


def ids_of_offsets(builder: Builder, positions: int) -> tuple[View]:
    (offsets,) = builder.operands
    ends = offsets.at(1, (offsets.size - 1,), (1,))
    return (count_below(builder, ends, range(1, positions + 1)),)


def listed_positions(builder: Builder, runs: Runs) -> View:
    out = builder.empty((runs.size,), INT64, result=True)
    launch(builder, "list_positions", runs.size, runs=runs, out=out)
    return out
