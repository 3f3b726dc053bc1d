"""gather_nd and gather_elements, which differ only in their Indexing."""

from typing import Any

from dpops._ops import checks
from dpops._ops.arrays import deliver, destination, fill, full
from dpops._ops.bounds import CheckedIndices
from dpops._ops.cells import address_cells
from dpops._ops.indexing import Indexing
from dpops._ops.launch import launch, writes_past_cache
from dpops._ops.locator import Locator
from dpops._ops.stream import Stream
from dpops._ops.view import CACHE_LINE_BYTES, View, widest_word


def gather_rows(
    stream: Stream,
    out: View,
    row_bytes: int,
    source: tuple[View, int],
    fallback: tuple[View, int],
    locator: Locator,
    cached: bool = False,
) -> None:
    """Fill contiguous `out` with rows. A source is a first row and the bytes to the next.

    Each position takes its cell's row of `source` or, if dropped, its own row of `fallback`.
    """
    if stream.tuning.shape == "gpu":
        addresses = (out.address, source[0].address, fallback[0].address)
        unit = widest_word(row_bytes, source[1], fallback[1], *addresses)
        family = f"gather_{'words' if unit == row_bytes else 'rows'}_{unit}"
    elif row_bytes == widest_word(row_bytes):  # a CPU copies at any alignment
        family, unit = f"gather_words_{row_bytes}", row_bytes
    elif row_bytes < stream.tuning.long_row_bytes and row_bytes % CACHE_LINE_BYTES:
        family, unit = "gather_short_rows", row_bytes
    else:
        family, unit = "gather_rows", 1
    row_words = row_bytes // unit
    launch(
        stream,
        family,
        out.nbytes // unit,
        unit_bytes=max(2 * unit, CACHE_LINE_BYTES // row_words),
        out=out,
        source=(*source, *fallback),
        row_words=row_words,
        row_bytes=row_bytes,
        past_cache=writes_past_cache(stream, out.nbytes),
        cached=cached,
        locator=locator,
    )


def gather(
    stream: Stream,
    x: View,
    indexing: Indexing,
    *,
    mode: Any = "raise",
    wrap_negative: bool = True,
    fill_value: Any = 0,
    out: View | None = None,
    ascending: bool = False,
) -> View:
    """`ascending` is a hint that the indices are in order, so that the hardware prefetches."""
    shape = indexing.gathered_shape
    checks.output(out, shape, x.dtype)
    written = destination(stream, shape, x.dtype, out, (x, *indexing.sources))
    indices = CheckedIndices(stream, indexing, mode, wrap_negative)
    fills = indices.rule.mode == "drop"
    filler = checks.scalar("fill_value", fill_value, x.dtype) if fills else 0
    if written is out or not (x.size and written.size):
        indices.check()

    if not x.size:
        fill(stream, written, filler)
    elif written.size:
        cells = address_cells(stream, indices, x)
        fallback = full(stream, (cells.width,), x.dtype, filler) if fills else cells.start
        source = (cells.start, cells.cell_bytes)
        cached = ascending or cells.are_cached(stream, cells.row_bytes)
        gather_rows(stream, written, cells.row_bytes, source, (fallback, 0), cells.locator, cached)
        indices.confirm()
    return deliver(stream, written, out)
