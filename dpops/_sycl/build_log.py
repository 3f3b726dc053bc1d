"""Get the log of a failed build. dpctl never fetches it, so the driver's API builds once more."""

import ctypes
import os
from collections.abc import Callable, Iterator
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from functools import partial
from typing import Any

import dpctl

from dpops._sycl.opencl import loader

_MOST_HANDLES, _MOST_TEXT_BYTES = 64, 1 << 20
_CL_ALL_DEVICES, _CL_DEVICE_NAME, _CL_BUILD_LOG = 0xFFFFFFFF, 0x102B, 0x1183
_ZE_DEVICE_PROPERTIES, _ZE_CONTEXT, _ZE_MODULE = 0x3, 0xD, 0x1B


class _Description(ctypes.Structure):
    """Level Zero's module descriptor. A context's descriptor and a device's properties start with
    the same two fields, so this serves for them too.
    """

    _fields_ = (
        ("kind", c_uint32),
        ("extension", c_void_p),
        ("format", c_uint32),
        ("size", c_size_t),
        ("spirv", c_char_p),
        ("options", c_char_p),
        ("rest", ctypes.c_char * 1024),
    )


def _listed(ask: Callable[[Any, Any], int], count_first: bool = False) -> Iterator[c_void_p]:
    handles, count = (c_void_p * _MOST_HANDLES)(), c_uint32(_MOST_HANDLES)
    error = ask(byref(count), handles) if count_first else ask(handles, byref(count))
    return map(c_void_p, [] if error else handles[: count.value])


def _opencl_log(name: bytes, spirv: bytes, options: bytes, text: Any) -> None:
    cl = loader()
    size, every = c_size_t(len(text)), c_uint64(_CL_ALL_DEVICES)
    for platform in _listed(partial(cl.clGetPlatformIDs, _MOST_HANDLES)):
        for device in _listed(partial(cl.clGetDeviceIDs, platform, every, _MOST_HANDLES)):
            cl.clGetDeviceInfo(device, _CL_DEVICE_NAME, size, text, None)
            device_name, text.value = text.value, b""
            if device_name == name:
                context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
                program = c_void_p(
                    cl.clCreateProgramWithIL(context, spirv, c_size_t(len(spirv)), None)
                )
                cl.clBuildProgram(program, 0, None, options, None, None)
                cl.clGetProgramBuildInfo(program, device, _CL_BUILD_LOG, size, text, None)
                cl.clReleaseProgram(program)
                cl.clReleaseContext(context)
                return


def _level_zero_log(name: bytes, spirv: bytes, options: bytes, text: Any) -> None:
    ze = ctypes.CDLL("ze_loader.dll" if os.name == "nt" else "libze_loader.so.1")
    ze.zeInit(0)
    context, module, log = c_void_p(), c_void_p(), c_void_p()
    for driver in _listed(ze.zeDriverGet, count_first=True):
        for device in _listed(partial(ze.zeDeviceGet, driver), count_first=True):
            properties = _Description(_ZE_DEVICE_PROPERTIES)
            ze.zeDeviceGetProperties(device, byref(properties))
            if name in bytes(properties):
                ze.zeContextCreate(driver, byref(_Description(_ZE_CONTEXT)), byref(context))
                source = _Description(_ZE_MODULE, None, 0, len(spirv), spirv, options)
                if not ze.zeModuleCreate(context, device, byref(source), byref(module), byref(log)):
                    ze.zeModuleDestroy(module)
                if log:
                    ze.zeModuleBuildLogGetString(log, byref(c_size_t(len(text))), text)
                    ze.zeModuleBuildLogDestroy(log)
                ze.zeContextDestroy(context)
                return


def build_log(device: dpctl.SyclDevice, spirv: bytes, options: str) -> str:
    text = ctypes.create_string_buffer(_MOST_TEXT_BYTES)
    if ask := {"opencl": _opencl_log, "level_zero": _level_zero_log}.get(device.backend.name):
        ask(device.name.encode(), spirv, options.encode(), text)
    return text.value.decode(errors="replace").strip()
