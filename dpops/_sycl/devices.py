"""Describe a SYCL device, and build kernels for it on first use."""

import threading
from ctypes import c_void_p
from functools import lru_cache
from typing import Any

import dpctl
import dpctl.memory

from dpops._core.device import Device
from dpops._core.families import as_intel_gpu, needing_registers
from dpops._core.manifest import Kernel
from dpops._core.plan import MAILBOX_BYTES
from dpops._core.replay import Allocation, Mailbox, Workspace
from dpops._cpu_runtime import NO_DEVICE_ADVICE
from dpops._sycl import compat
from dpops._sycl.build_log import build_log
from dpops._sycl.building import build_bundle
from dpops._sycl.layouts import check_struct
from dpops._sycl.submissions import LoadedKernel
from dpops._sycl.uploads import Uploads


def queue_for(device: Any = None) -> dpctl.SyclQueue:
    """Return the queue that dpnp uses for this `device=`. `dpctl.SyclQueue()` makes another one."""
    if not dpctl.get_devices():
        raise RuntimeError(NO_DEVICE_ADVICE)
    return compat.tensor.Device.create_device(device).sycl_queue


def describe(device: Any) -> Device:
    aspects = ("fp16", "fp64", "atomic64")
    atomic = (
        t for t in ("shared", "host") if getattr(device, f"has_aspect_usm_atomic_{t}_allocations")
    )
    reported = Device(
        name=device.name.strip(),
        family="gpu" if device.is_gpu else "cpu",
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        memory_bytes=device.global_mem_size,
        largest_bytes=device.max_mem_alloc_size,
        cache_bytes=device.global_mem_cache_size,
        lacks=frozenset(name for name in aspects if not getattr(device, f"has_aspect_{name}")),
        atomic_usm_types=frozenset(("device", *atomic)),
    )
    device_id = device.is_gpu and compat.intel_device_id(device)
    return as_intel_gpu(reported, device_id) if device_id else reported


def build_options(kernel: Kernel, backend: str, family: str, is_wide: bool = False) -> str:
    """`is_wide` is for buffers over 4 GB, whose offsets would wrap. It slows every access."""
    is_level_zero = backend == "level_zero"
    prefix, options = "-ze" if is_level_zero else "-cl", []
    if is_wide:
        wide_prefix = "-ze-opt" if is_level_zero else "-cl-intel"
        options.append(f"{wide_prefix}-greater-than-4GB-buffer-required")
    if kernel.name in needing_registers(family):
        options.append(f"{prefix}-intel-256-GRF-per-thread")
    elif (
        family != "cpu"
    ):  # If the GPU has a large register file, a kernel that would spill gets it.
        options.append(f"{prefix}-intel-enable-auto-large-GRF-mode")
    if "exact_division" in kernel.requires:  # Without this, float32 division may be 2.5 ulp off.
        options.append(f"{prefix}-fp32-correctly-rounded-divide-sqrt")
    return " ".join(options)


class SyclWorkspace(Workspace):
    """What the queues of one context and device share. It keeps none of those queues alive."""

    def __init__(self, context: dpctl.SyclContext, device: dpctl.SyclDevice) -> None:
        self.queue = dpctl.SyclQueue(context, device)
        self.device, self.is_gpu = describe(device), device.is_gpu
        self.kernels: dict[Kernel, LoadedKernel] = {}
        self.wide_kernels: dict[Kernel, LoadedKernel] = {}
        self._building = threading.Lock()
        self.uploads = Uploads(self.queue)
        check_struct(self.queue)
        super().__init__()

    def new_mailbox(self) -> Mailbox:
        memory = dpctl.memory.MemoryUSMHost(MAILBOX_BYTES, queue=self.queue)
        return Mailbox(memory, compat.address_of(memory), memoryview(memory))

    def upload(self, data: bytes) -> Allocation:
        return self.uploads.add(data)

    def load(self, kernel: Kernel, is_wide: bool = False) -> LoadedKernel:
        kernels = self.wide_kernels if is_wide else self.kernels
        with self._building:
            if kernel not in kernels:
                kernels[kernel] = self._build(kernel, is_wide)
            return kernels[kernel]

    def _build(self, kernel: Kernel, is_wide: bool) -> LoadedKernel:
        device, spirv = self.queue.sycl_device, kernel.path.read_bytes()
        options = build_options(kernel, device.backend.name, self.device.family, is_wide)
        try:
            bundle = build_bundle(self.queue, spirv, options)
        except compat.BuildError as error:
            raise compat.BuildError(
                f"kernel {kernel.name} did not build for {self.device.name}, driver "
                f"{device.driver_version}. Its log:\n{build_log(device, spirv, options) or 'empty'}"
            ) from error
        entry = bundle.get_sycl_kernel(kernel.name)
        return LoadedKernel(entry, c_void_p(entry.addressof_ref()), entry.work_group_size)


workspace_for = lru_cache(maxsize=32)(SyclWorkspace)
