"""A Stream over CuPy, on its default in-order CUDA stream."""

import ctypes
import struct
from functools import cache
from typing import Any

import cupy
import numpy as np

from bench.standin import PTX_FOLDER
from dpops._ops.manifest import Kernel
from dpops._ops.stream import Stream
from dpops._ops.tuning import TUNINGS, Device, Tuning
from dpops._ops.view import View, Views

_PROPERTIES = cupy.cuda.runtime.getDeviceProperties(0)
DEVICE = Device(
    name=_PROPERTIES["name"].decode(),
    is_gpu=True,
    compute_units=_PROPERTIES["multiProcessorCount"],
    max_group_size=_PROPERTIES["maxThreadsPerBlock"],
    memory_bytes=_PROPERTIES["totalGlobalMem"],
    cache_bytes=_PROPERTIES["l2CacheSize"],
    lacks=frozenset(),
    atomic_usm_types=frozenset({"device"}),
)
_launch = ctypes.CDLL("libcuda.so.1").cuLaunchKernel
_INT64 = np.dtype("int64")


@cache
def _load(name: str) -> Any:
    return cupy.RawModule(path=str(PTX_FOLDER / f"{name}.ptx")).get_function(name).kernel


@cache
def _parameter_layout(kinds: tuple[str, ...]) -> struct.Struct:
    """With native alignment, as CUDA has it. A pointer's offset is always 0."""
    codes = {"pointer": "Q8x", "int64": "q", "float32": "f"}
    return struct.Struct("".join(codes[kind] for kind in kinds))


def as_view(array: Any) -> View:
    memory, address, itemsize = array.data.mem, array.data.ptr, array.itemsize
    strides = tuple([stride // itemsize for stride in array.strides])
    return View(memory, address - memory.ptr, address, array.shape, strides, array.dtype)


def as_array(view: View) -> Any:
    strides = (
        tuple([stride * view.dtype.itemsize for stride in view.strides]) if view.size else None
    )
    memory = cupy.cuda.UnownedMemory(view.address - view.offset, 0, view.memory, 0)
    return cupy.ndarray(
        view.shape, view.dtype, cupy.cuda.MemoryPointer(memory, view.offset), strides
    )


class CupyStream(Stream):
    def __init__(self, tuning: Tuning = TUNINGS["gpu"]) -> None:
        self.device, self.tuning = DEVICE, tuning

    def allocate(self, nbytes: int, result: bool) -> tuple[Any, int]:
        pointer = cupy.cuda.alloc(nbytes)
        return pointer.mem, pointer.ptr

    def usm_type(self, view: View) -> str:
        return "device"

    def launch(self, kernel: Kernel, items: int, group_size: int, arguments: list[Any]) -> None:
        """Through the driver, as CuPy's own launch takes a microsecond per argument."""
        values = [a.address if type(a) is View else a for a in arguments]
        block = _parameter_layout(kernel.kinds).pack(*values)
        size = ctypes.c_size_t(len(block))
        # CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE and CU_LAUNCH_PARAM_END.
        extra = (ctypes.c_char_p * 5)(1, block, 2, ctypes.addressof(size), None)
        function, groups = ctypes.c_void_p(_load(kernel.name).ptr), -(-items // group_size)
        if status := _launch(function, groups, 1, 1, group_size, 1, 1, 0, None, None, extra):
            raise RuntimeError(f"launching {kernel.name} gave CUDA error {status}")

    def hold(self, views: Views) -> None:
        """Memory is reused in stream order, so nothing needs keeping."""

    def copy(self, to: View, source: View) -> None:
        if to.dtype == source.dtype == bool:
            to, source = (view._replace(dtype=np.dtype("uint8")) for view in (to, source))
        cupy.copyto(as_array(to), as_array(source), casting="unsafe")

    def upload(self, values: np.ndarray[Any, Any]) -> View:
        return as_view(cupy.asarray(values, order="C"))

    def mailbox(self) -> View:
        pinned = cupy.cuda.alloc_pinned_memory(_INT64.itemsize)
        ctypes.c_int64.from_address(pinned.ptr).value = 0
        return View(pinned, 0, pinned.ptr, (), (), _INT64)

    def read(self, mailbox: View) -> int:
        cupy.cuda.runtime.deviceSynchronize()
        return ctypes.c_int64.from_address(mailbox.address).value
