"""One module per library. Each is imported in a process of its own.

A module's `ways(operation, inputs)` converts the inputs to the library's own arrays, and returns
every idiomatic way to get the result; the fastest that is right counts. `to_numpy` converts back.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.cases import Array, Inputs

Ways = list[Callable[[], Any]]

LIBRARIES = ("dpops", "dpnp", "numpy", "torch", "onnxruntime", "openvino")


def placed(inputs: Inputs, place: Callable[[Array], Any]) -> Inputs:
    """With each array converted. `out` stays the same array as `x`."""

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(item) for item in value]
        return place(value) if isinstance(value, np.ndarray) else value

    own = {name: convert(value) for name, value in inputs.items() if name != "out"}
    return own | ({"out": own["x"]} if "out" in inputs else {})


def memory_of(array: Array) -> tuple[Array, int, tuple[int, ...]]:
    """The flat array that this is a view of, and its offset and strides there, in elements."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    offset = (array.ctypes.data - owner.ctypes.data) // array.itemsize
    return owner.ravel("K"), offset, tuple(step // array.itemsize for step in array.strides)
