"""The `Runtime` for dpnp's arrays. The module itself implements that protocol."""

from collections.abc import Sequence
from typing import Any

import dpnp
import numpy as np

from dpops._core.replay import Binding
from dpops._sycl.compat import ExecutionPlacementError, as_tensor, tensor
from dpops._sycl.devices import queue_for
from dpops._sycl.interop import import_array
from dpops._sycl.layouts import describe
from dpops._sycl.queues import executor_for, executors
from dpops._sycl.waiting import wait_lock_for


def bind(values: Sequence[Any]) -> Binding | None:
    described = describe(values)
    if described is None:
        return None
    queue, arrays, addresses, layouts = described
    executor = executors.get(queue) or executor_for(queue or queue_for())
    return executor, arrays, addresses, layouts


def device_array(value: Any) -> Any:
    if isinstance(value, dpnp.ndarray):
        return as_tensor(value)
    if isinstance(value, tensor.usm_ndarray):
        return value
    return import_array(value) if hasattr(value, "__sycl_usm_array_interface__") else None


def check_queues(arrays: dict[str, Any]) -> None:
    first = next(iter(arrays), "")
    for name, array in arrays.items():
        if array.sycl_queue != arrays[first].sycl_queue:
            moved, kept = (first, name) if name == "out" else (name, first)
            advice = "make the Segments from" if moved == "segments" else "move one with"
            moved, kept = moved.replace("segments", "ids"), kept.replace("segments", "segments.ids")
            raise ExecutionPlacementError(
                f"{name} and {first} are on different queues: {advice} "
                f"dpnp.asarray({moved}, sycl_queue={kept}.sycl_queue)"
            )


def is_writable(array: Any) -> bool:
    return bool(array.flags.writable)


def freeze(array: Any) -> None:
    array.flags.writable = False


def to_host(array: Any) -> np.ndarray[Any, Any]:
    with wait_lock_for(array.sycl_device):
        values: np.ndarray[Any, Any] = tensor.asnumpy(array)
    return values
