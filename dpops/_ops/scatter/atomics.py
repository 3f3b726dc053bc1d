"""The GPU's engine for sums whose order is free."""

from dpops._ops.launch import can_run, ceil_div, launch, round_up, share_count
from dpops._ops.manifest import CONSTANTS
from dpops._ops.scatter.job import Job, reducer_for, sign_for

# A group's local copy pays off once it takes this many updates per element.
_UPDATES_PER_LOCAL_SUM = 4


def can_add_atomically(job: Job, reduce: str, deterministic: bool) -> bool:
    stream = job.stream
    name, dtype = reducer_for(reduce, job.out.dtype)
    return (
        name == "add"
        and reduce != "mean"
        and (dtype.kind == "i" or not deterministic)
        and can_run(stream, f"add_atomic_{dtype.name}")
        and stream.usm_type(job.out) in stream.device.atomic_usm_types
    )


def add_atomically(job: Job, reduce: str) -> None:
    stream, out, cells = job.stream, job.out, job.cells
    _, dtype = reducer_for(reduce, out.dtype)
    rows = job.rows(dtype.itemsize, sign_for(reduce, out.dtype))
    numbers, size = cells.positions * rows["width"], out.nbytes // dtype.itemsize
    least_share = size * _UPDATES_PER_LOCAL_SUM
    if out.nbytes <= CONSTANTS["local_sum_bytes"] and numbers >= least_share and cells.tile(out):
        groups = share_count(stream, numbers * dtype.itemsize)
        share = round_up(max(ceil_div(numbers, groups), least_share), CONSTANTS["group_size"])
        family = f"add_local_{dtype.name}"
        launch(stream, family, numbers, share=share, rows=rows, size=size, locator=cells.locator)
    else:
        family = f"add_atomic_{dtype.name}"
        launch(stream, family, numbers, rows=rows, low=0, span=cells.span, locator=cells.locator)
