"""The GPU's passes of atomics, and its engine for sums whose order is free."""

from typing import Any

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import NAMES
from dpops._core.launch import launch
from dpops._core.layout import View, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.start import start_apart

SECTOR_BYTES = 32
_GROUP_SIZE: int = CONSTANTS["group_size"]
_COLUMNS_PER_ITEM: int = CONSTANTS["words_per_item"]


def cache_windows(job: Job, cell_bytes: int) -> int:
    """Into how many parts totals of this size must be cut, for each to stay in the cache."""
    cells, window_bytes = job.cells, job.builder.device.cache_bytes * 2 // 3
    return ceil_div(cells.span // cells.batches * cell_bytes, window_bytes) if window_bytes else 1


def tally(
    job: Job,
    family: str,
    totals: View,
    cell_stride: int,
    options: Any = (),
    known: View | None = None,
) -> None:
    """One pass over the updates. It may read what is `known` of each total, too."""
    builder, cells = job.builder, job.cells
    rows = job.rows(number_bytes := job.options.reduction.number.itemsize)
    width, rows["out"] = rows["width"], totals
    team = ceil_div(width, _COLUMNS_PER_ITEM)
    units = cells.positions * team
    groups = builder.device.compute_units * builder.tuning.shares_per_unit
    share = round_up(
        ceil_div(units, groups), _GROUP_SIZE * (_COLUMNS_PER_ITEM if width == 1 else 1)
    )
    # Atomics that miss the cache cost more than reading the indices again, up to a point.
    known_bytes = known.dtype.itemsize if known and known[:2] != totals[:2] else 0
    windows = cache_windows(job, cell_stride * (totals.dtype.itemsize + known_bytes))
    if (
        cells.row_bytes >= SECTOR_BYTES
        or cells.positions < cells.span
        or windows > builder.tuning.atomic_windows
    ):
        windows = 1
    span = ceil_div(cells.span, windows)
    size = max(totals.size, (cells.span - 1) * cell_stride + width)
    for low in range(0, cells.span, span):
        record = (totals, known or UNUSED, size, cell_stride, low, span, number_bytes, team)
        launch(
            builder,
            family,
            units,
            share=share,
            rows=rows,
            options=options,
            totals=record,
            locator=cells.locator,
        )


def atomic_family(job: Job) -> str:
    reduction = job.options.reduction
    return f"{reduction.reducer}_atomic_{NAMES[reduction.number]}"


def add_atomically(job: Job) -> None:
    job = start_apart(job)
    cells, reduction = job.cells, job.options.reduction
    if not job.options.include_self:
        put(
            job.with_constant(np.array(reduction.identity(job.out.dtype), job.out.dtype), reduction)
        )
    totals = cells.start._replace(dtype=reduction.number)
    tally(job, atomic_family(job), totals, cells.cell_bytes // reduction.number.itemsize)
