"""One bit for each element that is not zero, and the number of such hits before each tile."""

from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64
from dpops._core.launch import launch, share_of
from dpops._core.layout import WIDEST_WORD_BYTES, View, ceil_div, contiguous_strides, round_up
from dpops._core.limits import check_readable
from dpops._core.manifest import CONSTANTS
from dpops._primitives.copy import copy_flat, packed
from dpops._primitives.scan import Starts, scan

# For each float dtype, all the bits but the signs, since -0.0 is not a hit.
_MAGNITUDES = {"e": (1 << 15) - 1, "f": (1 << 31) - 1, "d": (1 << 63) - 1, "D": (1 << 63) - 1}
_MAGNITUDES["F"] = _MAGNITUDES["f"] << 32 | _MAGNITUDES["f"]
# A strided array is copied to scratch a band at a time. There are at most this many bands, and each
# has at least this many times `small_bytes`. An estimate.
_BANDS = 16


class Elements(NamedTuple):
    """The kernels' `Elements`."""

    start: View  # It is strided only if it is too large for a single launch. `lead` is then 0.
    size: int
    lead: int  # This many unused bits come before the first element's.
    magnitude: int  # An element is a hit if it has any of these bits.

    @property
    def bits(self) -> int:
        return round_up(self.lead + self.size or 1, 64)


class Bitmap(NamedTuple):
    words: View
    tile_bits: int
    starts: Starts  # The number of hits before each tile.


def _is_flat_and_aligned(x: View) -> bool:
    return x.is_contiguous and not x.low_bits % x.dtype.itemsize


def as_elements(builder: Builder, x: View) -> Elements:
    if not _is_flat_and_aligned(x) and x.size <= CONSTANTS["single_launch_bits"]:
        x = packed(builder, x)
    lead = x.low_bits % WIDEST_WORD_BYTES // x.dtype.itemsize if _is_flat_and_aligned(x) else 0
    return Elements(start=x, size=x.size, lead=lead, magnitude=_MAGNITUDES.get(x.dtype.char, -1))


def _band_size(builder: Builder, x: View) -> int:
    """In elements. A transposed array's band uses at least 16 bytes of each cache line it reads."""
    x, itemsize = x.merged(), x.dtype.itemsize
    least = max(ceil_div(x.size, _BANDS), _BANDS * builder.tuning.small_bytes // itemsize)
    for stride, elements in zip(x.strides, contiguous_strides(x.shape), strict=True):
        if stride:
            least = max(least, WIDEST_WORD_BYTES // abs(stride * itemsize) * elements)
    return min(least, x.size)


def count_hits(
    builder: Builder, x: Elements, total: View, report: View | None = None, hit_bytes: int = 0
) -> Bitmap:
    """Read `x` once. A CPU sizes its tiles to allow for `hit_bytes` of later work on each hit."""
    check_readable(builder.device, x.size)
    view, itemsize = x.start, x.start.dtype.itemsize
    family = f"pack_bits_{itemsize}"
    band_bits = x.bits if _is_flat_and_aligned(view) else _band_size(builder, view)
    tile_bits = share_of(builder, family, band_bits, itemsize + hit_bytes)
    tiles, band_bits = ceil_div(x.bits, tile_bits), round_up(band_bits, tile_bits)
    words, counts = builder.empty((tiles * tile_bits // 8,), BYTE), builder.empty((tiles,), INT64)
    band = x
    if not _is_flat_and_aligned(view):
        band = x._replace(start=builder.empty((min(band_bits, x.size),), view.dtype))
    for first in range(0, x.bits, band_bits):
        if band is not x:
            band = band._replace(size=min(band_bits, x.size - first))
            copy_flat(builder, band.start, view, first, first + band.size)
        bitmap, hits = words.at(first // 8), counts.at(first // tile_bits)
        launch(builder, family, band.bits, share=tile_bits, x=band, bitmap=bitmap, counts=hits)
    return Bitmap(words, tile_bits, scan(builder, counts, total, report))
