"""What planning knows about a device."""

from typing import NamedTuple


class Device(NamedTuple):
    name: str
    family: str  # a row's name: "cpu", one of Intel's GPU families, or "gpu" for any other
    compute_units: int  # a CPU's threads, or a GPU's Xe cores
    max_group_size: int
    memory_bytes: int
    largest_bytes: int  # of one allocation
    cache_bytes: int
    lacks: frozenset[str]  # of "fp16", "fp64" and "atomic64"
    atomic_usm_types: frozenset[str]  # the kinds of memory that atomics work on
