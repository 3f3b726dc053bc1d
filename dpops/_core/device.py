"""What planning knows about a device."""

from typing import NamedTuple


class Device(NamedTuple):
    name: str
    family: str  # names a profile: "cpu", one of Intel's GPU families, or "gpu" for any other
    compute_units: int  # a CPU's threads, or a GPU's Xe cores
    max_group_size: int
    memory_bytes: int
    largest_bytes: int  # the limit on one allocation
    cache_bytes: int  # the size of the last-level cache
    lacks: frozenset[str]  # the aspects that are missing, among "fp16", "fp64" and "atomic64"
    atomic_usm_types: frozenset[str]  # the kinds of memory that atomics work on
