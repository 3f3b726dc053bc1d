"""Building a module for an OpenCL context that has several devices.

dpctl builds it for one of them. SYCL then finds the others without a binary and builds again, for
all devices and with no options, which loses exact division and the large register file. A program
that already has every binary is left alone, so here the program is built through OpenCL itself.
"""

import ctypes
import os
from contextlib import suppress
from ctypes import c_bool, c_size_t, c_void_p
from functools import cache
from typing import Any

import dpctl

from dpops._sycl import compat

_EXECUTABLE_STATE, _OPENCL_BACKEND = 2, 1
# sycl::context::getNative and sycl::detail::make_kernel_bundle, which SYCL's headers call.
_SYMBOLS = {
    "posix": (
        "_ZNK4sycl3_V17context9getNativeEv",
        "_ZN4sycl3_V16detail18make_kernel_bundleEmRKNS0_7contextEbNS0_12bundle_stateENS0_7backendE",
    ),
    "nt": (
        "?getNative@context@_V1@sycl@@AEBA_KXZ",
        "?make_kernel_bundle@detail@_V1@sycl@@YA?AV?$shared_ptr@Vkernel_bundle_impl@detail@_V1@"
        "sycl@@@std@@_KAEBVcontext@23@_NW4bundle_state@23@W4backend@23@@Z",
    ),
}
# Windows has the ABI's version in the library's name.
_WINDOWS_LIBRARIES = [f"sycl{version}.dll" for version in range(7, 20)]


@cache
def loader() -> ctypes.CDLL:
    cl = ctypes.CDLL("OpenCL.dll" if os.name == "nt" else "libOpenCL.so.1")
    cl.clCreateContext.restype = cl.clCreateProgramWithIL.restype = c_void_p
    return cl


@cache
def _sycl_functions() -> list[Any]:
    """On Linux, a symbol is also found in the libraries that an extension is linked to."""
    for name in _WINDOWS_LIBRARIES if os.name == "nt" else [compat.SYCL_EXTENSION]:
        with suppress(OSError, AttributeError):
            return [ctypes.CDLL(name)[symbol] for symbol in _SYMBOLS[os.name]]
    raise RuntimeError(
        "with this SYCL runtime, dpops cannot build for an OpenCL context of several devices: "
        "use Level Zero, or show one device with ONEAPI_DEVICE_SELECTOR"
    )


def build_for_context(queue: dpctl.SyclQueue, spirv: bytes, options: str) -> Any:
    """Do what `compat.build_spirv` does, but for every device of the queue's context."""
    cl, (native_context, make_bundle) = loader(), _sycl_functions()
    native_context.restype = c_void_p
    context = c_void_p(queue.sycl_context.addressof_ref())
    native = c_void_p(native_context(context))
    program = c_void_p(cl.clCreateProgramWithIL(native, spirv, c_size_t(len(spirv)), None))
    cl.clReleaseContext(native)
    if error := cl.clBuildProgram(program, 0, None, options.encode(), None, None):
        cl.clReleaseProgram(program)
        raise compat.BuildError(f"clBuildProgram returned {error}")
    # A bundle is one shared_ptr, which C++ returns through a hidden first argument.
    bundle = (c_void_p * 2)()
    make_bundle(bundle, program, context, c_bool(False), _EXECUTABLE_STATE, _OPENCL_BACKEND)
    return compat.bundle_from_address(ctypes.addressof(bundle))
