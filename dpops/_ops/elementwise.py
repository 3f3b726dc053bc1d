"""Updates that need no indices: of every element of a view, or of those under a mask."""

from typing import Any

import numpy as np

from dpops._core import promotion
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64, NAMES, UINT64, real_part
from dpops._core.launch import launch, share_count
from dpops._core.layout import CACHE_LINE_BYTES, DType, View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS, FAMILIES
from dpops._ops.casts import fit_values
from dpops._ops.fold_options import arithmetic_record
from dpops._ops.reductions import Reduction, reduction_for
from dpops._primitives.copy import copy, packed_once
from dpops._primitives.tiles import LANES, TileGrid, follows, tiling

_CPU_TILE: int = CONSTANTS["stage_bytes"]
_ALL_HITS = np.ones(_CPU_TILE, BYTE)
# A row this long is worth a separate loop. This is an estimate.
_LONG_ROW = 4 * LANES


def _spans(
    builder: Builder, tiles: TileGrid, by_vectors: bool, may_skip: bool, groups: int
) -> dict[str, Any]:
    """The kernels' `Spans`. With `may_skip`, a span that has no hit need not be written."""
    columns, rows, itemsize = tiles.columns, tiles.rows, tiles.starts[1].dtype.itemsize
    by_vectors = by_vectors and columns.out == tiles.starts[0].dtype.itemsize
    size = tiles.width * tiles.height
    joins = (
        tiles.width == columns.length < _LONG_ROW
        and follows(rows, columns, "out")
        and (by_vectors or follows(rows, columns, "values"))
    )
    length = size if joins else tiles.width
    masks_spans = may_skip and not (columns.mask or (joins and rows.mask)) and length <= _CPU_TILE
    stages_mask = not masks_spans and (
        columns.mask != 1 or (joins and not follows(rows, columns, "mask"))
    )
    stages_values = by_vectors and (
        columns.values not in (0, itemsize) or (joins and not follows(rows, columns, "values"))
    )
    value_bytes = round_up(stages_values * size * itemsize, CACHE_LINE_BYTES)
    stage_bytes = value_bytes + round_up(stages_mask * (size + LANES), CACHE_LINE_BYTES)
    return {
        "joins_rows": joins,
        "by_vectors": by_vectors,
        "masks_spans": masks_spans,
        "all_hits": builder.constant(_ALL_HITS) if masks_spans else None,
        "stages_mask": stages_mask,
        "stages_values": stages_values,
        "stages": builder.empty((groups * stage_bytes,), BYTE) if stage_bytes else None,
        "stage_bytes": stage_bytes,
        "value_bytes": value_bytes,
    }


def _family(reduction: Reduction, dtype: DType) -> str:
    if reduction.reducer == "set" and dtype.kind != "c":
        return f"update_int{8 * dtype.itemsize}"
    return f"update_{NAMES[real_part(reduction.number)].removeprefix('u')}"


def _launch(
    builder: Builder,
    out: View,
    old: View,
    values: View,
    mask: View | None,
    reduction: Reduction,
    operation: str,
) -> None:
    """`values` has the working dtype. `old` is `out` itself, or both are contiguous."""
    family, is_wider = _family(reduction, values.dtype), values.dtype != out.dtype
    most = FAMILIES["gpu"][family].tile if builder.on_gpu else _CPU_TILE
    hits = mask or builder.constant(np.ones((), BYTE)).broadcast_to(out.shape)
    tiles = tiling(builder, out, values, hits, most)
    start, first_value, first_mask = tiles.starts
    job = {
        "out": start,
        "old": old.at((start.offset - out.offset) // out.dtype.itemsize),
        "is_in_place": old is out,
        "values": first_value,
        "mask": first_mask,
        "operation": CONSTANTS["elementwise"].index(operation),
        "sign": reduction.sign,
        "is_complex": out.dtype.kind == "c",
        "halvings": (values.dtype.itemsize // out.dtype.itemsize).bit_length() - 1,
        "lowest": np.iinfo(out.dtype).min if is_wider and out.dtype.kind == "i" else 0,
        "are_unsigned": values.dtype.kind == "u",
    }
    options = arithmetic_record(reduction, include_self=True)
    arguments: dict[str, Any] = {"job": job, "options": options}
    share = 1
    if not builder.on_gpu:
        share = ceil_div(tiles.size, share_count(builder, 2 * out.nbytes))
        by_vectors = (
            (out.dtype.kind == "f" or not is_wider)
            and out.dtype.kind != "c"
            and operation != "divide"
        )
        may_skip, groups = old is out or not mask, ceil_div(tiles.size, share)
        arguments["spans"] = _spans(builder, tiles, by_vectors, may_skip, groups)
    launch(builder, family, tiles.size, share=share, tiling=tiles.record(builder), **arguments)


def _working_dtype(builder: Builder, out: View, values: View, reduce: str) -> DType:
    """The kernels widen integers only to 64 bits, which orders them as any promoted type would."""
    working = promotion.working_dtype(out.dtype, values.dtype, reduce, builder.device)
    return INT64 if working.kind in "iu" and working not in (out.dtype, UINT64) else working


def _update_elements(
    builder: Builder, out: View, old: View, values: View, reduce: str, mask: View | None = None
) -> None:
    """All the views have one shape. `old` is either `out` itself or does not overlap it."""
    if not out.size:
        return
    working, in_place = _working_dtype(builder, out, values, reduce), builder.is_out(out)
    is_plain = working == out.dtype and out.dtype.kind != "c"
    if old is not out and not (is_plain and out.is_contiguous and old.is_contiguous):
        copy(builder, out, old)
        old = out
    if values.dtype != working or (in_place and builder.aliasing(values)):
        values = packed_once(builder, values, working)
    if mask and in_place and builder.aliasing(mask):
        mask = packed_once(builder, mask)
    reduction = reduction_for(reduce, values.dtype)
    _launch(builder, out, old, values, mask, reduction, reduction.kernel)


def update_view(builder: Builder, out: View, old: View, values: View, reduce: str) -> None:
    """Write `reduce(old, values)` to every element of `out`."""
    values = fit_values(builder, values, out.shape, out.dtype, reduce)
    if reduce == "set":
        overlaps = builder.is_out(out) and builder.aliasing(values)
        copy(builder, out, packed_once(builder, values) if overlaps else values)
    else:
        _update_elements(builder, out, old, values, reduce)


def update_masked(
    builder: Builder, out: View, old: View, values: View, reduce: str, mask: View, axes: range
) -> None:
    """Write `reduce(old, values)` where `mask`, which covers `axes`, is true, and `old` elsewhere.

    Every hit gets the same values, so the hits are never counted and the host does not wait.
    """
    first, before, after = axes.start, out.shape[: axes.start], out.shape[axes.stop :]
    values = fit_values(builder, values, (*before, 1, *after), out.dtype, reduce)
    if mask.size:
        strides = values.strides[:first] + (0,) * len(axes) + values.strides[first + 1 :]
        mask = mask.at(0, out.shape, (0,) * len(before) + mask.strides + (0,) * len(after))
        _update_elements(builder, out, old, values.at(0, out.shape, strides), reduce, mask)
    elif old is not out:
        copy(builder, out, old)


def quotients(builder: Builder, numbers: View, divisor: int) -> View:
    """`numbers // divisor`, for contiguous int64 numbers that are not negative."""
    out = builder.empty(numbers.shape, INT64)
    divisors = builder.constant(np.array(divisor, INT64)).broadcast_to(out.shape)
    _launch(builder, out, numbers, divisors, None, reduction_for("set", INT64), "divide")
    return out
