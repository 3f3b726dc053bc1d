"""A runtime that takes NumPy arrays for device arrays, and keeps each plan without running it."""

from operator import attrgetter

import numpy as np

import dpops
from dpops._core.device import Device
from dpops._core.target import target_for

DEVICES = {
    name: Device(
        name, name, units, 1024, 1 << 36, 1 << 36, 16 << 20, frozenset(), frozenset({"device"})
    )
    for name, units in (("cpu", 8), ("gpu", 32))
}


def array(shape, dtype="float32"):
    """Its pages are never touched, so it may be large."""
    return np.empty(shape, dtype)


def kernels(plan):
    return [launch.kernel.name for launch in plan.launches]


class Sketcher:
    def __init__(self, profile):
        self.profile, self.target = profile, target_for(DEVICES[profile])

    def __call__(self, name, *args, **kwargs):
        attrgetter(name)(dpops)(*args, **kwargs)
        return self.plan

    def bind(self, values):
        if not all(isinstance(value, np.ndarray) for value in values):
            return None
        addresses = [value.ctypes.data for value in values]
        layouts = tuple(
            (a.shape, tuple(step // a.itemsize for step in a.strides), a.dtype, at % 16, "device")
            for a, at in zip(values, addresses, strict=True)
        )
        return self, list(values), addresses, layouts

    def device_array(self, value):
        return value if isinstance(value, np.ndarray) else None

    def is_writable(self, array):
        return array.flags.writeable

    def upload(self, values):
        return values, 0

    def run(self, plan, memories, addresses):
        self.plan = plan
        return [None] * len(plan.results)
