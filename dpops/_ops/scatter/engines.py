"""The table of scatter's engines. A job runs on the first engine that accepts it and pays for it.

An engine is an algorithm that writes the whole result: the old values, and then the updates.
`accepts` says whether it would be right, and stands beside its code. `pays` says whether it would
be quicker than the engines below it, and stands here. `pays` affects only speed, which
tests/exact/test_engines.py checks by forcing each engine in turn. The last engine takes any job.
"""

from collections.abc import Callable
from typing import NamedTuple

from dpops._ops.scatter import accumulators, atomics, single_launch, sorting, stores, winners
from dpops._ops.scatter import atomic_scratch as scratch
from dpops._ops.scatter.job import Job
from dpops._ops.scatter.partitions import core_count

# Sorting a row costs about as much as the atomics on this many elements, on an NVIDIA H200.
_ATOMICS_PER_SORTED_ROW = 4
# The most scratch that an engine of `atomic_scratch.py` keeps hot for one element.
_SCRATCH_BYTES_PER_ELEMENT = 12


class Engine(NamedTuple):
    name: str
    accepts: Callable[[Job], bool]
    pays: Callable[[Job], bool]
    run: Callable[[Job], None]


def _always(job: Job) -> bool:
    return True


def _is_large(job: Job) -> bool:
    """Whether the work outweighs the cost of several launches."""
    tuning = job.builder.tuning
    most_bytes = tuning.few_bytes if job.sets else tuning.small_bytes
    return job.cells.positions > tuning.few_positions or job.nbytes > most_bytes


def _finding_winners_pays(job: Job) -> bool:
    """It costs a pass over the indices and a slot for each cell, and saves reading the losers."""
    cells, tuning = job.cells, job.builder.tuning
    updates_per_cell = max(1, cells.positions / cells.span)
    # The more updates lose, the shorter the rows that are worth leaving unread.
    weight = updates_per_cell**2 if cells.row_bytes > stores.ATOMIC_STORE_BYTES else 1
    return (
        _is_large(job)
        and not stores.may_race(job)
        and cells.row_bytes * weight >= tuning.claim_row_bytes
        and cells.span <= cells.positions * tuning.cells_per_update
    )


def _rewriting_pays(job: Job) -> bool:
    """A gather writes each row once. Stores write its old values and then each of its updates."""
    needs_old_values = job.before is not job.out and (not job.before or job.before.is_contiguous)
    is_crowded = job.cells.span <= job.cells.positions // 2
    return (needs_old_values or is_crowded) and _finding_winners_pays(job)


def _a_copy_per_core_pays(job: Job) -> bool:
    """Each copy must fit a core's cache. With a batch for each core, the cores need no copies."""
    cells, cores = job.cells, core_count(job)
    copy_bytes = cells.span * accumulators.cell_layout(job).cell_bytes
    return (
        accumulators.copy_count(job) > 1
        and (copy_bytes <= job.builder.tuning.private_copy_bytes or cells.span < cores)
        and not (cells.batch_cells and cells.batches >= cores)
    )


def _hot_cells_pay(job: Job) -> bool:
    """Counting each cell's updates pays unless most are hot, or rows are short and dense."""
    cells = job.cells
    are_most_hot = cells.positions > cells.span * accumulators.UPDATES_IN_RESULT // 2
    is_short = cells.row_bytes <= job.builder.tuning.carried_row_bytes
    return not (are_most_hot or (is_short and cells.span < 4 * cells.positions))


def _atomics_pay(job: Job) -> bool:
    """A Segments has paid for its sort already."""
    return _is_large(job) and not job.presorted


def _adding_in_place_pays(job: Job) -> bool:
    is_emulated = job.reduction.number == "float64" and not job.builder.tuning.has_double_atomics
    return _atomics_pay(job) and not is_emulated


def _scratch_pays(job: Job) -> bool:
    """Atomics in scratch cost a pass over every cell, and are per element. A sort is per row."""
    tuning, cells = job.builder.tuning, job.cells
    if not _atomics_pay(job) or cells.span > cells.positions * tuning.totals_per_update:
        return False
    if cells.row_bytes >= atomics.SECTOR_BYTES or cells.width > _ATOMICS_PER_SORTED_ROW:
        return job.nbytes <= tuning.atomic_row_bytes
    windows = atomics.cache_windows(job, _SCRATCH_BYTES_PER_ELEMENT * cells.width)
    return windows <= tuning.atomic_windows


def _single_launch_pays(job: Job) -> bool:
    """On a GPU one item folds a whole run, so with long rows a hot cell would hold up the rest."""
    tuning = job.builder.tuning
    most_bytes = tuning.small_bytes if job.presorted else tuning.few_bytes
    is_light = job.sets or not job.builder.on_gpu or job.nbytes <= most_bytes
    return job.cells.positions <= tuning.few_positions and is_light


ENGINES = (
    # These serve reduce="set".
    Engine("gather_winners", winners.can_gather, _rewriting_pays, winners.gather_winners),
    Engine("store_in_order", stores.can_store_in_order, _always, stores.store_in_order),
    Engine("store_unordered", stores.can_store_unordered, _is_large, stores.store_unordered),
    Engine("store_winners", winners.can_store, _finding_winners_pays, winners.store_winners),
    # These serve reductions on a CPU.
    Engine("per_core", accumulators.has_kernel, _a_copy_per_core_pays, accumulators.per_core),
    Engine("in_result", accumulators.can_use_result, _always, accumulators.in_result),
    Engine("hot_cells", accumulators.can_split_sum, _hot_cells_pay, accumulators.hot_cells),
    Engine("per_window", accumulators.has_kernel, _always, accumulators.per_window),
    # These serve reductions on a GPU.
    Engine("atomic_add", atomics.can_add, _adding_in_place_pays, atomics.add),
    Engine("atomic_argmin", scratch.can_find_argmin, _scratch_pays, scratch.argmin),
    Engine("fixed_point_sum", scratch.can_use_fixed_point, _scratch_pays, scratch.fixed_point_sum),
    Engine("integer_sum", scratch.can_sum_in_int64, _scratch_pays, scratch.integer_sum),
    # These serve both, on either device.
    Engine("single_launch", single_launch.accepts, _single_launch_pays, single_launch.run),
    Engine("sort", _always, _always, sorting.run),
)


def choose_engine(job: Job) -> Engine:
    """The plan's log names the engine, and those above it that were right but did not pay."""
    passed_over: list[str] = []
    for engine in ENGINES:
        if engine.accepts(job):
            if engine.pays(job):
                break
            passed_over.append(engine.name)
    others = f" ({', '.join(passed_over)} would not pay)" if passed_over else ""
    job.builder.log_choice(f"engine {engine.name}{others}")
    return engine


def run_engine(job: Job) -> None:
    """Write the whole result, and the whole arg if there is one."""
    choose_engine(job).run(job)
