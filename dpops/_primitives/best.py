"""The lowest rank along an axis, in all of it or in each of its blocks."""

from math import prod
from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch, share_count
from dpops._core.layout import CACHE_LINE_BYTES, DType, View, ceil_div, round_up, single_stride
from dpops._core.limits import check_readable
from dpops._core.manifest import CONSTANTS
from dpops._primitives.copy import packed
from dpops._primitives.ranks import Order, order_of, rank_dtype

_GROUP_SIZE: int = CONSTANTS["group_size"]
_LOADS: int = CONSTANTS["best_loads"]
_SHORTEST_CPU_BLOCK, _LONGEST_BLOCK = 256, 1 << 30
# A GPU's group reads at most this many neighbouring lines, and spends its other items along them.
_MOST_COLUMNS = 64
# A GPU's item should read this many values, so that joining a team's findings costs little.
_VALUES_PER_ITEM = 4 * _LOADS
# A smaller team along a line would use too little of each cache line. Measured on an NVIDIA H200.
_SMALLEST_TEAM = 4
# On a CPU, the launch that joins blocks takes as long as a core's search of this many of the
# smallest shares. Measured on two cores of an Intel Xeon.
_SHARES_PER_LAUNCH = 24
# A CPU's prefetcher brings all of a row this narrow, whichever columns a core reads. An estimate.
_NARROW_BYTES = 2 * CACHE_LINE_BYTES


class Best(NamedTuple):
    """Where the findings go: contiguous arrays of shape (outer, blocks, inner)."""

    ranks: View | None = None  # They have the `rank_dtype`.
    positions: View | None = None


def lines_along(builder: Builder, x: View, axis: int) -> View:
    """`x` with the three axes (outer, axis, inner). It is copied only if no strides fit."""
    check_readable(builder.device, x.size)
    parts = (slice(axis), slice(axis + 1, None))
    outer, inner = (single_stride(x.shape[part], x.strides[part]) for part in parts)
    if outer is None or inner is None or x.low_bits % x.dtype.itemsize:
        return lines_along(builder, packed(builder, x), axis)
    before, after = (prod(x.shape[part]) for part in parts)
    if after == 1 and abs(outer) < abs(x.strides[axis]):  # The lines lie side by side.
        return x.at(0, (1, x.shape[axis], before), (0, x.strides[axis], outer))
    return x.at(0, (before, x.shape[axis], after), (outer, x.strides[axis], inner))


def _is_along(lines: View) -> bool:
    """Whether a line's values lie closer together than the lines do."""
    return lines.shape[2] == 1 or abs(lines.strides[1]) <= abs(lines.strides[2])


def _largest_team(lines: View) -> int:
    columns = 1 if _is_along(lines) else min(lines.shape[2], _MOST_COLUMNS)
    return _GROUP_SIZE >> (columns - 1).bit_length()


def _items_to_fill(builder: Builder) -> int:
    return builder.device.compute_units * builder.tuning.shares_per_unit * _GROUP_SIZE


def _team(builder: Builder, lines: View, size: int, results: int) -> int:
    """The items of a GPU that share a block: a power of two, and few if the blocks are many."""
    least = max(_items_to_fill(builder) // results, _SMALLEST_TEAM if _is_along(lines) else 1)
    team = min(max(size // _VALUES_PER_ITEM, least), size // _LOADS or 1, _largest_team(lines))
    return 1 << team.bit_length() - 1


def _cpu_share(builder: Builder, lines: View, results: int) -> int:
    """The results of one task. Narrow rows are not split, or two cores would each read them all."""
    if _is_along(lines):
        return ceil_div(results, share_count(builder, lines.nbytes))
    share = ceil_div(results, share_count(builder, lines.nbytes, per_unit=1))
    is_narrow = lines.shape[2] * lines.dtype.itemsize <= _NARROW_BYTES
    return round_up(share, lines.shape[2]) if is_narrow else share


def _floor(order: Order, dtype: DType) -> int:
    """The lowest rank that a value can have."""
    if order.is_bool:
        return min(order.flip, 1 ^ order.flip)
    if order.infinity:
        return min(order.nan_rank, -order.infinity + order.flip)
    return -1 << 8 * dtype.itemsize - 1


def best_of_blocks(
    builder: Builder, lines: View, order: Order, size: int, best: Best, labels: View | None = None
) -> None:
    """Search each block of `size` values. `labels` lie as the values do, and replace positions."""
    (outer, length, inner), (outer_stride, step, inner_stride) = lines.shape, lines.strides
    in_line = ceil_div(length, size)
    results = outer * in_line * inner
    team = _team(builder, lines, size, results)
    launch(
        builder,
        f"find_best_{lines.dtype.itemsize}",
        results,
        share=_GROUP_SIZE // team if builder.on_gpu else _cpu_share(builder, lines, results),
        blocks={
            "values": lines,
            "outer_stride": outer_stride,
            "step": step,
            "inner_stride": inner_stride,
            "length": length,
            "inner": inner,
            "size": size,
            "in_line": in_line,
        },
        order=order,
        team_bits=team.bit_length() - 1,
        is_along=_is_along(lines),
        floor=_floor(order, lines.dtype),
        best={
            "ranks": best.ranks,
            "wants_ranks": best.ranks is not None,
            "positions": best.positions,
            "wants_positions": best.positions is not None,
            "labels": labels,
            "has_labels": labels is not None,
        },
    )


def _block_size(builder: Builder, lines: View) -> int:
    """Lines are cut into blocks only if they are too few to fill the device."""
    outer, length, inner = lines.shape
    if builder.on_gpu:
        team = _largest_team(lines)
        items, multiple = _items_to_fill(builder), _LOADS * team
        blocks = min(items // (outer * inner * team), length // (_VALUES_PER_ITEM * team))
    else:
        tasks, multiple = share_count(builder, lines.nbytes), 1
        blocks = min(
            tasks // (outer * inner if _is_along(lines) else outer), length // _SHORTEST_CPU_BLOCK
        )
        if lines.nbytes < _SHARES_PER_LAUNCH * builder.tuning.min_share_bytes:
            blocks = 1
    return min(round_up(ceil_div(length, blocks or 1), multiple), length, _LONGEST_BLOCK)


def find_best(builder: Builder, lines: View, order: Order, best: Best) -> None:
    """Search each of these lines, which are not empty. The earliest of equal values wins."""
    labels = None
    while (size := _block_size(builder, lines)) < lines.shape[1]:
        shape = (lines.shape[0], ceil_div(lines.shape[1], size), lines.shape[2])
        ranks = builder.empty(shape, rank_dtype(lines.dtype))
        positions = best.positions and builder.empty(shape, INT64)
        best_of_blocks(builder, lines, order, size, Best(ranks, positions), labels)
        lines, order, labels = ranks, order_of(ranks.dtype), positions
    best_of_blocks(builder, lines, order, size, best, labels)
