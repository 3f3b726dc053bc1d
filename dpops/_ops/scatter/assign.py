"""reduce="set": each cell gets the last row that addresses it, whole."""

from dpops._ops.arrays import INT32, full
from dpops._ops.gather import gather_rows
from dpops._ops.launch import launch
from dpops._ops.locator import Locator, listed_cells
from dpops._ops.scatter.job import Job, initialize
from dpops._ops.scatter.owners import apply_in_order
from dpops._ops.scatter.sorting import last_positions
from dpops._ops.view import View, widest_word

# A store of up to this many bytes is never torn by another item's.
_ATOMIC_STORE_BYTES = 8


def put(job: Job, locator: Locator | None = None, slots: View | None = None) -> None:
    """Copy the rows. A CPU does so in order; on a GPU, duplicates race unless `slots` decides."""
    cells = job.cells
    if job.stream.tuning.shape == "cpu":
        word_bytes = widest_word(cells.row_bytes)
        apply_in_order(job, f"put_{word_bytes}", job.rows(word_bytes), cells.row_bytes)
        return
    rows = job.rows(job.word_bytes)
    launch(
        job.stream,
        f"put_{job.word_bytes}",
        cells.positions * rows["width"],
        rows=rows,
        slots=slots or job.out,
        contested=slots is not None,
        locator=locator or cells.locator,
    )


def _claim(job: Job) -> View:
    """For each cell, the last position that addresses it, or -1."""
    cells = job.cells
    slots = full(job.stream, (cells.span,), INT32, -1)
    if job.stream.tuning.shape == "gpu":
        launch(job.stream, "claim", cells.positions, slots=slots, locator=cells.locator)
    else:
        rows = job.rows(cells.row_bytes) | {"out": slots, "cell_bytes": INT32.itemsize}
        apply_in_order(job, "claim", rows, INT32.itemsize)
    return slots


def assign(job: Job, x: View | None, deterministic: bool = True) -> None:
    """Write `job.out`, starting from `x`, or from zeros."""
    stream, out, cells, tuning = job.stream, job.out, job.cells, job.stream.tuning
    untorn = cells.row_bytes == job.word_bytes <= _ATOMIC_STORE_BYTES
    any_winner = job.update_bytes == 0 or (untorn and not deterministic)
    claims = (
        not any_winner
        and cells.row_bytes >= tuning.claim_row_bytes
        and cells.span <= cells.positions * tuning.cells_per_update
        and cells.positions < 1 << 31
    )
    writes_all = x is not out or cells.span <= cells.positions // 2
    if claims and writes_all and cells.tile(out) and (x is None or x.is_contiguous):
        # Every row of the result is written once: from its winner, or else from x.
        before = (x, cells.row_bytes) if x else (full(stream, (cells.width,), out.dtype, 0), 0)
        winners = listed_cells(_claim(job), cells.positions)
        gather_rows(stream, out, cells.row_bytes, (job.updates, job.update_bytes), before, winners)
        return

    initialize(stream, out, x)
    if any_winner or tuning.shape == "cpu":
        put(job)
    elif claims:
        put(job, slots=_claim(job))
    else:
        put(job, last_positions(job))
