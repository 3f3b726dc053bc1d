"""The CPU's engine for reductions: a core gathers updates in states, then finishes their cells."""

import os
from itertools import accumulate
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from dpops._core.arguments import UNUSED
from dpops._core.dtypes import BYTE, FLOAT32, INT64, NAMES
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.scatter.folds import arithmetic_options, selection_options
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import NO_START, confirm_for_out
from dpops._ops.scatter.windows import (
    Division,
    by_windows,
    core_count,
    divide,
    item_count,
    start_in_windows,
)

# Between two items' scratch, so that no line is shared or fetched along. Clearing runs into it.
_GAP_BYTES = 3 * CACHE_LINE_BYTES
# Wider rows fill a vector.
_NARROW_NUMBERS = 3
_FIRST_UPDATES: int = CONSTANTS["first_updates"]
# Drawn anew in each process, so that no set of indices collides every time.
_HASH_SEED = int.from_bytes(os.urandom(8), "little", signed=True)


class _Layout(NamedTuple):
    """What the kernels' `States` says of one cell."""

    cell_bytes: int
    count_at: int
    neutral: int


def state_family(job: Job) -> str:
    """Every selection is a minimum of signed numbers, once its order is flipped."""
    _, number, _, averages, *_ = reduction = job.options.reduction
    if job.options.arg:
        return f"reduce_select_{number.itemsize}"
    if reduction.selects:
        return f"reduce_{reduction.kernel}_{NAMES[number].removeprefix('u')}"
    if reduction.is_long_mean:
        return f"reduce_{reduction.family}"
    name = "mean" if averages and number.kind != "f" else reduction.kernel
    return f"reduce_{name}_{NAMES[number]}"


def fills_arg(job: Job) -> bool:
    """Whether the tasks' windows cover the arg, so that each fills its own."""
    return job.options.arg is not None and job.cells.tile(job.out)


def _has_plain_states(job: Job) -> bool:
    """Whether a state is a number that starts neutral, so that its updates need no count."""
    reduction, include_self, _, arg, *_ = job.options
    return include_self and not (arg or reduction.averages or reduction.is_float_product)


