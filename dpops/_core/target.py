"""What a plan is made for: a device, and the tuning profile that goes with it."""

from dataclasses import dataclass
from functools import lru_cache

from dpops._core.device import Device
from dpops._core.manifest import CONSTANTS
from dpops._core.tuning import TUNINGS, Tuning
from dpops._core.tuning_file import with_named_file


@dataclass(frozen=True, eq=False)
class Target:
    """A target is in every call's cache key, so it compares by identity, which is quick."""

    device: Device
    tuning: Tuning


def profile_name(device: Device) -> str:
    """The CPU-shaped kernels run in groups of one, so they also serve a GPU with small groups."""
    return device.family if device.max_group_size >= CONSTANTS["group_size"] else "cpu"


@lru_cache(maxsize=64)
def target_for(device: Device, tuning: Tuning | None = None) -> Target:
    profile = profile_name(device)
    return Target(device, tuning or with_named_file(profile, TUNINGS[profile]))
