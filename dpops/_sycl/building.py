"""Turn a SPIR-V module into a kernel bundle, by the way that suits the device."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import dpctl

from dpops._sycl import binary_cache, compat, opencl


def _build_through_cache(queue: dpctl.SyclQueue, spirv: bytes, options: str, folder: Path) -> Any:
    device = queue.sycl_device
    key = binary_cache.key_for(spirv, options, f"{device.name} {device.driver_version}")
    if binary := binary_cache.read(folder, key):
        with suppress(compat.BuildError):
            return opencl.bundle_of(queue, opencl.program_from_binary(queue, binary, options))
    program = opencl.program_from_spirv(queue, spirv, options)
    binary_cache.write(folder, key, opencl.binary_of(program))
    return opencl.bundle_of(queue, program)


def build_bundle(queue: dpctl.SyclQueue, spirv: bytes, options: str) -> Any:
    device = queue.sycl_device
    if device.backend.name != "opencl":
        return compat.build_spirv(queue, spirv, options)
    if queue.sycl_context.device_count > 1:
        if not opencl.is_usable():
            raise RuntimeError(
                "with this SYCL runtime, dpops cannot build for an OpenCL context of several "
                "devices: use Level Zero, or show one device with ONEAPI_DEVICE_SELECTOR"
            )
        return opencl.bundle_of(queue, opencl.program_from_spirv(queue, spirv, options))
    # Intel's GPU drivers and PoCL keep caches of their own.
    lacks_cache = device.is_cpu and device.sycl_platform.vendor.startswith("Intel")
    if lacks_cache and (folder := binary_cache.folder()) and opencl.is_usable():
        return _build_through_cache(queue, spirv, options, folder)
    return compat.build_spirv(queue, spirv, options)
