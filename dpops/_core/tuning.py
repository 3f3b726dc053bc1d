"""How work is shaped for a device. The numbers are data, in profiles/, each with its source."""

import json
from pathlib import Path
from typing import Any, NamedTuple


class Tuning(NamedTuple):
    """A profile changes speed and the order of floating-point sums, and nothing else."""

    shape: str  # of the kernels to use: "gpu" or "cpu"
    min_share_bytes: int  # less work is not worth another core or group
    shares_per_unit: int  # more than one evens out the load
    small_bytes: int  # up to here, one launch makes a whole result, with room for any count
    few_positions: int  # up to here, each group checks, and if need be sorts, all the indices
    few_bytes: int  # and up to here, doing so beats the engines of several launches
    transpose_side: int  # of the tiles in which a copy changes the order of axes
    chunk_records: int  # the most sorted records that one item folds
    cells_per_update: int  # up to here, a slot per cell beats sorting
    claim_row_bytes: int  # from here, or sooner if most profiles lose, set copies only the winners
    tall_rows: int  # from here, concat works on bands of profiles
    chunk_per_item: int = 0  # and on a GPU, the most for each item that shares a profile
    owner_positions: int = 0  # of few positions, those that one GPU group should sort
    totals_per_update: int = 0  # up to here, a GPU reduces by atomics into a total for each cell
    atomic_row_bytes: int = 0  # and up to this size of all the updates, even long profiles
    team_words: int = 0  # from this many narrow words, a GPU copies a run by shifting wide ones
    atomic_windows: int = 0  # the most passes that keep a GPU's atomics in its cache
    unscanned_tiles: int = 0  # up to here, each group of a GPU's sort sums all tiles' counts itself
    staged_rows: int = 0  # the fewest profiles that a CPU puts together at once for concat
    past_cache_bytes: int = 0  # from here, a CPU writes a result past the cache
    cached_row_bytes: int = 0  # in a larger window, a CPU prefetches profiles
    hash_cost_bytes: int = 0  # clearing and finishing this much costs what hashing one cell does
    long_row_bytes: int = 0  # from here, a CPU gathers profiles as runs of bytes
    long_cached_row_bytes: int = 0  # and from here, if the source fits the cache
    private_copy_bytes: int = 0  # up to here, each core reduces into its own copy
    window_bytes: int = 1  # of the cells that a core works on at a time
    reader_row_bytes: int = (
        1  # each this many bytes of a profile pay for one more reading of its index
    )
    carried_row_bytes: int = 0  # up to here, an update moves to its bucket along with its cell
    bucket_positions: int = 0  # fewer are not worth putting in buckets
    bucket_cores: int = 0  # with fewer, neither is a result that fits one core's cache
    shared_cache_bytes: int = 0  # nor, with no states, one that fits the cache of all cores
    last_chunk_records: int = (
        128  # the most that one long run gives an item in a fold's last launch
    )
    narrow_elements: int = 1 << 32  # below this, a GPU finds coordinates in 32 bits
    launch_items: int = 1 << 30  # Intel GPUs index a launch with 31 bits


# For each family. One that is "like" another holds only the numbers that differ.
PROFILES: dict[str, dict[str, Any]] = {
    path.stem: json.loads(path.read_bytes())
    for path in sorted(Path(__file__).with_name("profiles").glob("*.json"))
}


def _tuning(profile: dict[str, Any]) -> Tuning:
    base = PROFILES[profile["like"]] if "like" in profile else profile
    numbers = base["numbers"] | profile["numbers"]
    return Tuning(base["shape"], **{name: entry["value"] for name, entry in numbers.items()})


TUNINGS = {family: _tuning(profile) for family, profile in PROFILES.items()}


def ranges(tuning: Tuning) -> dict[str, list[int]]:
    """The numbers that may be tuned, with the lowest and highest value of each."""
    numbers = PROFILES[tuning.shape]["numbers"]
    return {name: entry["range"] for name, entry in numbers.items() if "range" in entry}


def eager(tuning: Tuning) -> Tuning:
    """With thresholds so low that small inputs take the paths of large ones, to check those."""
    tuning = tuning._replace(min_share_bytes=16, small_bytes=0, few_positions=0, transpose_side=2)
    if tuning.shape == "cpu":
        return tuning._replace(
            past_cache_bytes=0,
            hash_cost_bytes=0,
            cached_row_bytes=64,
            claim_row_bytes=0,
            private_copy_bytes=256,
            window_bytes=512,
            bucket_positions=8,
            shared_cache_bytes=256,
        )
    return tuning._replace(
        cells_per_update=1,
        totals_per_update=1,
        atomic_row_bytes=4096,
        team_words=2,
        unscanned_tiles=3,
        last_chunk_records=1,
        launch_items=4096,
        narrow_elements=0,
    )
