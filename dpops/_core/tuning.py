"""How work is shaped for a device. The numbers are data, in profiles/, each with its source."""

import json
from pathlib import Path
from typing import Any, NamedTuple


class Tuning(NamedTuple):
    """The numbers of one profile. They change only speed and the order of floating-point sums."""

    # Which shape of kernel to run: "gpu" or "cpu".
    shape: str

    # --- Both shapes, all operations ---
    # Less work than this is not worth another core or group.
    min_share_bytes: int
    # Work is cut into at most this many shares for each compute unit. Several even out the load.
    shares_per_unit: int
    # Data up to this size is not worth a second launch. It is not repacked, and nonzero and
    # compress allocate room for any count instead of counting first.
    small_bytes: int

    # --- Both shapes, gather and scatter ---
    # Up to this many positions, every group can check all the indices, and sort them if need be,
    # so that one launch does the whole call.
    few_positions: int
    # Up to this size of the rows moved, that single launch beats the ways that take several.
    few_bytes: int
    # A set keeps a slot for each cell's last position only up to this many cells per position.
    cells_per_update: int
    # From this row size, a set finds the winning updates first and copies only those. The more
    # updates lose, the shorter the rows for which it does so.
    claim_row_bytes: int
    # One item folds at most this many consecutive sorted records.
    chunk_records: int

    # --- Both shapes, copies and concat ---
    # A copy that changes the order of axes sizes its tiles from this side, in elements.
    transpose_side: int
    # From this many rows, concat works on bands of rows rather than on the flattened result.
    tall_rows: int

    # --- GPU, all operations ---
    # Longer launches are split, because Intel's GPUs index a launch with 31 bits.
    launch_items: int = 1 << 30
    # From this many elements or positions, no kernel takes its 32-bit path.
    narrow_elements: int = 1 << 32
    # From this many narrow words in a row, a team copies it by shifting aligned wide words.
    team_words: int = 0

    # --- GPU, scatter ---
    # The single-launch engine gives each group about this many positions to sort.
    owner_positions: int = 0
    # Atomics into scratch for every cell are used only up to this many cells per position.
    totals_per_update: int = 0
    # If rows are long, those atomics are used only while all the updates fit this size.
    atomic_row_bytes: int = 0
    # Atomics make at most this many passes, each over a window of cells that fits the cache.
    atomic_windows: int = 0
    # Whether an atomic sum of float64 is one instruction, and not a loop that equal indices stall.
    has_double_atomics: int = 1

    # --- GPU, the sort and the fold of sorted records ---
    # Up to this many spans in a row, each group of the sort sums all their counts, to save a scan.
    unscanned_spans: int = 0
    # A team's chunk has at most this many records for each of the team's items.
    chunk_per_item: int = 0
    # A fold's last launch gives a team at most this many carries of one run. More carries take
    # another launch first.
    last_chunk_records: int = 128

    # --- CPU, all operations ---
    # From this size, a result is written with stores that bypass the cache.
    past_cache_bytes: int = 0
    # This much fits the cache that all the cores share.
    shared_cache_bytes: int = 0
    # A core works on about this much at a time: a window of scatter's cells, or a band of a copy.
    window_bytes: int = 1

    # --- CPU, gather and concat ---
    # From this row size, gather prefetches rows and streams whole cache lines.
    long_row_bytes: int = 0
    # This takes the place of `long_row_bytes` if the source fits the shared cache.
    long_cached_row_bytes: int = 0
    # concat assembles rows in a core's staging buffer only if at least this many fit there.
    staged_rows: int = 0

    # --- CPU, scatter ---
    # A task that updates more memory than this prefetches its rows.
    cached_row_bytes: int = 0
    # Up to this size, accumulators fit one core's cache, so each core can reduce into a copy.
    private_copy_bytes: int = 0
    # Hashing one cell costs as much as clearing and finalizing this many bytes of accumulators.
    hash_cost_bytes: int = 0
    # Updating this many bytes of a row pays for every core reading the row's index once more.
    reader_row_bytes: int = 1
    # A row up to this size is short: it moves to its bucket, where a longer one sends its position.
    carried_row_bytes: int = 0
    # Fewer positions than this are not worth putting in buckets.
    bucket_positions: int = 0
    # With fewer cores than this, buckets are used only if they save cache misses.
    bucket_cores: int = 0


# The profile of each device family. One that is "like" another holds only the numbers that differ.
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
    """Return the numbers that may be tuned, with the lowest and highest value of each."""
    numbers = PROFILES[tuning.shape]["numbers"]
    return {name: entry["range"] for name, entry in numbers.items() if "range" in entry}


def eager(tuning: Tuning) -> Tuning:
    """Return a profile for testing, in which small inputs take the paths meant for large ones.

    Its thresholds are so low that a few hundred elements are split across cores, tiles and
    launches. The tests and the self-check reach those paths with it cheaply. It is never fast.
    """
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
        unscanned_spans=3,
        last_chunk_records=1,
        launch_items=4096,
        narrow_elements=1500,
    )
