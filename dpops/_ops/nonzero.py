"""nonzero: pack a bitmap with counts, scan the counts, allocate, write."""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from dpops._ops import checks
from dpops._ops.arrays import BYTE, INT32, INT64, fill, full, packed
from dpops._ops.launch import ceil_div, launch, round_up, share_of, writes_past_cache
from dpops._ops.manifest import CONSTANTS
from dpops._ops.scan import scan
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Shape, View

_AXES: int = CONSTANTS["axes_per_launch"]
_PACK_BITS: int = CONSTANTS["pack_bits"]
# The bits that are zero in a zero of either sign.
_MAGNITUDES = {"e": (1 << 15) - 1, "f": (1 << 31) - 1, "d": (1 << 63) - 1, "D": (1 << 63) - 1}
_MAGNITUDES["F"] = _MAGNITUDES["f"] << 32 | _MAGNITUDES["f"]


class _Bitmap(NamedTuple):
    words: View
    bits: int
    lead: int  # the bits before the first element's
    tile_bits: int
    starts: tuple[View, View]  # the hits before each tile


def _count_hits(stream: Stream, x: View, total: View) -> _Bitmap:
    """Read `x`, which is not empty, once; store the number of hits in `total`."""
    itemsize = x.dtype.itemsize
    if not x.is_contiguous or x.address % itemsize:
        x = packed(stream, x)
    lead = x.address // itemsize % _PACK_BITS
    bits, family = round_up(lead + x.size, 64), f"pack_bits_{itemsize}"
    tile_bits = share_of(stream, family, bits, itemsize)
    tiles = ceil_div(bits, tile_bits)
    words = stream.empty((tiles * tile_bits // 8,), BYTE)
    counts = stream.empty((tiles,), INT64) if tiles > 1 else total  # one tile needs no scan
    elements = (x, x.size, lead, _MAGNITUDES.get(x.dtype.char, -1))
    launch(stream, family, bits, share=tile_bits, x=elements, bitmap=words, counts=counts)
    starts = scan(stream, counts, total) if tiles > 1 else (total, total)
    return _Bitmap(words, bits, lead, tile_bits, starts)


def count_nonzero(stream: Stream, x: View) -> int:
    total = stream.mailbox()
    _count_hits(stream, x, total)
    return stream.read(total)


def _four(values: Shape, first: int) -> Shape:
    return (values[first : first + _AXES] + (1,) * _AXES)[:_AXES]


@lru_cache(maxsize=1024)
def _axes_by_launch(shape: Shape) -> list[tuple[int, Shape]]:
    """The first axis of each launch, and the fields of its `Table` that the shape decides."""
    launches = []
    for first in range(0, len(shape), _AXES):
        lengths = _four(shape, first)
        reciprocals = [0xFFFFFFFF // max(length, 1) for length in lengths]
        axes, inner = min(_AXES, len(shape) - first), prod(shape[first + _AXES :])
        launches.append((first, (axes, *lengths, *reciprocals, inner)))
    return launches


def _index_dtype(dtype: Any, largest: int) -> DType:
    checked: DType = np.dtype(dtype)
    if checked not in (INT64, INT32):
        raise TypeError(f"dtype must be int64 or int32, got {checked}")
    if largest >= 1 << (8 * checked.itemsize - 1):
        raise ValueError(f"dtype {checked} cannot hold the coordinate {largest}: use int64")
    return checked


def nonzero(
    stream: Stream,
    x: View,
    *,
    size: Any = None,
    fill_value: Any = None,
    dtype: Any = INT64,
    return_count: bool = False,
) -> tuple[View, View | None]:
    """The coordinates and, if asked for, the count."""
    shape = x.shape
    pads_with_lengths = size is not None and fill_value is None
    dtype = _index_dtype(dtype, max(shape, default=0) - (not pads_with_lengths))
    pads = shape
    if fill_value is not None:
        pads = (int(checks.scalar("fill_value", fill_value, dtype)),) * len(shape)

    if size is None:
        total = stream.mailbox()
        bitmap = _count_hits(stream, x, total) if x.size else None
        columns = stream.read(total) if bitmap else 0
        if return_count:
            total = full(stream, (), INT64, columns, result=True)
    else:
        columns = checks.non_negative("size", size)
        total = stream.empty((), INT64, result=True)
        if not x.size:
            fill(stream, total, 0)
        bitmap = _count_hits(stream, x, total) if x.size else None

    out = stream.empty((len(shape), columns), dtype, result=True)
    for first_axis, axes in _axes_by_launch(shape) if columns else ():
        table = (out.at(first_axis * columns), columns, *axes)
        if bitmap:
            launch(
                stream,
                f"write_hits_int{8 * dtype.itemsize}",
                bitmap.bits,
                share=bitmap.tile_bits,
                bitmap=bitmap.words,
                lead=bitmap.lead,
                starts=bitmap.starts,
                table=table,
                wide=bitmap.bits >= stream.tuning.narrow_elements,
                past_cache=writes_past_cache(stream, out.nbytes),
            )
        if size is not None:
            family = f"pad_hits_int{8 * dtype.itemsize}"
            launch(stream, family, columns, table=table, pads=_four(pads, first_axis), total=total)
    return out, total if return_count else None
