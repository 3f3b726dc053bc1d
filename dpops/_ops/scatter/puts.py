"""Copying rows to their cells on a GPU."""

from typing import Any

from dpops._core.arguments import UNUSED
from dpops._core.launch import launch
from dpops._core.layout import View
from dpops._indices.locator import Locator
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import start_apart
from dpops._primitives.teams import launch_teams, suits_teams


def put(job: Job, locator: Locator | None = None, slots: View | None = None) -> None:
    """Duplicates race, unless `slots` or the locator decides."""
    builder, cells, word_bytes = job.builder, job.cells, job.word_bytes
    start_apart(job)
    common: dict[str, Any] = {
        "slots": slots or UNUSED,
        "contested": slots is not None,
        "locator": locator or cells.locator,
    }
    row_bytes = cells.row_bytes
    if suits_teams(builder, word_bytes, job.update_row_bytes) and not job.updates.repeats:
        launch_teams(
            builder, "put_runs", cells.positions, row_bytes, row_bytes, rows=job.rows(1), **common
        )
    else:
        launch(
            builder,
            f"put_{word_bytes}",
            job.nbytes // word_bytes,
            rows=job.rows(word_bytes),
            **common,
        )
