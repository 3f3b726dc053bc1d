"""How work is shaped for a device. The numbers are data, in rows/, each with its source."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dpops._core.device import Device
from dpops._core.manifest import CONSTANTS


class Tuning(NamedTuple):
    """A row changes speed and the order of floating-point sums, and nothing else."""

    shape: str  # of the kernels to use: "gpu" or "cpu"
    min_share_bytes: int  # less work is not worth another core or group
    shares_per_unit: int  # more than one evens out the load
    small_bytes: int  # up to here, one launch makes a whole result, with room for any count
    few_positions: int  # up to here, each group checks, and if need be sorts, all the indices
    few_bytes: int  # and up to here, doing so beats the engines of several launches
    transpose_side: int  # of the tiles in which a copy changes the order of axes
    chunk_records: int  # the most sorted records that one item folds
    cells_per_update: int  # up to here, a slot per cell beats sorting
    claim_row_bytes: int  # from here, set finds the winners first and copies only those
    tall_rows: int  # from here, concat works on bands of rows
    chunk_per_item: int = 0  # and on a GPU, the most for each item that shares a row
    owner_positions: int = 0  # of few positions, those that one GPU group should sort
    totals_per_update: int = 0  # up to here, a GPU reduces by atomics into a total for each cell
    atomic_row_bytes: int = 0  # and up to this size of all the updates, even long rows
    team_words: int = 0  # from this many narrow words, a GPU copies a run by shifting wide ones
    atomic_windows: int = 0  # the most passes that keep a GPU's atomics in its cache
    staged_rows: int = 0  # the fewest rows that a CPU puts together at once for concat
    past_cache_bytes: int = 0  # from here, a CPU writes a result past the cache
    cached_row_bytes: int = 0  # in a larger window, a CPU prefetches rows
    hash_cost_bytes: int = 0  # clearing and finishing this much costs what hashing one cell does
    long_row_bytes: int = 0  # from here, a CPU gathers rows as runs of bytes
    private_copy_bytes: int = 0  # up to here, each core reduces into its own copy
    window_bytes: int = 1  # of the cells that a core works on at a time
    reader_row_bytes: int = 1  # each this many bytes of a row pay for one more reading of its index
    carried_row_bytes: int = 0  # up to here, an update moves to its bucket along with its cell
    bucket_positions: int = 0  # fewer are not worth putting in buckets
    bucket_cores: int = 0  # with fewer, neither is a result that fits one core's cache
    narrow_elements: int = 1 << 32  # below this, a GPU finds coordinates in 32 bits
    launch_items: int = 1 << 30  # Intel GPUs index a launch with 31 bits


def _read_row(path: Path) -> Tuning:
    row = json.loads(path.read_bytes())
    return Tuning(row["shape"], **{name: entry["value"] for name, entry in row["numbers"].items()})


TUNINGS = {
    path.stem: _read_row(path) for path in sorted(Path(__file__).with_name("rows").glob("*.json"))
}


@dataclass(frozen=True, eq=False)
class Target:
    """What a plan is made for. It is part of every call's key, so it compares by identity."""

    device: Device
    tuning: Tuning


@lru_cache(maxsize=64)
def target_for(device: Device, tuning: Tuning | None = None) -> Target:
    """The CPU-shaped kernels run in groups of one, so they also serve a GPU with small groups."""
    fits = device.is_gpu and device.max_group_size >= CONSTANTS["group_size"]
    return Target(device, tuning or TUNINGS["gpu" if fits else "cpu"])
