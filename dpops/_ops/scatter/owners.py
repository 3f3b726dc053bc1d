"""The CPU's engine for reduce="set": each cell gets its updates in order, from one core."""

from typing import Any

from dpops._core.launch import launch
from dpops._core.layout import widest_word
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.windows import divide, item_count, start_in_windows

# Rows of more words are quicker to copy whole.
_NARROW_WORDS = 3


def apply_in_order(job: Job, family: str, word_bytes: int, needs_positions: bool = False) -> None:
    job, division = divide(job, needs_positions=needs_positions)
    arguments: dict[str, Any] = {
        "rows": job.rows(word_bytes),
        "owners": division.record(job, division.window_cells * job.cells.row_bytes, _NARROW_WORDS),
        "locator": job.cells.locator,
        **start_in_windows(job, division),
    }
    launch(job.builder, family, item_count(job, division), share=1, **arguments)


def put_in_order(job: Job) -> None:
    word_bytes = widest_word(job.update_row_bytes)
    apply_in_order(job, f"put_{word_bytes}", word_bytes)
