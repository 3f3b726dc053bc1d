"""What a device can do, and how work is shaped for it."""

from typing import NamedTuple

from dpops._ops.manifest import CONSTANTS


class Device(NamedTuple):
    name: str
    is_gpu: bool
    compute_units: int
    max_group_size: int
    memory_bytes: int
    cache_bytes: int
    lacks: frozenset[str]  # of "fp16", "fp64" and "atomic64"
    atomic_usm_types: frozenset[str]  # the kinds of memory that atomics work on


class Tuning(NamedTuple):
    """A row changes speed and the order of floating-point sums, and nothing else."""

    shape: str  # of the kernels to use: "gpu" or "cpu"
    min_share_bytes: int  # less work is not worth another core or group
    shares_per_unit: int  # more than one evens out the load
    rank_sort_records: int  # up to here, one quadratic launch beats the radix sort's many
    chunk_records: int  # the sorted records whose runs one item finishes, for rows
    cells_per_update: int  # up to here, a slot per cell beats sorting
    claim_row_bytes: int  # from here, set finds the winners first and copies only those
    past_cache_bytes: int = 0  # from here, a CPU writes a result past the cache
    cached_short_row_bytes: int = 0  # in a larger array, a CPU prefetches rows under a cache line
    cached_row_bytes: int = 0  # and likewise longer rows, which hide the cost of asking
    long_row_bytes: int = 0  # from here, a CPU gathers rows as runs of bytes
    private_copy_bytes: int = 0  # up to here, each core reduces into its own copy
    narrow_elements: int = 1 << 32  # below this, a GPU finds coordinates in 32 bits
    launch_items: int = 1 << 30  # Intel GPUs index a launch with 31 bits


TUNINGS = {
    # shares_per_unit and chunk_records were measured on an NVIDIA H100, standing in for Intel
    # GPUs. The others are estimates.
    "gpu": Tuning(
        shape="gpu",
        min_share_bytes=64 << 10,
        shares_per_unit=8,
        rank_sort_records=2048,
        chunk_records=16,
        cells_per_update=16,
        claim_row_bytes=0,
    ),
    # Measured on two cores of an AMD EPYC (Zen 3), but for these estimates: min_share_bytes,
    # rank_sort_records, chunk_records and cells_per_update.
    "cpu": Tuning(
        shape="cpu",
        min_share_bytes=128 << 10,
        shares_per_unit=4,
        rank_sort_records=256,
        chunk_records=32,
        cells_per_update=4,
        claim_row_bytes=128,
        past_cache_bytes=8 << 20,
        cached_short_row_bytes=12 << 20,
        cached_row_bytes=1 << 20,
        long_row_bytes=128,
        private_copy_bytes=4 << 20,
    ),
}


def tuning_for(device: Device) -> Tuning:
    """The CPU-shaped kernels run in groups of one, so they also serve a GPU with small groups."""
    fits = device.is_gpu and device.max_group_size >= CONSTANTS["group_size"]
    return TUNINGS["gpu" if fits else "cpu"]
