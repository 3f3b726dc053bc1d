"""The general engine: sort the positions by cell, then reduce each cell's run in a fixed order.

It needs no atomics on the result, and its cost follows the updates, not the result's size.
"""

from typing import Any

import numpy as np

from dpops._ops.arrays import BYTE, INT64
from dpops._ops.launch import can_run, ceil_div, launch, share_of
from dpops._ops.locator import Locator, listed_cells
from dpops._ops.manifest import CONSTANTS
from dpops._ops.scan import scan_rows
from dpops._ops.scatter.job import Job, reducer_for, sign_for
from dpops._ops.stream import Stream
from dpops._ops.view import CACHE_LINE_BYTES, DType, View

_FAN_IN_BITS: int = CONSTANTS["fan_in_bits"]
_LANES = 4


def _sort(stream: Stream, records: View, low_bit: int, bits: int) -> View:
    count = records.size
    spare = stream.empty((count,), INT64)
    if count <= stream.tuning.rank_sort_records:
        launch(stream, "rank_records", count, records=records, out=spare)
        return spare
    digit_bits = CONSTANTS["digit_bits"][stream.tuning.shape]
    share = share_of(stream, "move_records", count, 16)
    tiles, digits = ceil_div(count, share), 1 << digit_bits
    counts, totals = stream.empty((digits, tiles), INT64), stream.empty((digits,), INT64)
    for shift in range(low_bit, low_bit + bits, digit_bits):
        step = (records, shift, counts, tiles)
        launch(stream, "count_digits", count, share=share, step=step)
        scan_rows(stream, counts, tiles, totals)
        launch(stream, "move_records", count, share=share, step=step, totals=totals, out=spare)
        records, spare = spare, records
    return records


def _sorted_runs(job: Job) -> dict[str, Any]:
    stream, cells, count = job.stream, job.cells, job.cells.positions
    position_bits = (count - 1).bit_length()
    if position_bits + cells.span.bit_length() > 63:
        raise ValueError(
            f"{count:,} updates into {cells.span:,} places are too many for one call: "
            f"keep their product under 2**61"
        )
    runs: dict[str, Any] = {
        "records": stream.empty((count,), INT64),
        "position_bits": position_bits,
        "cell_count": cells.span,
    }
    launch(stream, "make_records", count, locator=cells.locator, **runs)
    job.indices.confirm()  # after which only mode "drop" has records past the last cell
    highest = cells.span - (job.indices.rule.mode != "drop")
    records = _sort(stream, runs["records"], position_bits, highest.bit_length())
    return runs | {"records": records, "size": count}


def last_positions(job: Job) -> Locator:
    """A locator that drops all but the last position of each cell."""
    runs = _sorted_runs(job)
    cells = job.stream.empty((runs["size"],), INT64)
    launch(job.stream, "keep_last", cells.size, unit_bytes=CACHE_LINE_BYTES, runs=runs, cells=cells)
    return listed_cells(cells, job.cells.span)


def _fold(job: Job, family: str, rows: dict[str, Any], options: Any, state_bytes: int) -> None:
    stream, runs, width = job.stream, _sorted_runs(job), rows["width"]
    count = runs["size"]
    blocks = [count >> shift for shift in range(_FAN_IN_BITS, count.bit_length(), _FAN_IN_BITS)]
    partials = stream.empty((sum(blocks), width, state_bytes), BYTE)
    # On a GPU, neighbouring items should read neighbouring columns or, failing those, records.
    chunk = stream.tuning.chunk_records
    if stream.tuning.shape == "gpu":
        chunk = min(chunk, width * width)
    for level, spans in (*enumerate(blocks, 1), (0, ceil_div(count, chunk))):
        launch(
            stream,
            family,
            spans * width,
            unit_bytes=chunk * state_bytes,
            rows=rows,
            options=options,
            runs=runs,
            tree=(partials, level, chunk),
        )


def _ordering(reduce: str, dtype: DType) -> dict[str, int]:
    """How to rank this dtype's bits so that the winner has the lowest rank."""
    sign_bit = -1 << (8 * dtype.itemsize - 1)
    infinity = np.array(np.inf, dtype).view(f"i{dtype.itemsize}") if dtype.kind == "f" else 0
    return {
        "is_bool": dtype.kind == "b",
        "infinity": int(infinity),
        "flip": (sign_bit if dtype.kind == "u" else 0) ^ (-1 if reduce.endswith("max") else 0),
        "nan_rank": np.iinfo(INT64).max if reduce.startswith("f") else np.iinfo(INT64).min,
    }


def reduce_by_sorting(
    job: Job, reduce: str, include_self: bool, arg: View | None = None, labels: View | None = None
) -> None:
    """With `arg`, which is laid out as the result is, also store each winner's label there."""
    name, dtype = reducer_for(reduce, job.out.dtype)
    if name.endswith(("min", "max")):
        options: Any = _ordering(name, job.out.dtype) | {
            "include_self": include_self,
            "labels": labels or job.out,
            "arg": arg or job.out,
            "wants_arg": arg is not None,
        }
        _fold(job, f"select_{dtype.itemsize}", job.rows(dtype.itemsize), options, 16)
        return
    family = f"fold_{name}_{dtype.name}"
    aligned = job.word_bytes >= min(16, _LANES * dtype.itemsize)
    whole = job.cells.row_bytes % (_LANES * dtype.itemsize) == 0
    lanes = _LANES if aligned and whole and can_run(job.stream, f"{family}_{_LANES}") else 1
    rows = job.rows(lanes * dtype.itemsize, sign_for(reduce, job.out.dtype))
    state_bytes = lanes * max(8, dtype.itemsize)
    _fold(job, f"{family}_{lanes}", rows, (include_self, reduce == "mean"), state_bytes)
