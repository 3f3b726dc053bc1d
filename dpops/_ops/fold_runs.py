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
_WIDEST_TEAM = 32
# Of carried records. With a first chunk of up to 64, no update meets over 160 roundings in all.
_CARRIED_CHUNK = 16
_NO_CARRIES = (0, UNUSED, UNUSED, UNUSED)


class Fold(NamedTuple):
    family: str
    rows: dict[str, Any]
    options: Any
    state_bytes: int


def _tiling(plan: Builder, records: int, width: int, are_carried: bool) -> tuple[int, ...]:
    """The kernels' `Tiling`. Chunks are short enough to fill the device; narrow ones, shorter."""
    longest = plan.tuning.chunk_records
    if not plan.on_gpu:
        return 1, 1, longest, width
    widest = _WIDEST_TEAM
    if are_carried:  # narrower strips make longer tiles, of which one may be enough
        widest = min(widest, _GROUP_SIZE // min(ceil_div(records, _CARRIED_CHUNK), _GROUP_SIZE))
    strips = ceil_div(width, widest)
    team = ceil_div(width, strips)
    teams = _GROUP_SIZE // team
    if are_carried:
        chunk = min(ceil_div(records, teams), _CARRIED_CHUNK)
    else:
        items = plan.device.compute_units * plan.tuning.shares_per_unit * _GROUP_SIZE
        chunk = min(ceil_div(records * width, items), plan.tuning.chunk_per_item * team, longest)
    return team, teams, round_up(chunk, _STEP), strips


def fold_runs(plan: Builder, fold: Fold, runs: Runs) -> None:
    width, given = fold.rows["width"], _NO_CARRIES
    while True:
        _, teams, chunk, strips = tiling = _tiling(plan, runs.size, width, given is not _NO_CARRIES)
        tiles, left = ceil_div(runs.size, teams * chunk), _NO_CARRIES
        if tiles > 1:
            row_words = ceil_div(width * fold.state_bytes, INT64.itemsize)
            scratch = plan.empty((2 * tiles * (2 + row_words),), INT64)
            left = (1, scratch, scratch.at(2 * tiles), scratch.at(4 * tiles))
        launch(
            plan,
            fold.family,
            tiles * strips,
            share=1,
            rows=fold.rows,
            options=fold.options,
            runs=runs,
            tiling=tiling,
            given=given,
            left=left,
        )
        if tiles == 1:
            return
        given, runs = left, Runs(left[1], 2 * tiles, 0, runs.cell_count)
