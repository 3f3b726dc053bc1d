"""Copies between arrays of any strides.

A copy may cast within a kind of dtype, to a higher kind, or from a float to int64.
"""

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
from dpops._primitives.boxes import CopyLayout, copy_layout

# With more boxes, each one's part of a band is too small to be worth finding. An estimate.
_BANDED_BOXES = 256
_Copy = tuple[View, View, CopyLayout]  # The first view is the target, and the second the source.


def _split_complex(
    builder: Builder, pairs: Iterable[tuple[View, View]]
) -> Iterator[tuple[View, View]]:
    """A cast from real to complex becomes two real copies: the values, and zeros."""
    zero = None
    for to, source in pairs:
        if to.dtype.kind != "c" or source.dtype.kind == "c":
            yield to, source
            continue
        real = to._replace(strides=tuple([2 * n for n in to.strides]), dtype=real_part(to.dtype))
        zero = zero or builder.constant(np.zeros((), real.dtype))
        yield real, source
        yield real.at(1, real.shape, real.strides), zero.broadcast_to(real.shape)


def _bands(builder: Builder, targets: list[View], boxes: int) -> int:
    """Into how many bands a CPU cuts its boxes. It is 0 unless a few interleave in the result."""
    if len(targets) < 2 or boxes > _BANDED_BOXES or targets[0].is_contiguous:
        return 0
    bands = sum([to.nbytes for to in targets]) // builder.tuning.window_bytes
    return bands if bands > builder.device.compute_units else 0


def _launch_boxes(builder: Builder, family: str, copies: list[_Copy]) -> None:
    # Every entry of the table is padded to the same length, with at least two axes.
    longest = max(6, *{len(box.geometry) for *_, layout in copies for box in layout.boxes})
    sources: dict[int, int] = {}
    table: list[int] = []
    end = 0
    for to, source, layout in copies:
        number = sources.setdefault(source.slot, len(sources))
        for to_offset, from_offset, units, geometry in layout.boxes:
            end += units
            table += end, number, layout.code, to.offset + to_offset, source.offset + from_offset
            table += geometry + (1, 0, 0) * ((longest - len(geometry)) // 3)
    starts = [View(slot, 0, 0, (), (), BYTE) for slot in sources]
    size = sum([len(layout.boxes) for *_, layout in copies])
    boxes = {
        "table": builder.constant(np.array(table, INT64)),
        "size": size,
        "entry_words": len(table) // size,
        "source": starts[0],
        "addresses": builder.addresses(starts) if len(starts) > 1 else None,
        "has_addresses": len(starts) > 1,
    }
    first_to, _, first_layout = copies[0]
    out = View(first_to.slot, 0, 0, (), (), BYTE)
    unit_bytes = 4 * first_layout.unit_bytes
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


def _layout(builder: Builder, to: View, source: View, widest: int) -> CopyLayout:
    if builder.on_gpu:  # A CPU copies at any alignment.
        widest = widest_word(widest, to.low_bits, source.low_bits)
    arrays = (to.strides, to.dtype), (source.strides, source.dtype)
    return copy_layout(to.shape, *arrays, widest, builder.on_gpu, builder.tuning.transpose_side)


def copy_all(builder: Builder, pairs: Iterable[tuple[View, View]]) -> None:
    """Copy each (to, source) pair, with one launch for each family. The targets share one slot."""
    pairs = [pair for pair in _split_complex(builder, pairs) if 0 not in pair[0].shape]
    layouts = [_layout(builder, *pair, WIDEST_WORD_BYTES) for pair in pairs]
    words = {layout.unit_bytes // 2 for layout in layouts if layout.family.startswith("copy")}
    if len(words) > 1 and sum([to.nbytes for to, _ in pairs]) <= builder.tuning.small_bytes:
        # For a small copy, a single launch is worth more than wide words.
        layouts = [_layout(builder, *pair, min(words)) for pair in pairs]
    by_family: dict[str, list[_Copy]] = {}
    for (to, source), layout in zip(pairs, layouts, strict=True):
        by_family.setdefault(layout.family, []).append((to, source, layout))
    for family, copies in by_family.items():
        _launch_boxes(builder, family, copies)


def copy(builder: Builder, to: View, source: View) -> None:
    copy_all(builder, [(to, source)])


def packed(builder: Builder, view: View, dtype: DType | None = None) -> View:
    """A contiguous copy."""
    out = builder.empty(view.shape, view.dtype if dtype is None else dtype)
    copy(builder, out, view)
    return out


def as_packed(builder: Builder, view: View) -> View:
    """The view itself if it is contiguous and aligned, and otherwise a copy that is."""
    is_packed = view.is_contiguous and not view.low_bits % real_part(view.dtype).itemsize
    return view if is_packed else packed(builder, view)


def packed_once(builder: Builder, view: View, dtype: DType | None = None) -> View:
    """A copy that is broadcast as `view` is, and otherwise contiguous."""
    return packed(builder, view.unbroadcast(), dtype).broadcast_to(view.shape)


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
    """Copy elements `begin` to `end` of `view`, in row-major order, into contiguous `to`."""
    parts = flat_parts(view.merged(), begin, end)
    starts = accumulate([part.size for part in parts], initial=0)
    targets = [to.at(at).reshaped(*part.shape) for at, part in zip(starts, parts, strict=False)]
    copy_all(builder, zip(targets, parts, strict=True))


def flattened(builder: Builder, view: View, most: int | None = None) -> View:
    """The first `most` elements on one axis. They are copied only if no single stride fits."""
    size = view.size if most is None else min(most, view.size)
    stride = single_stride(view.shape, view.strides)
    if stride is not None:
        return view.at(0, (size,), (stride,))
    flat = builder.empty((size,), view.dtype)
    copy_flat(builder, flat, view, 0, size)
    return flat
