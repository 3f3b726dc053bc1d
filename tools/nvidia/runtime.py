"""CuPy's arrays, as the public functions reach them. This module is a `Runtime`."""

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from operator import add, itemgetter
from typing import Any

import cupy
import numpy as np
from cupy.cuda import alloc
from cupy_backends.cuda.api.driver import launchKernel
from cupy_backends.cuda.api.runtime import streamSynchronize

from dpops._core.device import Device
from dpops._core.layout import WIDEST_WORD_BYTES, Shape, ceil_div
from dpops._core.manifest import Kernel
from dpops._core.plan import MAILBOX_BYTES, Launch, Stage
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
# CUDA takes the address of each argument. All launches pack theirs into this one buffer.
_MOST_ARGUMENTS = 128
_values = (ctypes.c_uint64 * _MOST_ARGUMENTS)()
_arguments = np.arange(_MOST_ARGUMENTS) * 8 + ctypes.addressof(_values)
_ARGUMENTS = _arguments.ctypes.data


@cache
def _load(kernel: Kernel) -> tuple[int, Any, Any]:
    """Its handle, what writes its arguments, and what keeps it loaded."""
    path, packing = PTX_FOLDER / f"{kernel.name}.ptx", kernel.packing
    function = cupy.RawModule(path=str(path)).get_function(kernel.name).kernel
    layout = struct.Struct(f"{len(packing.word_bytes)}Q{packing.scalar_format.size}s")
    return function.ptr, layout.pack_into, function


def _prepare(launch: Launch) -> tuple[Any, ...]:
    kernel, items, group_size, slots, offsets, scalars = launch
    handle, write, _ = _load(kernel)
    groups = ceil_div(items, group_size)
    return handle, write, itemgetter(*slots), offsets, scalars, groups, group_size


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

    def allocate(self, nbytes: int, usm_type: str, is_result: bool = True) -> Allocation:
        pointer = alloc(nbytes)
        return pointer, pointer.ptr

    def submit(
        self, stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
    ) -> None:
        if not stage.prepared:
            stage.prepared[:] = map(_prepare, stage.launches)
        for handle, write, addresses_of, offsets, scalars, groups, group_size in stage.prepared:
            write(_values, 0, *map(add, addresses_of(addresses), offsets), scalars)
            launchKernel(handle, groups, 1, 1, group_size, 1, 1, 0, 0, _ARGUMENTS, 0)
        if held_bytes is None:
            streamSynchronize(0)

    def copy_from_host(self, values: np.ndarray[Any, Any]) -> Allocation:
        memory, address = self.allocate(values.size, "device")
        memory.copy_from_host(values.ctypes.data, values.size)
        return memory, address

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
