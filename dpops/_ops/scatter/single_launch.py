"""The engine for few positions: one launch checks them, sorts them and applies the updates.

Every work-group locates all the positions. It keeps those in its own range of cells, and sorts
them in local memory.
"""

from dpops._core.launch import can_run, launch, share_count
from dpops._core.layout import WIDEST_WORD_BYTES, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.scatter.folds import fold_family, fold_kernel
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.old_values import (
    arrange_check,
    arrange_old_values,
    can_copy_in_parts,
    fill_arg,
)

_GROUP_SIZE: int = CONSTANTS["group_size"]


def accepts(job: Job) -> bool:
    return job.cells.positions <= CONSTANTS["single_launch_positions"] and (
        job.sets or can_run(job.builder, f"{fold_family(job)}_single_launch")
    )


def _ranges_and_strips(job: Job, width: int, copies_old_values: bool) -> tuple[int, int]:
    """Into how many ranges the cells are cut, and how many groups share each range's updates.

    Groups cannot wait for each other, so one that copies a range's old values has it to itself.
    """
    builder, cells = job.builder, job.cells
    if not builder.on_gpu:
        return 1, 1 if copies_old_values else share_count(builder, 8 * job.nbytes, per_unit=1)
    most_groups = builder.device.compute_units * builder.tuning.shares_per_unit
    groups = min(most_groups, ceil_div(cells.positions * width, _GROUP_SIZE))
    ranges = min(cells.span, ceil_div(cells.positions, builder.tuning.owner_positions))
    if not copies_old_values:
        return ranges, ceil_div(groups, ranges)
    copying_groups = ceil_div(job.out.nbytes, _GROUP_SIZE * WIDEST_WORD_BYTES)
    return max(ranges, groups, copying_groups) if cells.cover(job.out) else 1, 1


def run(job: Job) -> None:
    builder, cells, out = job.builder, job.cells, job.out
    fill_arg(job)
    if job.sets:
        family, rows, options = f"put_{job.word_bytes}", job.rows(job.word_bytes), None
    else:
        family, rows, options = fold_kernel(job)
    is_aligned = not (out.low_bits | (job.before or out).low_bits) % WIDEST_WORD_BYTES
    is_small = max(job.nbytes, out.nbytes) <= builder.tuning.small_bytes
    copies_old_values = is_small and is_aligned and can_copy_in_parts(job)
    ranges, strips = _ranges_and_strips(job, rows["width"], copies_old_values)
    range_cells, part_bytes = ceil_div(cells.span, ranges), 0
    if copies_old_values and ranges == 1:
        part_bytes = out.nbytes
    elif copies_old_values:
        if cells.row_bytes % WIDEST_WORD_BYTES:  # Each part must start on a whole word.
            range_cells = round_up(range_cells, WIDEST_WORD_BYTES)
        part_bytes = range_cells * cells.row_bytes
    old_values = arrange_old_values(job, part_bytes)
    arrange_check(job)  # This kernel always checks, so it needs no count.
    launch(
        builder,
        f"{family}_single_launch",
        ceil_div(cells.span, range_cells) * strips,
        share=1,
        rows=rows,
        options=options,
        old_values=old_values,
        ranges={"positions": cells.positions, "cells": range_cells, "strips": strips},
        locator=cells.locator,
    )
