"""One bit for each element that is not zero, and the number of such hits before each tile."""

from typing import NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64
from dpops._core.launch import launch, share_of
from dpops._core.layout import WIDEST_WORD_BYTES, View, ceil_div, round_up
from dpops._primitives.copy import packed
from dpops._primitives.scan import scan

# The bits that are zero in a zero of either sign.
_MAGNITUDES = {"e": (1 << 15) - 1, "f": (1 << 31) - 1, "d": (1 << 63) - 1, "D": (1 << 63) - 1}
_MAGNITUDES["F"] = _MAGNITUDES["f"] << 32 | _MAGNITUDES["f"]


class Elements(NamedTuple):
    start: View
    size: int
    lead: int  # the bits before the first element's
    magnitude: int

    @property
    def bits(self) -> int:
        return round_up(self.lead + self.size or 1, 64)


class Bitmap(NamedTuple):
    words: View
    tile_bits: int
    starts: tuple[View, View]


def as_elements(plan: Builder, x: View) -> Elements:
    itemsize = x.dtype.itemsize
    if not x.is_contiguous or x.low_bits % itemsize:
        x = packed(plan, x)
    lead = x.low_bits % WIDEST_WORD_BYTES // itemsize
    return Elements(x, x.size, lead, _MAGNITUDES.get(x.dtype.char, -1))


def count_hits(
    plan: Builder, x: Elements, total: View, report: View | None = None, hit_bytes: int = 0
) -> Bitmap:
    """Read `x` once. `hit_bytes` is the later work for a hit, which a CPU's tiles share out."""
    itemsize = x.start.dtype.itemsize
    family = f"pack_bits_{itemsize}"
    tile_bits = share_of(plan, family, x.bits, itemsize + hit_bytes)
    tiles = ceil_div(x.bits, tile_bits)
    words, counts = plan.empty((tiles * tile_bits // 8,), BYTE), plan.empty((tiles,), INT64)
    launch(plan, family, x.bits, share=tile_bits, x=x, bitmap=words, counts=counts)
    return Bitmap(words, tile_bits, scan(plan, counts, total, report))
