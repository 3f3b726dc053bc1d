"""From the caller's arrays to views on one queue, and back."""

from collections.abc import Iterable
from typing import Any

import dpctl
import dpnp
import numpy as np

from dpops._ops import checks
from dpops._ops.indexing import Indices
from dpops._ops.stream import Stream
from dpops._ops.view import View, Views
from dpops._sycl.compat import ExecutionPlacementError, tensor
from dpops._sycl.devices import queue_for
from dpops._sycl.foreign import import_array
from dpops._sycl.pool import MEMORY_TYPES
from dpops._sycl.stream import SyclStream

# A dpnp array, a usm_ndarray, or any object with __sycl_usm_array_interface__.
DeviceArray = Any
# That, or a NumPy array, a list or a scalar.
AnyArray = Any
HostArray = np.ndarray[Any, Any]
Operand = View | HostArray


def _view(array: Any) -> View:
    memory, address = array.usm_data, array._pointer
    return View(memory, address - memory._pointer, address, array.shape, array.strides, array.dtype)


def _tensor(value: Any) -> Any:
    """The usm_ndarray behind `value`, or None for host data."""
    if isinstance(value, dpnp.ndarray):
        return value.get_array()
    if isinstance(value, tensor.usm_ndarray):
        return value
    return import_array(value) if hasattr(value, "__sycl_usm_array_interface__") else None


def on_host(value: Any) -> Any:
    """A setting such as a scale, which may come as a device array or as a list with some."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [on_host(item) for item in value]
    array = _tensor(value)
    return value if array is None else tensor.asnumpy(array)


class Operands:
    """The arrays of one call. Compute follows data: they decide its queue and USM type."""

    def __init__(self) -> None:
        self.queue: dpctl.SyclQueue | None = None
        self._first_name = ""
        self._memory_types: set[type] = set()

    def data(self, name: str, value: DeviceArray) -> View:
        return _view(self._admit(name, value))

    def data_list(self, name: str, values: Iterable[DeviceArray]) -> Views:
        """The usual list, of dpnp arrays on one queue, is read without a Python call for each."""
        try:
            values = iter(values)
        except TypeError:
            raise TypeError(
                f"{name} must be a sequence of arrays, got {type(values).__name__}"
            ) from None
        values = list(values)
        if not values:
            raise ValueError(f"{name} must hold at least one array")
        self._admit(f"{name}[0]", values[0])
        queue, plain = self.queue, dpnp.ndarray
        arrays = [value._array_obj for value in values if type(value) is plain]
        if len([array for array in arrays if array.sycl_queue is queue]) < len(values):
            arrays = [self._admit(f"{name}[{n}]", value) for n, value in enumerate(values)]
        self._memory_types.update([type(array.usm_data) for array in arrays])
        return Views(
            [array._pointer for array in arrays],
            [array.shape for array in arrays],
            [array.strides for array in arrays],
            [array.dtype for array in arrays],
            lambda number: _view(arrays[number]),
        )

    def _admit(self, name: str, value: DeviceArray) -> Any:
        array = _tensor(value)
        if array is None:
            raise TypeError(
                f"{name} must be on a device, got {type(value).__name__}: "
                f"convert it with dpnp.asarray"
            )
        if self.queue is None:
            self.queue, self._first_name = array.sycl_queue, name
        elif array.sycl_queue != self.queue:
            raise ExecutionPlacementError(
                f"{name} and {self._first_name} are on different queues: move one with "
                f"dpnp.asarray({name}, sycl_queue={self._first_name}.sycl_queue)"
            )
        self._memory_types.add(type(array.usm_data))
        return array

    def anywhere(self, name: str, value: AnyArray) -> Operand:
        if _tensor(value) is not None:
            return self.data(name, value)
        try:
            return checks.numbers(name, value)
        except TypeError:  # a list may hold device arrays, which refuse to convert themselves
            return checks.numbers(name, on_host(value))

    def index_array(self, name: str, value: AnyArray) -> Operand:
        operand = self.anywhere(name, value)
        if isinstance(operand, np.ndarray) and not operand.size and not hasattr(value, "dtype"):
            return operand.astype(np.int64)  # NumPy calls an empty list float
        return operand

    def indices(self, value: AnyArray) -> Operand | list[Operand]:
        if isinstance(value, tuple):
            return [self.index_array(f"indices[{n}]", item) for n, item in enumerate(value)]
        return self.index_array("indices", value)

    def out(self, value: DeviceArray | None) -> View | None:
        if value is None:
            return None
        view = self.data("out", value)
        if not _tensor(value).flags.writable:
            raise ValueError("out is read-only")
        return view

    def stream(self) -> SyclStream:
        present = (name for name, kind in MEMORY_TYPES.items() if kind in self._memory_types)
        queue = queue_for() if self.queue is None else self.queue
        return SyclStream(queue, next(present, "device"))


def uploaded(stream: Stream, operand: Operand) -> View:
    return operand if isinstance(operand, View) else stream.upload(operand)


def uploaded_indices(stream: Stream, indices: Operand | list[Operand]) -> Indices:
    if isinstance(indices, list):
        return tuple(uploaded(stream, operand) for operand in indices)
    return uploaded(stream, indices)


def wrap(view: View, out: DeviceArray | None = None) -> dpnp.ndarray:
    """Without `out`, a result is contiguous and starts its allocation."""
    if out is not None:
        return out
    return dpnp.ndarray._create_from_usm_ndarray(
        tensor.usm_ndarray(view.shape, view.dtype, buffer=view.memory)
    )


def wrap_with(view: View, extra: View | None, out: DeviceArray | None = None) -> Any:
    return wrap(view, out) if extra is None else (wrap(view, out), wrap(extra))
