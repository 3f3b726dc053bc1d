"""One module per library. Each is imported in a process of its own.

A module's `ways(operation, inputs)` converts the inputs to the library's own arrays, and returns
every idiomatic way to get the result; the fastest that is right counts. `to_numpy` converts back.
"""

from collections.abc import Callable
from typing import Any

Ways = list[Callable[[], Any]]

LIBRARIES = ("dpops", "dpnp", "numpy", "torch", "onnxruntime", "openvino")
