"""Building a module through OpenCL itself, for two things that dpctl cannot do.

One is to load and save a native binary. The other is to build for every device of a context.
dpctl builds for just one. SYCL then finds the others without a binary and builds again, for all
devices and with no options, which loses exact division and the large register file.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_bool, c_size_t, c_void_p
from functools import cache
from typing import Any

import dpctl

from dpops._sycl import compat

_EXECUTABLE_STATE, _OPENCL_BACKEND = 2, 1
_CONTEXT_DEVICES, _PROGRAM_BINARY_SIZES, _PROGRAM_BINARIES = 0x1081, 0x1165, 0x1166
_POINTER_BYTES = c_size_t(ctypes.sizeof(c_void_p))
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
    cl.clCreateProgramWithBinary.restype = c_void_p
    return cl


@cache
def _sycl_functions() -> list[Any]:
    """On Linux, a symbol is also found in the libraries that an extension is linked to."""
    for name in _WINDOWS_LIBRARIES if os.name == "nt" else [compat.SYCL_EXTENSION]:
        with suppress(OSError, AttributeError):
            return [ctypes.CDLL(name)[symbol] for symbol in _SYMBOLS[os.name]]
    return []


def is_usable() -> bool:
    """Whether this SYCL runtime has the symbols that turn an OpenCL program into a bundle."""
    return bool(_sycl_functions())


@contextmanager
def _native_context(queue: dpctl.SyclQueue) -> Iterator[c_void_p]:
    get_native, _ = _sycl_functions()
    get_native.restype = c_void_p
    context = c_void_p(get_native(c_void_p(queue.sycl_context.addressof_ref())))
    try:
        yield context
    finally:
        loader().clReleaseContext(context)


def _built(handle: int | None, options: str) -> c_void_p:
    """A program that could not even be created is null, and fails here too."""
    program = c_void_p(handle)
    if error := loader().clBuildProgram(program, 0, None, options.encode(), None, None):
        loader().clReleaseProgram(program)
        raise compat.BuildError(f"clBuildProgram returned {error}")
    return program


def program_from_spirv(queue: dpctl.SyclQueue, spirv: bytes, options: str) -> c_void_p:
    """Build it for every device of the queue's context."""
    with _native_context(queue) as context:
        size = c_size_t(len(spirv))
        return _built(loader().clCreateProgramWithIL(context, spirv, size, None), options)


def program_from_binary(queue: dpctl.SyclQueue, binary: bytes, options: str) -> c_void_p:
    """For a context of one device."""
    cl, device, size = loader(), c_void_p(), c_size_t(len(binary))
    with _native_context(queue) as context:
        cl.clGetContextInfo(context, _CONTEXT_DEVICES, _POINTER_BYTES, byref(device), None)
        lists = byref(device), byref(size), byref(ctypes.c_char_p(binary))
        return _built(cl.clCreateProgramWithBinary(context, 1, *lists, None, None), options)


def binary_of(program: c_void_p) -> bytes:
    """For a program of one device."""
    cl, size = loader(), c_size_t()
    cl.clGetProgramInfo(program, _PROGRAM_BINARY_SIZES, _POINTER_BYTES, byref(size), None)
    binary = ctypes.create_string_buffer(size.value)
    address = c_void_p(ctypes.addressof(binary))
    cl.clGetProgramInfo(program, _PROGRAM_BINARIES, _POINTER_BYTES, byref(address), None)
    return binary.raw


def bundle_of(queue: dpctl.SyclQueue, program: c_void_p) -> Any:
    """Wrap a built program in the type that `compat.build_spirv` returns."""
    _, make_bundle = _sycl_functions()
    context = c_void_p(queue.sycl_context.addressof_ref())
    # A bundle is one shared_ptr, which C++ returns through a hidden first argument.
    bundle = (c_void_p * 2)()
    make_bundle(bundle, program, context, c_bool(False), _EXECUTABLE_STATE, _OPENCL_BACKEND)
    return compat.bundle_from_address(ctypes.addressof(bundle))
