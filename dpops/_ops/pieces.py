"""The engine of concat: inputs become pieces of rows, and one launch moves them all."""

from functools import reduce
from itertools import accumulate, chain
from math import prod
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from dpops._ops.arrays import packed
from dpops._ops.launch import ceil_div, launch, writes_past_cache
from dpops._ops.manifest import CONSTANTS
from dpops._ops.stream import Stream
from dpops._ops.view import (
    View,
    Views,
    contiguous_from,
    contiguous_strides,
    single_stride,
    widest_word,
)

_DIRECT: int = CONSTANTS["direct_pieces"]
_GROUP_SIZE: int = CONSTANTS["group_size"]
# The tall kernels pay off from this many rows; on a CPU, with this many in its stage.
_TALL_ROWS = 32
_STAGED_ROWS = 4


class Pieces(NamedTuple):
    inputs: Views  # none is empty
    row_bytes: list[int]  # from one row of each to its next
    widths: list[int]  # in elements
    rows: int


def _row_stride(view: View, axis: int) -> int | None:
    """None unless the axes from `axis` on are contiguous, and one stride walks those before."""
    if contiguous_from(view.shape, view.strides) > axis:
        return None
    return single_stride(view.shape[:axis], view.strides[:axis])


def as_pieces(stream: Stream, inputs: Views, axis: int) -> Pieces:
    """For inputs that are not empty, and agree in shape but for `axis`."""
    shape = inputs.shapes[0]
    rows, inner = prod(shape[:axis]), prod(shape[axis + 1 :])
    widths = [own[axis] * inner for own in inputs.shapes]
    # Most calls have plain rows and at most one axis before them, which needs no View.
    plain = contiguous_strides(shape[axis:])
    if (axis <= 1 or rows == 1) and all(own[axis:] == plain for own in set(inputs.strides)):
        if rows == 1:
            return Pieces(inputs, [0] * len(widths), widths, rows)
        strides = [own[0] for own in inputs.strides]
    else:
        views = [
            v if _row_stride(v, axis) is not None else packed(stream, v) for v in inputs.each()
        ]
        inputs, strides = Views.of(views), [_row_stride(view, axis) or 0 for view in views]
    row_bytes = [
        stride * dtype.itemsize for stride, dtype in zip(strides, inputs.dtypes, strict=True)
    ]
    return Pieces(inputs, row_bytes, widths, rows)


def move_pieces(
    stream: Stream, out: View, pieces: Pieces, mover: str, word_bytes: int, options: Any
) -> None:
    """Write contiguous `out`, whose columns are words of `word_bytes`."""
    inputs, count = pieces.inputs, len(pieces.widths)
    itemsize = out.dtype.itemsize
    rows, columns = pieces.rows, sum(pieces.widths) * itemsize // word_bytes
    direct, table = [(out, 0, 0)] * _DIRECT, out
    if count <= _DIRECT:
        ends = [end * itemsize // word_bytes for end in accumulate(pieces.widths)]
        direct[:count] = zip(inputs.each(), pieces.row_bytes, ends, strict=True)
    else:
        stream.hold(inputs)
        fields = np.empty((3, count), np.int64)
        fields.view(np.uint64)[0], fields[1], fields[2] = (
            inputs.addresses,
            pieces.row_bytes,
            pieces.widths,
        )
        fields[2] = fields[2].cumsum() * itemsize // word_bytes
        table = stream.upload(fields)
    arguments: dict[str, Any] = {
        "out": out,
        "pieces": (count, *chain(*direct), table, rows, columns),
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
        width_bytes = reduce(or_, pieces.widths) * out.dtype.itemsize
        places = reduce(or_, pieces.inputs.addresses) | reduce(or_, pieces.row_bytes)
        word_bytes = widest_word(width_bytes, places, out.address)
    move_pieces(stream, out, pieces, str(word_bytes), word_bytes, ())


def copy_array(stream: Stream, out: View, source: View) -> None:
    """Between arrays of one shape and dtype that do not overlap."""
    if not (out.is_contiguous and source.is_contiguous):
        stream.copy(out, source)
    elif out.size:
        copy_pieces(stream, out, Pieces(Views.of([source]), [0], [source.size], 1))