def _layout(job: Job) -> _Layout:
    """The states' dtypes are those of kernels/build/variants.py."""
    reduction, arg = job.options.reduction, job.options.arg
    number = reduction.number
    if arg:
        state_bytes, neutral = max(8, 2 * number.itemsize), np.iinfo(INT64).max
    elif reduction.is_float_product or reduction.is_long_mean:
        state_bytes, neutral = 16, 0
    else:
        state = FLOAT32 if number.char == "e" else number
        if reduction.averages or (reduction.reducer == "add" and number.kind == "f"):
            state = np.dtype(f"{number.kind}8")
        identity = reduction._replace(sign=1).identity(state)
        state_bytes, neutral = (
            state.itemsize,
            np.full(8 // state.itemsize, identity, state).view(INT64).item(),
        )
    row_bytes = job.cells.row_bytes // number.itemsize * state_bytes
    if _has_plain_states(job) and job.cells.tile(job.out):
        return _Layout(row_bytes, 0, neutral)
    return _Layout(round_up(row_bytes, 8) + 8, round_up(row_bytes, 8), neutral)


def _launch(
    job: Job, division: Division, states: tuple[Any, ...], place: str, copies: int, **start: Any
) -> None:
    reduction, arg, cells = job.options.reduction, job.options.arg, job.cells
    rows = job.rows(reduction.number.itemsize)
    # No vector repeats the two parts of a complex number.
    is_paired = job.updates.repeats and job.out.dtype.kind == "c"
    window_bytes = division.window_cells * cells.row_bytes
    if place == "states":
        window_bytes = min(division.window_cells, cells.positions) * states[2]
    launch(
        job.builder,
        state_family(job),
        item_count(job, division),
        share=1,
        rows=rows,
        options=selection_options(job) if arg else arithmetic_options(job),
        owners=division.record(job, window_bytes, rows["width"] if is_paired else _NARROW_NUMBERS),
        states=states,
        place=CONSTANTS["places"][place],
        copies=copies,
        arg_start=(arg or UNUSED, cells.width * fills_arg(job), job.options.no_winner),
        locator=cells.locator,
        **start,
    )


def _states(
    job: Job,
    items: int,
    layout: _Layout,
    slots: int,
    sparseness: int,
    hashed: int = 0,
    counters: int = 0,
) -> tuple[Any, ...]:
    """The kernels' `States`, with room in each item for this many of each."""
    table_bytes = 4 << (4 * hashed).bit_length()
    sizes = (slots * layout.cell_bytes, 8 * (hashed + 1), table_bytes, 2 * counters)
    *starts, item_bytes = accumulate(
        round_up(size, CACHE_LINE_BYTES) + _GAP_BYTES for size in sizes
    )
    scratch = job.builder.empty((items, item_bytes), BYTE)
    return (scratch, item_bytes, *layout, sparseness, _HASH_SEED, *starts)


def _in_copies(job: Job, layout: _Layout, copies: int) -> None:
    """Each core gathers a share of the positions for all the cells. Then they join the copies."""
    builder, cells = job.builder, job.cells
    share = ceil_div(cells.positions, copies)
    shares = Division(ceil_div(cells.positions, share), share, 1, cells.span)
    states = _states(job, shares.tasks, layout, cells.span, cells.span)
    _launch(job, shares, states, "states", 0, check_first=0, start=NO_START)
    confirm_for_out(job)
    windows = by_windows(
        job, min(copies, ceil_div(states[0].nbytes, builder.tuning.min_share_bytes))
    )
    _launch(job, windows, states, "nowhere", shares.tasks, **start_in_windows(job, windows))


def _most_records(job: Job, division: Division) -> int:
    return job.cells.positions if division.bounds else division.share


def _in_states(job: Job, layout: _Layout) -> None:
    finishing_bytes = layout.cell_bytes * (3 if layout.count_at else 1)
    sparseness = max(2, job.builder.tuning.hash_cost_bytes // finishing_bytes)
    job, division = divide(job, layout.cell_bytes, sparseness)
    window, records = division.window_cells, _most_records(job, division)
    slots, hashed = min(window, sparseness * records), 1 + min(records, window // sparseness)
    states = _states(job, item_count(job, division), layout, slots, sparseness, hashed)
    _launch(job, division, states, "states", 1, **start_in_windows(job, division))


def _in_result(job: Job) -> None:
    job, division = divide(job)
    _launch(job, division, (UNUSED, *[0] * 9), "result", 0, **start_in_windows(job, division))


def _in_both(job: Job, layout: _Layout) -> None:
    job, division = divide(job)
    window, records = division.window_cells, _most_records(job, division)
    counters = min(window, records)
    shares_counters = bool(division.bounds) or window > records or division.windows < division.tasks
    hashed = 1 + max(records // _FIRST_UPDATES, counters * shares_counters)
    uncounted = layout._replace(count_at=0)
    states = _states(
        job, item_count(job, division), uncounted, min(hashed, window), 0, hashed, counters
    )
    _launch(job, division, states, "both", 1, **start_in_windows(job, division))


def reduce_in_states(job: Job) -> None:
    builder, cells, layout, cores = job.builder, job.cells, _layout(job), core_count(job)
    reduction = job.options.reduction
    # Each copy is cleared and joined, so their number balances that against their updates.
    copies = min(cores, isqrt(cells.positions // cells.span))
    fits = cells.span * layout.cell_bytes <= builder.tuning.private_copy_bytes or cells.span < cores
    is_plain = _has_plain_states(job) and reduction.number.char != "e"
    if copies > 1 and fits and not (cells.batch_cells and cells.batches >= cores):
        _in_copies(job, layout, copies)
    elif not is_plain:
        _in_states(job, layout)
    elif (reduction.reducer, reduction.number) != ("add", FLOAT32):
        _in_result(job)
    elif cells.positions > cells.span * _FIRST_UPDATES // 2 or (
        cells.row_bytes <= builder.tuning.carried_row_bytes and cells.span < 4 * cells.positions
    ):  # most updates would go apart anyway, or counting would cost more than they do
        _in_states(job, layout)
    else:
        _in_both(job, layout)
