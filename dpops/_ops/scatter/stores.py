"""The engines for reduce="set" that store each update straight into its cell."""

from typing import Any

from dpops._core.launch import launch
from dpops._core.layout import View, widest_word
from dpops._indices.locator import Locator, lean_only_with
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import prepare_result
from dpops._ops.scatter.partitions import choose_partition, launch_tasks
from dpops._primitives.teams import launch_teams, suits_teams

# A store of up to this many bytes is never torn by another work-item's.
ATOMIC_STORE_BYTES = 8
# A CPU copies rows of up to this many words column by column, and longer ones whole.
_NARROW_WORDS = 3


def may_race(job: Job) -> bool:
    """Whether it makes no difference, or is allowed to, which of a cell's updates lands last."""
    is_one_store = job.cells.row_bytes == job.word_bytes <= ATOMIC_STORE_BYTES
    return job.updates.are_equal or (is_one_store and not job.deterministic)


def can_store_unordered(job: Job) -> bool:
    return job.sets and job.builder.on_gpu and may_race(job)


def store_unordered(job: Job, last_positions: View | None = None) -> None:
    """On a GPU. With each cell's last position, only that one stores, so nothing races."""
    builder, cells, word_bytes = job.builder, job.cells, job.word_bytes
    prepare_result(job)
    arguments: dict[str, Any] = {
        "last_positions": last_positions,
        "only_last": last_positions is not None,
        "locator": cells.locator,
    }
    if suits_teams(builder, word_bytes, job.update_row_bytes) and not job.updates.repeats:
        rows, nbytes = job.rows(1), cells.row_bytes
        launch_teams(
            builder, "put_unaligned", cells.positions, nbytes, nbytes, rows=rows, **arguments
        )
    else:
        words, rows = job.nbytes // word_bytes, job.rows(word_bytes)
        arguments["locator"] = lean_only_with(cells.locator, rows["width"])
        launch(builder, f"put_{word_bytes}", words, rows=rows, **arguments)


def can_store_in_order(job: Job) -> bool:
    return job.sets and not job.builder.on_gpu


def launch_in_order(job: Job, family: str, word_bytes: int, needs_positions: bool = False) -> None:
    """On a CPU. Each cell belongs to one core, which visits its positions in order."""
    job, partition = choose_partition(job, needs_positions=needs_positions)
    launch_tasks(job, family, partition, _NARROW_WORDS, rows=job.rows(word_bytes))


def store_in_order(job: Job) -> None:
    word_bytes = widest_word(job.update_row_bytes)
    launch_in_order(job, f"put_{word_bytes}", word_bytes)


def store_distinct(job: Job, locator: Locator) -> None:
    """On either device, through a locator that sends no two positions to one cell."""
    job = job._replace(cells=job.cells._replace(locator=locator, batches=1, batch_cells=0))
    (store_unordered if job.builder.on_gpu else store_in_order)(job)
