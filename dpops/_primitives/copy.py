"""Copies between arrays of any strides, casting within a kind, upwards, or floats to int64."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE, INT64, real_part
from dpops._core.launch import launch, share_count
from dpops._core.layout import (
    WIDEST_WORD_BYTES,
    DType,
    View,
    ceil_div,
    contiguous_strides,
    flat_parts,
    round_up,
    single_stride,
    widest_word,
)
from dpops._primitives.boxes import Walk, walk

# With more, a box's part of a band would not be worth finding. An estimate.
_BANDED_BOXES = 256


def _as_alike(builder: Builder, pairs: Iterable[tuple[View, View]]) -> Iterator[tuple[View, View]]:
    """Real numbers become complex ones in two copies, of which the second reads a zero."""
    zero = None
    for to, source in pairs:
        if to.dtype.kind != "c" or source.dtype.kind == "c":
            yield to, source
            continue
        real = to._replace(strides=tuple([2 * n for n in to.strides]), dtype=real_part(to.dtype))
        zero = zero or builder.constant(np.zeros((), real.dtype))
        yield real, source
        yield real.at(1, real.shape, real.strides), zero.broadcast_to(real.shape)


def _bands(builder: Builder, places: list[View], boxes: int) -> int:
    """Into how many a CPU cuts its boxes: 0, unless a few take turns along the result's rows."""
    if len(places) < 2 or boxes > _BANDED_BOXES or places[0].is_contiguous:
        return 0
    bands = sum([own.nbytes for own in places]) // builder.tuning.window_bytes
    return bands if bands > builder.device.compute_units else 0


def _launch_boxes(builder: Builder, family: str, copies: list[tuple[View, View, Walk]]) -> None:
    longest = max(6, *{len(box.axes) for *_, own in copies for box in own.boxes})
    sources: dict[int, int] = {}
    table: list[int] = []
    end = 0
    for to, source, own in copies:
        number = sources.setdefault(source.slot, len(sources))
        for to_offset, from_offset, units, axes in own.boxes:
            end += units
            table += end, number, own.code, to.offset + to_offset, source.offset + from_offset
            table += axes + (1, 0, 0) * ((longest - len(axes)) // 3)
    starts = [View(slot, 0, 0, (), (), BYTE) for slot in sources]
    listed = len(starts) > 1
    size = sum([len(own.boxes) for *_, own in copies])
    boxes = {
        "table": builder.constant(np.array(table, INT64)),
        "size": size,
        "row_words": len(table) // size,
        "source": starts[0],
        "addresses": builder.addresses(starts) if listed else None,
        "listed": listed,
    }
    out = View(copies[0][0].slot, 0, 0, (), (), BYTE)
    unit_bytes = 4 * copies[0][2].unit_bytes
    units, share, bands = end, int(builder.on_gpu), 0
    if not builder.on_gpu and (bands := _bands(builder, [to for to, *_ in copies], size)):
        units, share = bands, ceil_div(bands, share_count(builder, end * unit_bytes))
    launch(
        builder,
        family,
        units,
        unit_bytes=unit_bytes,
        share=share,
        out=out,
        boxes=boxes,
        bands=bands,
    )


def _walk(builder: Builder, to: View, source: View, widest: int) -> Walk:
    if builder.on_gpu:  # a CPU copies at any alignment
        widest = widest_word(widest, to.low_bits, source.low_bits)
    layouts = (to.strides, to.dtype), (source.strides, source.dtype)
    return walk(to.shape, *layouts, widest, builder.on_gpu, builder.tuning.transpose_side)


def copy_all(builder: Builder, pairs: Iterable[tuple[View, View]]) -> None:
    """Into parts of one slot, from sources of their shapes, in a launch for each kind of cast."""
    pairs = [pair for pair in _as_alike(builder, pairs) if 0 not in pair[0].shape]
    walks = [_walk(builder, *pair, WIDEST_WORD_BYTES) for pair in pairs]
    words = {own.unit_bytes // 2 for own in walks if own.family.startswith("copy")}
    if len(words) > 1 and sum([to.nbytes for to, _ in pairs]) <= builder.tuning.small_bytes:
        walks = [_walk(builder, *pair, min(words)) for pair in pairs]  # one launch beats wide words
    by_family: dict[str, list[tuple[View, View, Walk]]] = {}
    for (to, source), own in zip(pairs, walks, strict=True):
        by_family.setdefault(own.family, []).append((to, source, own))
    for family, copies in by_family.items():
        _launch_boxes(builder, family, copies)


def copy(builder: Builder, to: View, source: View) -> None:
    copy_all(builder, [(to, source)])


def packed(builder: Builder, view: View, dtype: DType | None = None) -> View:
    """A contiguous copy."""
    own = builder.empty(view.shape, view.dtype if dtype is None else dtype)
    copy(builder, own, view)
    return own


def packed_once(builder: Builder, view: View, dtype: DType | None = None) -> View:
    """A copy that is broadcast as `view` is, and otherwise contiguous."""
    return packed(builder, view.once(), dtype).broadcast_to(view.shape)


def packed_all(builder: Builder, views: Sequence[View], dtype: DType | None = None) -> list[View]:
    """Contiguous copies, in one piece of scratch."""
    wanted = views if dtype is None else [view._replace(dtype=dtype) for view in views]
    starts = [0, *accumulate([round_up(view.nbytes, WIDEST_WORD_BYTES) for view in wanted])]
    slot = builder.empty((starts.pop(),), BYTE).slot
    copies = [
        View(slot, start, 0, view.shape, contiguous_strides(view.shape), view.dtype)
        for start, view in zip(starts, wanted, strict=True)
    ]
    copy_all(builder, zip(copies, views, strict=True))
    return copies


def copy_flat(builder: Builder, to: View, view: View, begin: int, end: int) -> None:
    """These elements of `view`, counted in row-major order, to the start of contiguous `to`."""
    parts = flat_parts(view.merged(), begin, end)
    starts = accumulate([part.size for part in parts], initial=0)
    places = [to.at(at).reshaped(*part.shape) for at, part in zip(starts, parts, strict=False)]
    copy_all(builder, zip(places, parts, strict=True))


def flattened(builder: Builder, view: View, most: int | None = None) -> View:
    """With one axis, and cut off after `most` elements."""
    size = view.size if most is None else min(most, view.size)
    stride = single_stride(view.shape, view.strides)
    if stride is not None:
        return view.at(0, (size,), (stride,))
    copy_flat(builder, own := builder.empty((size,), view.dtype), view, 0, size)
    return own
