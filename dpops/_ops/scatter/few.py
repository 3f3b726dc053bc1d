"""The engine for few positions: one launch checks them, sorts them and applies any reduction."""

from dpops._core.launch import launch, share_count
from dpops._core.layout import WIDEST_WORD_BYTES, ceil_div, round_up
from dpops._core.manifest import CONSTANTS
from dpops._ops.fold_runs import Fold
from dpops._ops.scatter.folds import fold_for
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.start import can_start_in_parts, start_inside

_GROUP_SIZE: int = CONSTANTS["group_size"]


def _division(job: Job, width: int, starts: bool) -> tuple[int, int]:
    """The owners that share out the cells, and the strips that share each one's updates."""
    builder, cells = job.builder, job.cells
    if not builder.on_gpu:
        return 1, 1 if starts else share_count(builder, 8 * job.nbytes, per_unit=1)
    most = builder.device.compute_units * builder.tuning.shares_per_unit
    groups = min(most, ceil_div(cells.positions * width, _GROUP_SIZE))
    owners = min(cells.span, ceil_div(cells.positions, builder.tuning.owner_positions))
    if not starts:
        return owners, ceil_div(groups, owners)
    by_result = ceil_div(job.out.nbytes, _GROUP_SIZE * WIDEST_WORD_BYTES)
    return max(owners, groups, by_result) if cells.tile(job.out) else 1, 1


def scatter_few(job: Job) -> None:
    builder, cells = job.builder, job.cells
    if job.options.reduction.reducer == "set":
        fold = Fold(f"put_{job.word_bytes}", job.rows(job.word_bytes), (), 0)
    else:
        fold = fold_for(job)
    is_aligned = not (job.out.low_bits | (job.before or job.out).low_bits) % WIDEST_WORD_BYTES
    is_small = max(job.nbytes, job.out.nbytes) <= builder.tuning.small_bytes
    starts = is_small and is_aligned and can_start_in_parts(job)
    owners, strips = _division(job, fold.rows["width"], starts)
    own_cells, owner_bytes = ceil_div(cells.span, owners), 0
    if starts and owners == 1:
        owner_bytes = job.out.nbytes
    elif starts:
        own_cells = round_up(
            own_cells, 1 if cells.row_bytes % WIDEST_WORD_BYTES == 0 else WIDEST_WORD_BYTES
        )
        owner_bytes = own_cells * cells.row_bytes
    _, start = start_inside(job, owner_bytes)  # this kernel always checks first
    launch(
        builder,
        f"few_{fold.family}",
        ceil_div(cells.span, own_cells) * strips,
        share=1,
        rows=fold.rows,
        options=fold.options,
        start=start,
        division=(cells.positions, own_cells, strips),
        locator=cells.locator,
    )
