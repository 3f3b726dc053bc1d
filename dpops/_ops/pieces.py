"""The engine of concat. Each input is a piece of every result row, and one launch moves all."""

from array import array
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.launch import launch
from dpops._core.layout import (
    Shape,
    View,
    ceil_div,
    contiguous_from,
    contiguous_strides,
    single_stride,
    widest_word,
)
from dpops._core.manifest import CONSTANTS
from dpops._primitives.copy import copy
from dpops._primitives.teams import launch_teams, suits_teams

_DIRECT: int = CONSTANTS["direct_pieces"]
_GROUP_SIZE: int = CONSTANTS["group_size"]


class Pieces(NamedTuple):
    inputs: list[View]  # None of them is empty.
    row_bytes: list[int]  # Each input's stride from row to row.
    widths: list[int]  # The length of each input's rows, in elements.
    rows: int


def row_stride(shape: Shape, strides: Shape, axis: int) -> int | None:
    """None unless the axes from `axis` on are contiguous, and one stride walks those before."""
    if contiguous_from(shape, strides) > axis:
        return None
    return single_stride(shape[:axis], strides[:axis])


def as_pieces(inputs: list[View], axis: int) -> Pieces | None:
    """The inputs are not empty, and differ only along `axis`. None if one has no `row_stride`."""
    shape = inputs[0].shape
    rows, inner = prod(shape[:axis]), prod(shape[axis + 1 :])
    widths = [view.shape[axis] * inner for view in inputs]
    # Most calls have plain rows and at most one axis before them, which needs no call per input.
    plain = contiguous_strides(shape[axis:])
    if (axis <= 1 or rows == 1) and {view.strides[axis:] for view in inputs} == {plain}:
        if rows == 1:
            return Pieces(inputs, [0] * len(inputs), widths, rows)
        return Pieces(inputs, [v.strides[0] * v.dtype.itemsize for v in inputs], widths, rows)
    row_bytes = []
    for view in inputs:
        stride = row_stride(view.shape, view.strides, axis)
        if stride is None:
            return None
        row_bytes.append(stride * view.dtype.itemsize)
    return Pieces(inputs, row_bytes, widths, rows)


def _record(builder: Builder, pieces: Pieces, ends: list[int]) -> dict[str, Any]:
    """The kernels' `Pieces`. `ends` has the result's column after each piece."""
    count, table = len(ends), None
    direct: list[dict[str, Any] | None] = [None] * _DIRECT
    if count <= _DIRECT:
        direct[:count] = [
            {"start": start, "row_bytes": row_bytes, "end": end}
            for start, row_bytes, end in zip(pieces.inputs, pieces.row_bytes, ends, strict=True)
        ]
    else:
        table = builder.addresses(pieces.inputs, array("q", pieces.row_bytes + ends).tobytes())
    rows, columns = pieces.rows, ends[-1]
    return {"size": count, "direct": direct, "table": table, "rows": rows, "columns": columns}


def move_pieces(
    builder: Builder, out: View, pieces: Pieces, mover: str, word_bytes: int, options: Any
) -> None:
    """Write contiguous `out`, whose columns are words. `mover` ends the kernel family's name."""
    itemsize = out.dtype.itemsize
    ends = [end * itemsize // word_bytes for end in accumulate(pieces.widths)]
    rows, columns = pieces.rows, ends[-1]
    tuning, row_bytes = builder.tuning, columns * word_bytes
    record = _record(builder, pieces, ends)
    arguments: dict[str, Any] = {"out": out, "pieces": record, "options": options}
    if not builder.on_gpu:
        arguments["past_cache"] = rows * row_bytes >= tuning.past_cache_bytes

    if rows < tuning.tall_rows or row_bytes * tuning.staged_rows > CONSTANTS["stage_bytes"]:
        family = f"concat_flat_{mover}"
        launch(builder, family, rows * columns, unit_bytes=2 * word_bytes, **arguments)
    elif builder.on_gpu:
        strips = ceil_div(columns, _GROUP_SIZE)
        strip_columns = ceil_div(columns, strips)
        bands = ceil_div(rows, _GROUP_SIZE // strip_columns * CONSTANTS["rows_per_item"])
        arguments |= {"strips": strips, "strip_columns": strip_columns}
        launch(builder, f"concat_tall_{mover}", bands * strips, **arguments)
    else:
        launch(builder, f"concat_tall_{mover}", rows, unit_bytes=2 * row_bytes, **arguments)


def common_word(out: View, pieces: Pieces) -> int:
    """The size of the widest word to which every row of every piece, and of `out`, is aligned."""
    width_bytes = widest_word(*pieces.widths) * out.dtype.itemsize
    low_bits = {view.low_bits for view in pieces.inputs}
    return widest_word(width_bytes, out.low_bits, *low_bits, *pieces.row_bytes)


def copy_pieces(builder: Builder, out: View, pieces: Pieces) -> None:
    word_bytes = common_word(out, pieces) if builder.on_gpu else 1  # A CPU copies at any alignment.
    # Teams are sized for half of the average piece's row.
    span_bytes = out.nbytes // (pieces.rows * len(pieces.widths)) // 2
    if word_bytes < 4 and suits_teams(builder, word_bytes, span_bytes):
        ends = [end * out.dtype.itemsize for end in accumulate(pieces.widths)]
        record = _record(builder, pieces, ends)
        launch_teams(builder, "concat_unaligned", 1, out.nbytes, span_bytes, out=out, pieces=record)
    else:
        move_pieces(builder, out, pieces, str(word_bytes), word_bytes, options=None)


def copy_array(builder: Builder, out: View, source: View) -> None:
    """Copy between arrays of one shape and dtype that do not overlap."""
    if not (out.is_contiguous and source.is_contiguous):
        copy(builder, out, source)
    elif out.size:
        copy_pieces(builder, out, Pieces([source], row_bytes=[0], widths=[source.size], rows=1))
