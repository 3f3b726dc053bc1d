"""gather_dot: the dot products of pairs of rows, each picked by an index."""

from math import prod
from typing import Any

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import NAMES
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._core.manifest import CONSTANTS
from dpops._indices.bounds import CheckedIndices
from dpops._indices.shapes import row_indexing
from dpops._ops.output import deliver, destination
from dpops._ops.segments.rows import check_floats, check_rows, gpu_lanes, row_bytes
from dpops._ops.segments.tables import readable_table
from dpops._primitives.fill import fill

_GROUP_WORDS: int = CONSTANTS["group_size"] * CONSTANTS["words_per_item"]
# A team reads _TEAM_BYTES at a time if the rows are that long. It grows, up to _LARGEST_TEAM items,
# so that each item reads about _ITEM_WORDS of a head.
_TEAM_BYTES, _ITEM_WORDS, _LARGEST_TEAM = 128, 4, 32


def _check(a: View, b: View) -> None:
    check_rows("a", a, rank=2)
    check_floats("a", a)
    if b.dtype != a.dtype:
        raise TypeError(f"a and b must share a dtype, got {a.dtype} and {b.dtype}")
    if b.shape[1:] != a.shape[1:]:
        raise ValueError(
            f"a and b must share all axes but the first, got shapes {a.shape} and {b.shape}"
        )


def gather_dot(builder: Builder, mode: Any, wrap_negative: bool) -> tuple[View]:
    a, a_given, b, b_given = builder.operands
    _check(a, b)
    indexing = row_indexing(a_indices=(a_given, a.shape[0]), b_indices=(b_given, b.shape[0]))
    shape, heads, width = indexing.index_shape + a.shape[1:-1], prod(a.shape[1:-1]), a.shape[-1]
    checks.output(builder.out, shape, a.dtype)
    indices = CheckedIndices(builder, indexing, mode, wrap_negative)
    out = destination(builder, shape, a.dtype)
    is_empty = not (out.size and a.size and b.size)
    if is_empty or out is builder.out:
        indices.check()
    if is_empty:
        return (deliver(builder, fill(builder, out, 0)),)

    tables: list[View] = []
    dots: dict[str, Any] = {"out": out, "heads": heads, "width": width}
    for number, (side, table) in enumerate({"a": a, "b": b}.items()):
        rows, row_picks = readable_table(builder, table, indices, number, a.dtype)
        tables.append(rows)
        dots[side] = {"start": rows, "row_bytes": row_bytes(rows), "picks": row_picks}
    family, head_bytes = f"dots_{NAMES[a.dtype]}", width * a.dtype.itemsize
    if builder.on_gpu:
        lanes = gpu_lanes(width, *tables)
        dots["width"] = words = width // lanes
        team = max(min(words, _TEAM_BYTES * words // head_bytes), words // _ITEM_WORDS)
        team_bits = (min(team, _LARGEST_TEAM) - 1).bit_length()
        share = _GROUP_WORDS >> team_bits
        launch(builder, f"{family}_{lanes}", out.size, share=share, dots=dots, team_bits=team_bits)
    else:
        unit_bytes = 2 * max(heads * head_bytes, 32)
        launch(builder, family, out.size // heads, unit_bytes=unit_bytes, dots=dots)
    indices.confirm()
    return (deliver(builder, out),)
