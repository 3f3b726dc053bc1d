"""The slow path for operands: upload host data, import other libraries' arrays, refuse the rest."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from dpops._core import dtypes, promotion
from dpops._core.device import Device
from dpops._core.replay import Binding, Runtime

if TYPE_CHECKING:
    from dpnp import ndarray

    Array: TypeAlias = ndarray
else:
    Array = Any  # dpnp must not be imported here: see `calls.use_runtime`.
# A dpnp array, a usm_ndarray, or any object with __sycl_usm_array_interface__.
DeviceArray = Any
# A DeviceArray, a NumPy array, a list or a scalar.
AnyArray = Any
# `help` would spell out NumPy's alias of this name over several lines.
DTypeLike = str | type | np.dtype[Any]
HostArray = np.ndarray[Any, Any]
Mode = Literal["raise", "clip", "wrap", "drop", "fill"]
Reduce = Literal[
    "set", "add", "sub", "mul", "min", "max", "fmin", "fmax", "mean", "and", "or", "xor"
]
# A result, or a result and its arg.
Results: TypeAlias = Array | tuple[Array, Array]
DLPACK_HOST, _DLPACK_SYCL = 1, 14
_NO_BFLOAT16 = "dpnp has no bfloat16, so convert it to float32, or move its bits as int16"


def on_host(runtime: Runtime, value: Any) -> Any:
    """Copy to the host any device array in an option, such as a scale or a list of scales."""
    if value is None or isinstance(value, (int, float, str, type)):
        return value
    if isinstance(value, (list, tuple)):
        items = [on_host(runtime, item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    array = runtime.device_array(value)
    return value if array is None else runtime.to_host(array)


def _advice(name: str, value: Any) -> str:
    """Say how to get this value onto a device."""
    if name == "out":
        return "make it with dpnp.empty"
    if _is_bfloat16(value):
        return _NO_BFLOAT16
    if isinstance(value, (np.ndarray, np.generic)) or not hasattr(value, "__dlpack_device__"):
        return "convert it with dpnp.asarray"
    advice = {
        DLPACK_HOST: "dpnp.asarray(numpy.from_dlpack({}))",
        _DLPACK_SYCL: "dpnp.from_dlpack({})",
    }
    if way := advice.get(value.__dlpack_device__()[0]):
        return f"convert it with {way.format(name)}"
    return "copy it to the host first, as no SYCL device can reach its memory"


def _is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def _narrowed_for(device: Device, array: HostArray) -> HostArray:
    return array.astype(dtypes.nearest_supported(array.dtype, device), copy=False)


class Operands:
    """Collects the arrays of one call, in order. Those on a device decide the call's queue.

    There is a method to add each kind of operand. Host data is converted and uploaded in `bind`,
    once the device is known.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._on_device: dict[str, Any] = {}
        # For each host operand, by its index among all operands: a function that converts it.
        self._on_host: dict[int, Callable[[Device], HostArray]] = {}

    def is_on_device(self, value: AnyArray) -> bool:
        return self._runtime.device_array(value) is not None

    def data(self, name: str, value: DeviceArray) -> None:
        """Add an operand that must be on a device."""
        if not self._add_if_on_device(name, value):
            kind = type(value).__name__
            raise TypeError(f"{name} must be on a device, got {kind}: {_advice(name, value)}")

    def old_values(self, x: DeviceArray) -> None:
        if isinstance(x, (int, np.integer)):
            raise TypeError(f"x must be an array or a shape, got {x}: for zeros, pass ({x},)")
        self.data("x", x)

    def host_or_device(self, name: str, value: AnyArray, if_empty: Any = None) -> None:
        """Add a device array or host data. An empty list gets the dtype `if_empty`, not float."""
        if not self._add_if_on_device(name, value):
            array = self._numbers(name, value)
            if if_empty and not array.size and not hasattr(value, "dtype"):
                array = array.astype(if_empty)
            self._add_from_host(lambda device: array)

    def indices(self, value: AnyArray, *, may_be_tuple: bool) -> None:
        if may_be_tuple and isinstance(value, tuple):
            for number, item in enumerate(value):
                if isinstance(item, slice) or item is ... or item is None:
                    raise TypeError(
                        f"indices[{number}] must be integers, got {item}: slice x beforehand, "
                        f"and pass over leading axes with axis="
                    )
                self.host_or_device(f"indices[{number}]", item, "int64")
        else:
            self.host_or_device("indices", value, "int64")

    def updates(
        self,
        value: AnyArray,
        asked: Any = None,
        name: str = "updates",
        reduce: str = "set",
        return_arg: bool = False,
    ) -> None:
        """Add updates. Host data is cast here, so that a device without fp64 never sees a double.

        The result has the dtype of `x`, or else the one `asked` for, or else that of `out`.
        """
        if self._add_if_on_device(name, value):
            return
        array, is_weak = self._numbers(name, value), not isinstance(value, (np.ndarray, np.generic))
        on_device = self._on_device

        def cast(device: Device) -> HostArray:
            if asked is not None and "x" not in on_device:
                dtype = dtypes.supported("dtype", asked, device)
            elif (like := on_device.get("x", on_device.get("out"))) is not None:
                dtype = like.dtype
            else:
                return _narrowed_for(device, array)
            if is_weak and (dtype.kind in "biu" or not array.size):
                return dtypes.weakly_cast(name, array, dtype)
            dtypes.castable(name, array.dtype, dtype)
            return promotion.cast_on_host(
                array, dtype, str(reduce), device, are_python_numbers=is_weak, return_arg=return_arg
            )

        self._add_from_host(cast)

    def values(
        self, value: AnyArray, x: DeviceArray, *, assigns: bool, reduce: str = "set"
    ) -> None:
        """Add values for a part of `x`. With `assigns`, host data is cast as NumPy assigns it."""
        if assigns and self._runtime.device_array(value) is None:
            array, like = on_host(self._runtime, value), self._runtime.device_array(x)
            self._numbers("values", array)
            self._add_from_host(lambda device: np.array(array, like.dtype))
        else:
            self.updates(value, name="values", reduce=reduce)

    def in_its_dtype(self, name: str, value: AnyArray) -> None:
        """Add an operand that keeps its dtype, unless it is host data that the device lacks."""
        if not self._add_if_on_device(name, value):
            array = self._numbers(name, value)
            self._add_from_host(lambda device: _narrowed_for(device, array))

    def bind(self) -> tuple[Binding, list[Any]]:
        """Upload the host data. Return the binding, and each operand as a device or host array."""
        binding = self._runtime.bind(list(self._on_device.values()))
        if binding is None:
            self._runtime.check_queues(self._on_device)
        assert binding
        executor, memories, addresses, device_layouts = binding
        arrays = memories.copy()
        if not self._on_host:
            return binding, arrays
        layouts = list(device_layouts)
        for place, make in self._on_host.items():
            values = make(executor.target.device)
            memory, address = executor.upload(values)
            arrays.insert(place, values)
            memories.insert(place, memory)
            addresses.insert(place, address)
            layouts.insert(place, (values.shape, None, values.dtype, 0, None))
        return (executor, memories, addresses, tuple(layouts)), arrays

    def _add_if_on_device(self, name: str, value: Any) -> bool:
        array = self._runtime.device_array(value)
        if array is not None:
            self._on_device[name] = array
        return array is not None

    def _numbers(self, name: str, value: Any) -> HostArray:
        try:
            return dtypes.numbers(name, value)
        except (TypeError, RuntimeError):
            if _is_bfloat16(value):
                raise TypeError(f"{name} has dtype {value.dtype}: {_NO_BFLOAT16}") from None
            if hasattr(value, "__dlpack_device__") and not isinstance(value, np.ndarray):
                self.data(name, value)
            # A list may hold device arrays, which refuse to convert themselves.
            return dtypes.numbers(name, on_host(self._runtime, value))

    def _add_from_host(self, make: Callable[[Device], HostArray]) -> None:
        self._on_host[len(self._on_device) + len(self._on_host)] = make
