"""Describe a SYCL device, and build kernels for it on first use."""

import threading
from typing import Any, NamedTuple

import dpctl

from dpops._cpu_runtime import NO_DEVICE_ADVICE
from dpops._ops.manifest import Kernel
from dpops._ops.tuning import Device
from dpops._sycl import compat


class Loaded(NamedTuple):
    entry: Any  # dpctl's kernel
    max_group_size: int


_loaded: dict[tuple[dpctl.SyclContext, dpctl.SyclDevice, str], Loaded] = {}
_loading = threading.Lock()


def queue_for(device: Any = None) -> dpctl.SyclQueue:
    """The queue that dpnp uses for this `device=` argument; `dpctl.SyclQueue()` is another one."""
    if not dpctl.get_devices():
        raise RuntimeError(NO_DEVICE_ADVICE)
    return compat.tensor.Device.create_device(device).sycl_queue


def describe(device: Any) -> Device:
    aspects = ("fp16", "fp64", "atomic64")
    atomic = (
        t for t in ("shared", "host") if getattr(device, f"has_aspect_usm_atomic_{t}_allocations")
    )
    return Device(
        name=device.name.strip(),
        is_gpu=device.is_gpu,
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        memory_bytes=device.global_mem_size,
        cache_bytes=device.global_mem_cache_size,
        lacks=frozenset(name for name in aspects if not getattr(device, f"has_aspect_{name}")),
        atomic_usm_types=frozenset(("device", *atomic)),
    )


def build_options(kernel: Kernel, backend: str, is_gpu: bool) -> str:
    level_zero = backend == "level_zero"
    options = []
    if is_gpu:  # without this, offsets wrap at 32 bits
        options.append(
            f"{'-ze-opt' if level_zero else '-cl-intel'}-greater-than-4GB-buffer-required"
        )
    if "exact_division" in kernel.requires:  # without this, float32 division may be 2.5 ulp off
        options.append(f"{'-ze' if level_zero else '-cl'}-fp32-correctly-rounded-divide-sqrt")
    return " ".join(options)


def load(queue: dpctl.SyclQueue, kernel: Kernel) -> Loaded:
    """Built once per context and device."""
    device = queue.sycl_device
    key = (queue.sycl_context, device, kernel.name)
    with _loading:
        if key not in _loaded:
            options = build_options(kernel, device.backend.name, device.is_gpu)
            bundle = compat.build_spirv(queue, kernel.path.read_bytes(), options)
            entry = bundle.get_sycl_kernel(kernel.name)
            _loaded[key] = Loaded(entry, entry.work_group_size)
        return _loaded[key]
