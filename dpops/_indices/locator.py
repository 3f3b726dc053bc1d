"""Arguments for the kernels' locator, which turns a position into a checked cell.

One locator covers three coordinates of one dtype over three axes. Anything else is split into
passes whose cells are added up in scratch memory, which one plain locator then reads.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import DType, Shape, View, merge_axes
from dpops._core.lean import LEAN_LIMIT, magic_of
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import MAILBOX
from dpops._primitives.copy import packed

Locator = dict[str, Any]
_COORDINATES: int = CONSTANTS["coordinates"]
_AXES = 3


class Coordinate(NamedTuple):
    """The kernels' `Coordinate`, except that its strides are still those of the view."""

    indices: View  # It has the shape of the positions.
    length: int  # The indices address an axis of this length.
    cell_stride: int  # A step along that axis moves this many cells.


class Picks(NamedTuple):
    """The kernels' `Picks`: a simpler locator, for row indices with one axis."""

    indices: View | None
    index_bytes: int  # This is 0 if there are no indices, and position `n` picks row `n`.
    stride: int
    length: int
    mode: int
    negatives: int
    outside: View


class Rule(NamedTuple):
    """What happens to an index that is out of range."""

    mode: str
    wrap_negative: bool


_DROP_NEGATIVE = Rule("drop", wrap_negative=False)


def _rule_codes(rule: Rule, dtype: DType) -> tuple[int, int]:
    """The kernels' codes for the mode, and for what a set sign bit means."""
    signed = "from_end" if rule.wrap_negative else "outside"
    negatives = "unsigned" if dtype.kind == "u" else signed
    return CONSTANTS["modes"][rule.mode], CONSTANTS["negatives"][negatives]


def _fits_31_bits(
    lengths: Shape, cell_strides: Shape, coordinates: Sequence[Coordinate], index_strides: Any
) -> bool:
    def extent(strides: Shape) -> int:
        return sum([length * abs(stride) for length, stride in zip(lengths, strides, strict=True)])

    cells = extent(cell_strides) + sum([c.length * abs(c.cell_stride) for c in coordinates])
    axis_lengths = [coordinate.length for coordinate in coordinates]
    return max(prod(lengths), cells, *axis_lengths, *map(extent, index_strides)) < LEAN_LIMIT


def _locator(
    axes: Sequence[tuple[int, ...]], coordinates: Sequence[Coordinate], rule: Rule, first_cell: int
) -> Locator:
    """Each of `axes` is a length, a stride in cells, and a stride for each coordinate's indices."""
    padding = ((1, 0) + (0,) * len(coordinates),) * (_AXES - len(axes))
    lengths, cell_strides, *index_strides = zip(*padding, *axes, strict=True)
    dtype = coordinates[0].indices.dtype if coordinates else INT64
    mode, negatives = _rule_codes(rule, dtype)
    records: list[dict[str, Any] | None] = [None] * _COORDINATES
    for number, (indices, length, cell_stride) in enumerate(coordinates):
        records[number] = {
            "indices": indices,
            "length": length,
            "cell_stride": cell_stride,
            "strides": index_strides[number],
        }
    is_lean = rule.mode != "wrap" and _fits_31_bits(
        lengths, cell_strides, coordinates, index_strides
    )
    return {
        "coordinates": records,
        "used": len(coordinates),
        "index_bytes": dtype.itemsize,
        "mode": mode,
        "negatives": negatives,
        "middle": lengths[1],
        "inner": lengths[2],
        "cell_strides": cell_strides,
        "first_cell": first_cell,
        "outside": MAILBOX,
        "lean_axes": (len(axes) or 1) * is_lean,
        "inner_magic": magic_of(lengths[2]),
        "middle_magic": magic_of(lengths[1]),
    }


def lean_only_with(locator: Locator, *sizes: int) -> Locator:
    """Keep the locator lean only if a kernel's other counts, strides and offsets are small too."""
    return locator if max(map(abs, sizes)) < LEAN_LIMIT else locator | {"lean_axes": 0}


