"""A GPU's pass of atomics over the updates, and the engine that adds straight into the result."""

from typing import Any

import numpy as np

from dpops._core.dtypes import NAMES
from dpops._core.launch import can_run, launch
from dpops._core.layout import View, ceil_div, reach, round_up
from dpops._core.lean import LEAN_LIMIT, magic_of
from dpops._core.manifest import CONSTANTS
from dpops._indices.locator import lean_only_with
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import prepare_result
from dpops._ops.scatter.stores import store_unordered

# A GPU reads memory in sectors of this size, so a row this long wastes none of one.
SECTOR_BYTES = 32
_TILE: int = CONSTANTS["group_size"] * CONSTANTS["words_per_item"]


def cache_windows(job: Job, cell_bytes: int) -> int:
    """Into how many windows the cells must be cut, for each window to stay in the cache."""
    cells, window_bytes = job.cells, job.builder.device.cache_bytes * 2 // 3
    return ceil_div(cells.span // cells.batches * cell_bytes, window_bytes) if window_bytes else 1


def _window_cells(job: Job, cell_bytes: int) -> int:
    """Scattered atomics that miss the cache cost more than a few more passes over the indices."""
    cells, windows = job.cells, cache_windows(job, cell_bytes)
    are_misses_cheap = cells.row_bytes >= SECTOR_BYTES or cells.positions < cells.span
    if are_misses_cheap or windows > job.builder.tuning.atomic_windows:
        return cells.span
    return ceil_div(cells.span, windows)


def atomic_pass(
    job: Job,
    family: str,
    totals: View,
    cell_stride: int,
    options: dict[str, Any] | None = None,
    earlier: View | None = None,
) -> None:
    """Apply one atomic to `totals` for each number of the updates.

    A cell's totals start `cell_stride` after those of the cell before. The kernel may also read
    `earlier`, an int32 for each total that this pass or one before it writes. There must be fewer
    than LEAN_LIMIT totals.
    """
    builder, cells, width = job.builder, job.cells, job.row_numbers
    number_bytes, units = job.reduction.number.itemsize, cells.positions * width
    groups = builder.device.compute_units * builder.tuning.shares_per_unit
    total_bytes = totals.dtype.itemsize
    if earlier and (earlier.slot, earlier.offset) != (totals.slot, totals.offset):
        total_bytes += earlier.dtype.itemsize
    window_cells = _window_cells(job, cell_stride * total_bytes)
    updates = job.updates
    periods = (width, updates.inner.period, updates.outer.period)
    lowest, highest = reach(updates.start.shape, updates.start.strides)
    extent = (highest - lowest + 1) * updates.start.dtype.itemsize // number_bytes
    locator = lean_only_with(cells.locator, units, extent)
    for first_cell in range(0, cells.span, window_cells):
        launch(
            builder,
            family,
            units,
            share=round_up(ceil_div(units, groups), _TILE),
            rows=job.rows(number_bytes) | {"out": totals},
            options=options,
            totals={
                "start": totals,
                "earlier": earlier,
                "size": max(totals.size, (cells.span - 1) * cell_stride + width),
                "cell_stride": cell_stride,
                "first_cell": first_cell,
                "window_cells": window_cells,
                "magics": [magic_of(period or 1) for period in periods],
            },
            locator=locator,
        )


def _family(job: Job) -> str:
    return f"atomic_{job.reduction.reducer}_{NAMES[job.reduction.number]}"


def can_add(job: Job) -> bool:
    """Atomics land in any order. That is exact for integers, and floats need the caller's leave."""
    builder, cells, reduction = job.builder, job.cells, job.reduction
    extent_bytes = (cells.span - 1) * cells.cell_bytes + cells.row_bytes
    return (
        (reduction.number.kind == "i" or not job.deterministic)
        and not reduction.averages
        and can_run(builder, _family(job))
        and extent_bytes // reduction.number.itemsize < LEAN_LIMIT
        and builder.usm_type(job.out) in builder.device.atomic_usm_types
    )


def add(job: Job) -> None:
    job = prepare_result(job)
    cells, reduction, dtype = job.cells, job.reduction, job.out.dtype
    if not job.include_self:
        store_unordered(job.with_constant(np.array(reduction.identity(dtype), dtype), reduction))
    totals = cells.start._replace(dtype=reduction.number)
    atomic_pass(job, _family(job), totals, cells.cell_bytes // reduction.number.itemsize)
