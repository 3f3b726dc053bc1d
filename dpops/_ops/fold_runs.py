"""Launching a fold over sorted runs: once over the records, then over what each tile carries."""

from typing import Any, NamedTuple

from dpops._core.arguments import UNUSED
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._indices.runs import Runs

_GROUP_SIZE: int = CONSTANTS["group_size"]
_STEP: int = CONSTANTS["words_per_item"]
_TILE_RECORDS: int = CONSTANTS["tile_records"]
_WIDEST_TEAM = 32
# Carried records for a team: where more are carried on, and in the last launch. With the tuning's
# longest chunks, no update meets over 160 roundings in all.
_CARRIED_CHUNK, _LAST_CHUNK = 16, 4
_NO_CARRIES = (0, UNUSED, UNUSED, UNUSED)


class Fold(NamedTuple):
    family: str
    rows: dict[str, Any]
    options: Any
    state_bytes: int


class _Tiling(NamedTuple):
    team: int
    teams: int
    chunk: int
    strips: int


def _strips(builder: Builder, width: int, widest: int, chunk: int) -> _Tiling:
    if not builder.on_gpu:
        return _Tiling(1, 1, chunk, width)
    strips = ceil_div(width, widest)
    team = ceil_div(width, strips)
    return _Tiling(team, _GROUP_SIZE // team, chunk, strips)


def _first_tiling(builder: Builder, records: int, width: int) -> _Tiling:
    """Chunks are short enough to fill the device; narrow ones, shorter."""
    tuning = builder.tuning
    tiling = _strips(builder, width, _WIDEST_TEAM, tuning.chunk_records)
    if not builder.on_gpu:
        return tiling
    items = builder.device.compute_units * tuning.shares_per_unit * _GROUP_SIZE
    chunk = min(ceil_div(records * width, items), tuning.chunk_per_item * tiling.team, tiling.chunk)
    return tiling._replace(chunk=min(round_up(chunk, _STEP), _TILE_RECORDS // tiling.teams))


def _last_tiling(builder: Builder, records: int, width: int) -> _Tiling | None:
    """None if one group could not take them all. Narrower strips give it more teams."""
    widest = min(max(_GROUP_SIZE // ceil_div(records, _CARRIED_CHUNK), 2), _WIDEST_TEAM)
    tiling = _strips(builder, width, widest, _LAST_CHUNK)
    return tiling if records <= tiling.teams * builder.tuning.last_chunk_records else None


def fold_runs(builder: Builder, fold: Fold, runs: Runs) -> None:
    width, given = fold.rows["width"], _NO_CARRIES
    tiling, last = _first_tiling(builder, runs.size, width), None
    while True:
        tiles, left = ceil_div(runs.size, tiling.teams * tiling.chunk), _NO_CARRIES
        if tiles > 1 and not last:
            row_words = ceil_div(width * fold.state_bytes, INT64.itemsize)
            scratch = builder.empty((2 * tiles * (2 + row_words),), INT64)
            left = (1, scratch, scratch.at(2 * tiles), scratch.at(4 * tiles))
        takes_whole_runs = given is not _NO_CARRIES and left is _NO_CARRIES
        launch(
            builder,
            fold.family,
            tiles * tiling.strips * (2 if takes_whole_runs else 1),
            share=1,
            rows=fold.rows,
            options=fold.options,
            runs=runs,
            tiling=tiling,
            given=given,
            left=left,
        )
        if left is _NO_CARRIES:
            return
        given, runs = left, Runs(left[1], 2 * tiles, 0, runs.cell_count)
        last = _last_tiling(builder, runs.size, width)
        tiling = last or _strips(builder, width, _WIDEST_TEAM, _CARRIED_CHUNK)