def picks(indices: View | None, length: int, rule: Rule = _DROP_NEGATIVE) -> Picks:
    mode, negatives = _rule_codes(rule, indices.dtype if indices else INT64)
    return Picks(
        indices=indices,
        index_bytes=indices.dtype.itemsize if indices else 0,
        stride=indices.strides[0] if indices else 0,
        length=length,
        mode=mode,
        negatives=negatives,
        outside=MAILBOX,
    )


def reports_bad_indices(locator: Locator) -> bool:
    """A locator that reads a list of cells does not: the passes that made the list did."""
    return bool(locator["mode"] == CONSTANTS["modes"]["raise"])


def listed_cells(cells: View, cell_count: int) -> Locator:
    """Read each position's cell from a contiguous array, in which a negative one is dropped."""
    return _locator([(cells.size, 0, 1)], [Coordinate(cells, cell_count, 1)], _DROP_NEGATIVE, 0)


def cells_with_winners(winners: View, positions: int) -> Locator:
    """Position `n` has cell `n`, and is dropped if `winners[n]` is negative."""
    return _locator([(winners.size, 1, 1)], [Coordinate(winners, positions, 0)], _DROP_NEGATIVE, 0)


def coordinate_passes(
    builder: Builder, coordinates: Sequence[Coordinate], rule: Rule
) -> list[tuple[Locator, int]]:
    """Locators whose cells add up to those of all the coordinates, each with its position count."""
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
            batch = alike[first : first + _COORDINATES]
            axes = merge_axes(view.shape, (0,) * len(view.shape), *[view.strides] * len(batch))
            passes.append((_locator(axes, batch, rule, 0), view.size))
    return passes


def _stride_passes(shape: Shape, cell_strides: Shape, rule: Rule, first_cell: int) -> list[Locator]:
    """Locators whose cells add up to what the axes of the positions contribute."""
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
    """The indices as contiguous int64, with the rule applied. A dropped one is negative."""
    ((locator, count),) = coordinate_passes(builder, [Coordinate(indices, length, 1)], rule)
    return _add_passes(builder, count, [locator]).reshaped(*indices.shape)


def weighted_positions(builder: Builder, shape: Shape, weights: Shape) -> View:
    """For each position, the sum of its place along each axis times that axis's weight."""
    count, passes = prod(shape), _stride_passes(shape, weights, _DROP_NEGATIVE, 0)
    return _add_passes(builder, count, passes or [_locator([(count, 0)], [], _DROP_NEGATIVE, 0)])


def _wrapped(builder: Builder, coordinate: Coordinate, rule: Rule) -> Coordinate:
    indices = resolved_indices(builder, coordinate.indices.unbroadcast(), coordinate.length, rule)
    return coordinate._replace(indices=indices.broadcast_to(coordinate.indices.shape))


def make_locator(
    builder: Builder,
    shape: Shape,
    cell_strides: Shape,
    coordinates: Sequence[Coordinate],
    rule: Rule,
    first_cell: int,
    cell_count: int,
) -> Locator:
    if rule.mode == "wrap" and builder.on_gpu and prod(shape) > builder.tuning.few_positions:
        # The lean locator has no modulo, so a GPU wraps many indices in a separate pass.
        coordinates = [_wrapped(builder, coordinate, rule) for coordinate in coordinates]
        rule = _DROP_NEGATIVE
    if len({c.indices.dtype for c in coordinates}) <= 1 and len(coordinates) <= _COORDINATES:
        axes = merge_axes(shape, cell_strides, *[c.indices.strides for c in coordinates])
        if len(axes) <= _AXES:
            locator = _locator(axes, coordinates, rule, first_cell)
            is_narrow = prod(shape) < builder.tuning.narrow_elements
            return locator if is_narrow else locator | {"lean_axes": 0}
    passes = [locator for locator, _ in coordinate_passes(builder, coordinates, rule)]
    passes += _stride_passes(shape, cell_strides, rule, first_cell)
    return listed_cells(_add_passes(builder, prod(shape), passes), cell_count)
