"""CuPy's arrays, as the public functions reach them. This module is a `Runtime`."""

import ctypes
from collections.abc import Sequence
from functools import cache
from operator import add
from typing import Any

import cupy
import numpy as np
from cupy.cuda import alloc
from cupy_backends.cuda.api.driver import launchKernel
from cupy_backends.cuda.api.runtime import streamSynchronize

from dpops._core.device import Device
from dpops._core.layout import WIDEST_WORD_BYTES, Shape
from dpops._core.manifest import Kernel
from dpops._core.plan import MAILBOX_BYTES, Launch
from dpops._core.replay import Allocation, Binding, Executor, Mailbox, Workspace
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from tools.nvidia import PTX_FOLDER

_PROPERTIES = cupy.cuda.runtime.getDeviceProperties(0)
DEVICE = Device(
    name=_PROPERTIES["name"].decode(),
    family="gpu",
    compute_units=_PROPERTIES["multiProcessorCount"],
    max_group_size=_PROPERTIES["maxThreadsPerBlock"],
    memory_bytes=_PROPERTIES["totalGlobalMem"],
    largest_bytes=_PROPERTIES["totalGlobalMem"],
    cache_bytes=_PROPERTIES["l2CacheSize"],
    lacks=frozenset(),
    atomic_usm_types=frozenset({"device"}),
)
# A translated kernel has one parameter: its block.
_parameter = ctypes.create_string_buffer(4096)
_parameters = ctypes.c_void_p(ctypes.addressof(_parameter))
_PARAMETERS = ctypes.addressof(_parameters)


@cache
def _load(kernel: Kernel) -> tuple[int, Any, Any]:
    """Its handle, what writes its parameter, and what keeps it loaded."""
    path = PTX_FOLDER / f"{kernel.name}.ptx"
    function = cupy.RawModule(path=str(path)).get_function(kernel.name).kernel
    return function.ptr, kernel.packing.block_format.pack_into, function


class CudaWorkspace(Workspace):
    def new_mailbox(self) -> Mailbox:
        pinned = cupy.cuda.alloc_pinned_memory(MAILBOX_BYTES)
        return Mailbox(pinned, pinned.ptr, memoryview(pinned).cast("B")[:MAILBOX_BYTES])

    def upload(self, data: bytes) -> Allocation:
        array = cupy.asarray(np.frombuffer(data, np.uint8))
        return array, array.data.ptr


class CudaExecutor(Executor):
    """On the default stream, where memory is reused in order, so none needs keeping."""

    def __init__(self, tuning: Tuning | None = None) -> None:
        self.target, self.workspace = target_for(DEVICE, tuning), CudaWorkspace()

    def allocate(self, nbytes: int, usm_type: str) -> Allocation:
        pointer = alloc(nbytes)
        return pointer, pointer.ptr

    def submit(
        self,
        launches: tuple[Launch, ...],
        memories: list[Any],
        addresses: list[int],
        held_bytes: int | None,
    ) -> None:
        for kernel, items, group_size, slots, offsets, scalars in launches:
            handle, write, _ = _load(kernel)
            write(_parameter, 0, *map(add, map(addresses.__getitem__, slots), offsets), scalars)
            launchKernel(
                handle, -(-items // group_size), 1, 1, group_size, 1, 1, 0, 0, _PARAMETERS, 0
            )
        if held_bytes is None:
            streamSynchronize(0)

    def write(self, memory: Any, values: np.ndarray[Any, Any]) -> None:
        memory.copy_from_host(values.ctypes.data, values.size)

    def wrap(self, memory: Any, shape: Shape, dtype: str) -> Any:
        return cupy.ndarray(shape, dtype, memory)


executor = CudaExecutor()


def bind(values: Sequence[Any]) -> Binding | None:
    addresses, layouts = [], []
    for array in values:
        if type(array) is not cupy.ndarray:
            return None
        address, strides = array.data.ptr, None
        if not array._c_contiguous:
            strides = tuple([stride // array.itemsize for stride in array.strides])
        addresses.append(address)
        layouts.append((array.shape, strides, array.dtype, address % WIDEST_WORD_BYTES, "device"))
    return executor, list(values), addresses, tuple(layouts)


def device_array(value: Any) -> Any:
    return value if type(value) is cupy.ndarray else None


def is_writable(array: Any) -> bool:
    return True


def freeze(array: Any) -> None:
    """CuPy has no read-only arrays."""


to_host = cupy.asnumpy
