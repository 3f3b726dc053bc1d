"""The engine of concat: inputs become pieces of rows, and one launch moves them all."""

from itertools import accumulate
from math import gcd, prod
from typing import Any, NamedTuple

import numpy as np

from dpops._ops.arrays import packed
from dpops._ops.launch import ceil_div, launch, writes_past_cache
from dpops._ops.manifest import CONSTANTS
from dpops._ops.stream import Stream
from dpops._ops.view import View, contiguous_from, contiguous_strides, single_stride, widest_word

_DIRECT: int = CONSTANTS["direct_pieces"]
_GROUP_SIZE: int = CONSTANTS["group_size"]
# The tall kernels pay off from this many rows; on a CPU, with this many in its stage.
_TALL_ROWS = 32
_STAGED_ROWS = 4


class Pieces(NamedTuple):
    views: list[View]  # none is empty
    row_bytes: list[int]  # from one row of each to its next
    widths: list[int]  # in elements
    rows: int


def _row_stride(view: View, axis: int) -> int | None:
    """None unless the axes from `axis` on are contiguous, and one stride walks those before."""
    if contiguous_from(view.shape, view.strides) > axis:
        return None
    return single_stride(view.shape[:axis], view.strides[:axis])


def as_pieces(stream: Stream, views: list[View], axis: int) -> Pieces:
    """For views that are not empty, and agree in shape but for `axis`."""
    shape = views[0].shape
    rows, inner = prod(shape[:axis]), prod(shape[axis + 1 :])
    plain = contiguous_strides(shape[axis:])
    pieces = Pieces(views.copy(), [0] * len(views), [v.shape[axis] * inner for v in views], rows)
    for number, view in enumerate(views):
        # This loop is most of the host's cost for many inputs, so usual layouts come first.
        strides = view.strides
        if strides[axis:] == plain and axis <= 1:
            stride = strides[0] if axis else 0
        elif (found := _row_stride(view, axis)) is not None:
            stride = found
        else:
            pieces.views[number], stride = packed(stream, view), pieces.widths[number]
        if rows > 1:
            pieces.row_bytes[number] = stride * view.dtype.itemsize
    return pieces


def move_pieces(
    stream: Stream, out: View, pieces: Pieces, mover: str, word_bytes: int, options: Any
) -> None:
    """Write contiguous `out`, whose columns are words of `word_bytes`."""
    views, itemsize = pieces.views, out.dtype.itemsize
    ends = [end * itemsize // word_bytes for end in accumulate(pieces.widths)]
    rows, columns = pieces.rows, ends[-1]
    direct, table = [(out, 0, 0)] * _DIRECT, out
    if len(views) <= _DIRECT:
        direct[: len(views)] = zip(views, pieces.row_bytes, ends, strict=True)
    else:
        stream.hold(views)
        addresses = np.array([view.address for view in views], np.uint64).view(np.int64)
        table = stream.upload(np.concatenate((addresses, pieces.row_bytes, ends)))
    arguments: dict[str, Any] = {
        "out": out,
        "pieces": (len(views), direct, table, rows, columns),
        "options": options,
        "past_cache": writes_past_cache(stream, out.nbytes),
    }

    on_gpu, row_bytes = stream.tuning.shape == "gpu", columns * word_bytes
    if rows < _TALL_ROWS or not (on_gpu or row_bytes * _STAGED_ROWS <= CONSTANTS["stage_bytes"]):
        launch(
            stream, f"concat_flat_{mover}", rows * columns, unit_bytes=2 * word_bytes, **arguments
        )
    elif on_gpu:
        strips = ceil_div(columns, _GROUP_SIZE)
        strip_columns = ceil_div(columns, strips)
        bands = ceil_div(rows, _GROUP_SIZE // strip_columns * CONSTANTS["rows_per_item"])
        arguments |= {"strips": strips, "strip_columns": strip_columns}
        launch(stream, f"concat_tall_{mover}", bands * strips, **arguments)
    else:
        launch(stream, f"concat_tall_{mover}", rows, unit_bytes=2 * row_bytes, **arguments)


def copy_pieces(stream: Stream, out: View, pieces: Pieces) -> None:
    word_bytes = 1  # a CPU copies at any alignment
    if stream.tuning.shape == "gpu":
        lengths = gcd(*pieces.widths) * out.dtype.itemsize
        addresses = [view.address for view in pieces.views]
        word_bytes = widest_word(lengths, out.address, *pieces.row_bytes, *addresses)
    move_pieces(stream, out, pieces, str(word_bytes), word_bytes, ())


def copy_array(stream: Stream, out: View, source: View) -> None:
    """Between arrays of one shape and dtype that do not overlap."""
    if not (out.is_contiguous and source.is_contiguous):
        stream.copy(out, source)
    elif out.size:
        copy_pieces(stream, out, Pieces([source], [0], [source.size], 1))
