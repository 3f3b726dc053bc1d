"""Arguments for the kernels' locator, which turns a position into a checked cell.

One locator covers three coordinates of one dtype over three axes. Anything else is split into
passes whose cells are added up in scratch memory, which one plain locator then reads.
"""

from collections.abc import Sequence
from math import prod
from operator import add
from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import DType, Shape, View, merge_axes
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import MAILBOX
from dpops._primitives.copy import packed

Locator = dict[str, Any]
_COORDINATES: int = CONSTANTS["coordinates"]
_AXES = 3


class Coordinate(NamedTuple):
    indices: View  # with the shape of the positions
    length: int
    cell_stride: int


class Rule(NamedTuple):
    """What happens to an index that is out of range."""

    mode: str
    wrap_negative: bool


_DROP_NEGATIVE = Rule("drop", False)


def _rule_codes(rule: Rule, dtype: DType) -> tuple[int, int]:
    """The mode, and what a set sign bit means."""
    signed = "from_end" if rule.wrap_negative else "outside"
    negatives = "unsigned" if dtype.kind == "u" else signed
    return CONSTANTS["modes"][rule.mode], CONSTANTS["negatives"][negatives]


def _locator(
    axes: Sequence[tuple[int, ...]], coordinates: Sequence[Coordinate], rule: Rule, first_cell: int
) -> Locator:
    """`axes` holds for each a length, a cell stride, and each coordinate's stride."""
    padding = ((1, 0) + (0,) * len(coordinates),) * (_AXES - len(axes))
    lengths, cell_strides, *index_strides = zip(*padding, *axes, strict=True)
    dtype = coordinates[0].indices.dtype if coordinates else INT64
    mode, negatives = _rule_codes(rule, dtype)
    own = sum(map(add, coordinates, index_strides), ())
    return {
        "coordinates": own + (None, 1, 0, 0, 0, 0) * (_COORDINATES - len(coordinates)),
        "used": len(coordinates),
        "index_bytes": dtype.itemsize,
        "mode": mode,
        "negatives": negatives,
        "middle": lengths[1],
        "inner": lengths[2],
        "cell_strides": cell_strides,
        "first_cell": first_cell,
        "outside": MAILBOX,
    }


def picks(indices: View | None, length: int, rule: Rule = _DROP_NEGATIVE) -> tuple[Any, ...]:
    """The kernels' `Picks`, for indices with one axis. With none, each position picks itself."""
    if indices is None:
        return (None, 0, 0, length, 1, *_rule_codes(rule, INT64), MAILBOX)
    own = (indices, indices.dtype.itemsize, indices.strides[0])
    return (*own, length, 1, *_rule_codes(rule, indices.dtype), MAILBOX)


def reports_bad_indices(locator: Locator) -> bool:
    """False for one that reads a list of cells, since the passes before it did that."""
    return bool(locator["mode"] == CONSTANTS["modes"]["raise"])


def listed_cells(cells: View, cell_count: int) -> Locator:
    """Read each position's cell from a contiguous array, in which a negative one is dropped."""
    return _locator([(cells.size, 0, 1)], [Coordinate(cells, cell_count, 1)], _DROP_NEGATIVE, 0)


def claimed_cells(winners: View, positions: int) -> Locator:
    """Each position is its own cell, and is dropped where `winners` is negative."""
    return _locator([(winners.size, 1, 1)], [Coordinate(winners, positions, 0)], _DROP_NEGATIVE, 0)


def coordinate_passes(
    builder: Builder, coordinates: Sequence[Coordinate], rule: Rule
) -> list[tuple[Locator, int]]:
    """Locators whose cells add up to those of all the coordinates, each with its positions."""
    by_layout: dict[Any, list[Coordinate]] = {}
    for coordinate in coordinates:
        view = coordinate.indices
        if len(merge_axes(view.shape, view.strides)) > _AXES:
            view = packed(builder, view)
        alike = by_layout.setdefault((view.dtype, view.shape, view.strides), [])
        alike.append(coordinate._replace(indices=view))
    passes = []
    for alike in by_layout.values():
        view = alike[0].indices
        for first in range(0, len(alike), _COORDINATES):
            own = alike[first : first + _COORDINATES]
            axes = merge_axes(view.shape, (0,) * len(view.shape), *[view.strides] * len(own))
            passes.append((_locator(axes, own, rule, 0), view.size))
    return passes


def _stride_passes(shape: Shape, cell_strides: Shape, rule: Rule, first_cell: int) -> list[Locator]:
    """Locators whose cells add up to what the positions' own axes contribute."""
    passes, count, before = [], prod(shape), 1
    if first_cell:
        passes.append(_locator([(count, 0)], [], rule, first_cell))
    for length, stride in merge_axes(shape, cell_strides):
        if stride:
            axes = [(before, 0), (length, stride), (count // before // length, 0)]
            passes.append(_locator(axes, [], rule, 0))
        before *= length
    return passes


def _add_passes(builder: Builder, count: int, passes: list[Locator]) -> View:
    cells = builder.empty((count,), INT64)
    for number, locator in enumerate(passes):
        launch(builder, "add_cells", count, locator=locator, cells=cells, accumulate=number > 0)
    return cells


def resolved_indices(builder: Builder, indices: View, length: int, rule: Rule) -> View:
    """Contiguous int64, each brought into range by the rule, or else negative."""
    ((locator, count),) = coordinate_passes(builder, [Coordinate(indices, length, 1)], rule)
    return _add_passes(builder, count, [locator]).reshaped(*indices.shape)


def weighted_positions(builder: Builder, shape: Shape, weights: Shape) -> View:
    """For each position, the sum of its place along each axis times that axis's weight."""
    passes = _stride_passes(shape, weights, _DROP_NEGATIVE, 0)
    return _add_passes(
        builder, prod(shape), passes or [_locator([(prod(shape), 0)], [], _DROP_NEGATIVE, 0)]
    )


def make_locator(
    builder: Builder,
    shape: Shape,
    cell_strides: Shape,
    coordinates: Sequence[Coordinate],
    rule: Rule,
    first_cell: int,
    cell_count: int,
) -> Locator:
    if len({c.indices.dtype for c in coordinates}) <= 1 and len(coordinates) <= _COORDINATES:
        axes = merge_axes(shape, cell_strides, *[c.indices.strides for c in coordinates])
        if len(axes) <= _AXES:
            return _locator(axes, coordinates, rule, first_cell)
    passes = [locator for locator, _ in coordinate_passes(builder, coordinates, rule)]
    passes += _stride_passes(shape, cell_strides, rule, first_cell)
    return listed_cells(_add_passes(builder, prod(shape), passes), cell_count)
