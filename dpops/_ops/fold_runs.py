"""Launch a fold over sorted runs: once over the records, and then over what each tile carries.

kernels/ops/scatter/runs.py explains tiles, teams, chunks and strips.
"""

from typing import Any, NamedTuple

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import kernel_of, launch
from dpops._core.layout import ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._indices.runs import Runs

_GROUP_SIZE: int = CONSTANTS["group_size"]
_RECORDS_PER_STEP: int = CONSTANTS["words_per_item"]
_TILE_RECORDS: int = CONSTANTS["tile_records"]
_WIDEST_TEAM = 32
# The carries in a team's chunk, in a middle launch and in the last one. With these and the longest
# chunk that a profile allows, no update goes through more than 160 roundings.
_MIDDLE_CHUNK, _LAST_CHUNK = 16, 4


class FoldKernel(NamedTuple):
    """A family of kernels, and the two records that say what it folds."""

    family: str
    rows: dict[str, Any]
    options: dict[str, Any] | None


class _FoldTiling(NamedTuple):
    team: int
    teams: int
    chunk: int
    strips: int


def _tiling(builder: Builder, width: int, widest_team: int, chunk: int) -> _FoldTiling:
    if not builder.on_gpu:
        return _FoldTiling(team=1, teams=1, chunk=chunk, strips=width)
    strips = ceil_div(width, widest_team)
    team = ceil_div(width, strips)
    return _FoldTiling(team=team, teams=_GROUP_SIZE // team, chunk=chunk, strips=strips)


def _first_tiling(builder: Builder, records: int, width: int) -> _FoldTiling:
    """Chunks are short enough to fill the device, and shorter still for narrow teams."""
    tuning = builder.tuning
    tiling = _tiling(builder, width, _WIDEST_TEAM, tuning.chunk_records)
    if not builder.on_gpu:
        return tiling
    items = builder.device.compute_units * tuning.shares_per_unit * _GROUP_SIZE
    chunk = min(ceil_div(records * width, items), tuning.chunk_per_item * tiling.team, tiling.chunk)
    chunk = min(round_up(chunk, _RECORDS_PER_STEP), _TILE_RECORDS // tiling.teams)
    return tiling._replace(chunk=chunk)


def _last_tiling(builder: Builder, records: int, width: int) -> _FoldTiling | None:
    """None if one group could not fold all the records, as it must if they are one run."""
    widest_team = min(max(_GROUP_SIZE // ceil_div(records, _MIDDLE_CHUNK), 2), _WIDEST_TEAM)
    tiling = _tiling(builder, width, widest_team, _LAST_CHUNK)
    return tiling if records <= tiling.teams * builder.tuning.last_chunk_records else None


def _empty_carries(builder: Builder, fold: FoldKernel, count: int) -> dict[str, Any]:
    """The kernels' `Carries`."""
    row_bytes = fold.rows["width"] * kernel_of(builder, fold.family).state.itemsize
    scratch = builder.empty((count * (2 + ceil_div(row_bytes, INT64.itemsize)),), INT64)
    counts, states = scratch.at(count), scratch.at(2 * count)
    return {"exist": True, "cells": scratch, "counts": counts, "states": states}


def fold_runs(builder: Builder, fold: FoldKernel, runs: Runs) -> None:
    width, carries_in, is_last = fold.rows["width"], None, False
    tiling = _first_tiling(builder, runs.size, width)
    while True:
        tiles = ceil_div(runs.size, tiling.teams * tiling.chunk)
        is_last = is_last or tiles == 1
        # A tile's first run and its last may go on in other tiles, so it carries those two out.
        carries_out = None if is_last else _empty_carries(builder, fold, 2 * tiles)
        groups_per_tile = 2 if carries_in and is_last else 1
        launch(
            builder,
            fold.family,
            tiles * groups_per_tile * tiling.strips,
            share=1,
            rows=fold.rows,
            options=fold.options,
            runs=runs,
            tiling=tiling,
            carries_in=carries_in,
            carries_out=carries_out,
        )
        if not carries_out:
            return
        carries_in = carries_out
        runs = runs._replace(records=carries_in["cells"], size=2 * tiles, position_bits=0)
        last_tiling = _last_tiling(builder, runs.size, width)
        is_last = last_tiling is not None
        tiling = last_tiling or _tiling(builder, width, _WIDEST_TEAM, _MIDDLE_CHUNK)
