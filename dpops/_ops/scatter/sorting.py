"""The general engine: sort the positions by cell, then reduce each cell's run in a fixed order.

It needs no atomics on the result, and its cost follows the updates, not the result's size.
"""

from typing import Any

from dpops._core.dtypes import BYTE, INT64
from dpops._core.launch import launch
from dpops._core.layout import CACHE_LINE_BYTES, ceil_div
from dpops._core.manifest import CONSTANTS
from dpops._indices.locator import listed_cells
from dpops._ops.scatter.folds import fold_for
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.puts import put
from dpops._ops.scatter.start import start_apart
from dpops._primitives.sort import sort

_FAN_IN_BITS: int = CONSTANTS["fan_in_bits"]


def _sorted_runs(job: Job) -> dict[str, Any]:
    """This also checks the indices."""
    plan, cells, count = job.plan, job.cells, job.cells.positions
    position_bits = (count - 1).bit_length()
    if position_bits + cells.span.bit_length() > 63:
        raise ValueError(
            f"{count:,} updates into {cells.span:,} places are too many for one call: "
            f"keep their product under 2**61"
        )
    # A bad index spoils a result that is thrown away, so it need not cost the sort a further cell.
    drops = job.indices.rule.mode == "drop"
    records = plan.empty((count,), INT64)
    launch(
        plan,
        "make_records",
        count,
        records=records,
        position_bits=position_bits,
        dropped_cell=cells.span if drops else 0,
        locator=cells.locator,
    )
    if job.out is plan.out:
        job.indices.confirm()
    records = sort(plan, records, position_bits, (cells.span - (not drops)).bit_length())
    return {
        "records": records,
        "size": count,
        "position_bits": position_bits,
        "cell_count": cells.span,
    }


def put_last(job: Job) -> None:
    """Copy the rows through a locator that drops all but the last position of each cell."""
    runs = _sorted_runs(job)
    cells = job.plan.empty((runs["size"],), INT64)
    launch(job.plan, "keep_last", cells.size, unit_bytes=CACHE_LINE_BYTES, runs=runs, cells=cells)
    put(job, listed_cells(cells, job.cells.span))


def reduce_by_sorting(job: Job) -> None:
    plan, runs, fold = job.plan, _sorted_runs(job), fold_for(job)
    start_apart(job)
    count, width = runs["size"], fold.rows["width"]
    blocks = [count >> shift for shift in range(_FAN_IN_BITS, count.bit_length(), _FAN_IN_BITS)]
    partials = plan.empty((sum(blocks), width, fold.state_bytes), BYTE)
    # On a GPU, neighbouring items should read neighbouring columns or, failing those, records.
    chunk = plan.tuning.chunk_records
    if plan.on_gpu:
        chunk = min(chunk, width * width)
    for level, spans in (*enumerate(blocks, 1), (0, ceil_div(count, chunk))):
        launch(
            plan,
            fold.family,
            spans * width,
            unit_bytes=chunk * fold.state_bytes,
            rows=fold.rows,
            options=fold.options,
            runs=runs,
            tree=(partials, level, chunk),
        )
