"""The GPUs that the interpreter can be, each as one real product of its family."""

from typing import NamedTuple

from dpops._core.device import Device
from dpops._sycl.submissions import NARROW_BYTES

GIB, MIB = 1 << 30, 1 << 20


class Family(NamedTuple):
    device: Device  # its `family` is also the name that Intel's compiler knows
    register_bytes: int
    flag_bytes: int
    cycles_per_second: float  # of all its vector engines together, at their highest clock

    @property
    def name(self) -> str:
        return self.device.family


def _device(name: str, family: str, cores: int, memory: int, largest: int, cache: int) -> Device:
    return Device(
        name=f"interpreted {name}",
        family=family,
        compute_units=cores,
        max_group_size=1024,
        memory_bytes=memory,
        largest_bytes=largest,
        cache_bytes=cache,
        lacks=frozenset({"fp64"} if family == "dg2" else ()),
        atomic_usm_types=frozenset({"device"}),
    )


FAMILIES = {
    "dg2": Family(
        _device("Arc A770", "dg2", 32, 16 * GIB, NARROW_BYTES, 16 * MIB), 32, 8, 512 * 2.4e9
    ),
    "bmg": Family(
        _device("Arc B580", "bmg", 20, 12 * GIB, 11 * GIB, 18 * MIB), 64, 16, 160 * 2.85e9
    ),
    "pvc": Family(
        _device("Max 1100", "pvc", 56, 48 * GIB, 45 * GIB, 108 * MIB), 64, 16, 448 * 1.55e9
    ),
}
