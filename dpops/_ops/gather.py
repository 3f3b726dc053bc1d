"""gather_nd and gather_elements, which differ only in their Indexing."""

from math import prod
from typing import Any

from dpops._core import checks, dtypes
from dpops._core.builder import Builder, checked_nbytes
from dpops._core.launch import kernel_of, launch
from dpops._core.layout import CACHE_LINE_BYTES, Shape, View, inverse, widest_word
from dpops._core.manifest import CONSTANTS
from dpops._indices.bounds import CheckedIndices
from dpops._indices.cells import address_cells
from dpops._indices.locator import Locator, lean_only_with
from dpops._indices.shapes import Indexing, nd_indexing
from dpops._indices.walks import memory_order, walk_over
from dpops._ops.output import deliver, destination
from dpops._primitives.copy import packed_once
from dpops._primitives.fill import constant_row, fill
from dpops._primitives.teams import launch_teams, suits_teams

_TILE_CELLS: int = CONSTANTS["group_size"] * CONSTANTS["words_per_item"]


def _are_short(builder: Builder, row_bytes: int, source_rows: int) -> bool:
    """Whether a CPU's tight loop beats the one that prefetches rows and streams whole lines."""
    tuning = builder.tuning
    is_cached = source_rows * row_bytes <= tuning.shared_cache_bytes
    long_bytes = tuning.long_cached_row_bytes if is_cached else tuning.long_row_bytes
    return row_bytes < long_bytes and row_bytes % CACHE_LINE_BYTES != 0


def gather_rows(
    builder: Builder,
    out: View,
    row_bytes: int,
    source: tuple[View, int],
    source_rows: int,
    fallback: tuple[View, int],
    locator: Locator,
    check_first: int = 0,
) -> None:
    """Fill contiguous `out` with rows. A source is its first row and its stride in bytes.

    A position gets its cell's row of `source`. If position `p` is dropped, it gets row `p` of
    `fallback`. Nothing is written if one of the first `check_first` positions is out of range.
    """
    (start, cell_bytes), (fallback_start, fallback_stride) = source, fallback
    common: dict[str, Any] = {
        "out": out,
        "source": {
            "start": start,
            "cell_bytes": cell_bytes,
            "fallback": fallback_start,
            "fallback_stride": fallback_stride,
        },
        "check_first": check_first,
        "locator": locator,
    }
    options: dict[str, Any] = {"row_bytes": row_bytes}
    if builder.on_gpu:
        addresses = (out.low_bits, start.low_bits, fallback_start.low_bits)
        unit = widest_word(row_bytes, cell_bytes, fallback_stride, *addresses)
        if suits_teams(builder, unit, row_bytes):
            rows, arguments = out.nbytes // row_bytes, common | options
            launch_teams(builder, "gather_unaligned", rows, row_bytes, row_bytes, **arguments)
            return
        extents = (source_rows * cell_bytes, out.nbytes // row_bytes * fallback_stride)
        words = (max(map(abs, extents)) + row_bytes) // unit
        common["locator"] = lean_only_with(locator, words)
        family, options = f"gather_words_{unit}", {}
        if unit < row_bytes:
            family, words = f"gather_rows_{unit}", row_bytes // unit
            share = min(kernel_of(builder, family).tile, (_TILE_CELLS - 1) * words)
            options = {"row_words": words, "share": share}
    elif row_bytes == widest_word(row_bytes):  # A CPU copies at any alignment.
        family, unit = f"gather_words_{row_bytes}", row_bytes
    elif _are_short(builder, row_bytes, source_rows):
        family, unit = "gather_short_rows", row_bytes
    else:
        family, unit = "gather_rows", 1
        options["past_cache"] = out.nbytes >= builder.tuning.past_cache_bytes
    unit_bytes = max(2 * unit, CACHE_LINE_BYTES * unit // row_bytes)
    launch(builder, family, out.nbytes // unit, unit_bytes=unit_bytes, **common, **options)


def picked_rows(builder: Builder, x: View, ids: View) -> View:
    """`x[ids % len(x)]` in scratch, with its axes in the order that they have in memory."""
    indexing = nd_indexing(x.shape, (ids,), 0, None)
    indices = CheckedIndices(builder, indexing, "wrap", wrap_negative=True)
    order = memory_order(indexing, x)
    walk = walk_over(indices, x, order)
    picked, cells = builder.empty(walk.shape, x.dtype), address_cells(builder, indices, x, walk)
    source = (cells.start, cells.cell_bytes)
    gather_rows(builder, picked, cells.row_bytes, source, cells.span, source, cells.locator)
    return picked.transposed(inverse(order))


def _arrange(builder: Builder, indices: CheckedIndices, x: View) -> tuple[View, Shape]:
    """The array to read, and the order of axes in which to read it and to write the result.

    Where `x` and the result differ in order, the smaller is transposed, in a separate pass.
    """
    indexing = indices.indexing
    c_order, x_order = tuple(range(len(indexing.gathered_shape))), memory_order(indexing, x)
    if x_order != c_order and builder.out and builder.out.transposed(x_order).is_contiguous:
        return x, x_order
    size = prod(indexing.gathered_shape)
    if x.is_contiguous or size * x.dtype.itemsize <= builder.tuning.small_bytes:
        return x, c_order
    has_rows = walk_over(indices, x, x_order).row_rank >= len(indexing.row)
    if x_order == c_order and (has_rows or builder.on_gpu):
        return x, c_order
    if x.unbroadcast().size <= size * (2 if indexing.row else 1):
        return packed_once(builder, x), c_order
    return x, x_order


def gather(
    builder: Builder,
    x: View,
    indexing: Indexing,
    mode: Any,
    wrap_negative: bool,
    fill_value: Any = 0,
) -> View:
    shape = indexing.gathered_shape
    checks.output(builder.out, shape, x.dtype)
    checked_nbytes(builder.device, shape, x.dtype)
    indices = CheckedIndices(builder, indexing, mode, wrap_negative)
    fills = indices.rule.mode == "drop"
    filler = dtypes.scalar("fill_value", fill_value, x.dtype) if fills else 0
    if 0 in x.shape + shape:
        written = destination(builder, shape, x.dtype)
        indices.check()
        return deliver(builder, fill(builder, written, filler))

    x, order = _arrange(builder, indices, x)
    written = destination(builder, shape, x.dtype, order)
    cells, check_first = address_cells(builder, indices, x, walk_over(indices, x, order)), 0
    if written is builder.out:  # A bad index must leave `out` unchanged.
        groups_are_few = not builder.on_gpu or written.nbytes <= builder.tuning.few_bytes
        if groups_are_few and cells.can_check_first(builder):
            check_first = cells.positions
        else:
            indices.check()
    fallback = constant_row(builder, cells.width, x.dtype, filler) if fills else cells.start
    row_bytes, source = cells.row_bytes, (cells.start, cells.cell_bytes)
    gather_rows(
        builder, written, row_bytes, source, cells.span, (fallback, 0), cells.locator, check_first
    )
    indices.confirm()
    return deliver(builder, written)
