"""What planning knows about a device."""

from typing import NamedTuple


class Device(NamedTuple):
    name: str
    is_gpu: bool
    compute_units: int
    max_group_size: int
    memory_bytes: int
    cache_bytes: int
    lacks: frozenset[str]  # of "fp16", "fp64" and "atomic64"
    atomic_usm_types: frozenset[str]  # the kinds of memory that atomics work on
