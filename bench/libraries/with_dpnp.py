import os
from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np

from bench.cases import Array, Inputs
from bench.libraries import Ways, memory_of, with_numpy
from dpops._sycl.compat import as_dpnp, tensor
from dpops._sycl.devices import queue_for

QUEUE = queue_for(os.environ.get("BENCH_DEVICE"))


def place(array: Array) -> Any:
    memory, offset, strides = memory_of(array)
    buffer = tensor.asarray(memory, sycl_queue=QUEUE).usm_data
    return as_dpnp(tensor.usm_ndarray(array.shape, array.dtype, strides, buffer, offset))


def finished(way: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        result = way()
        QUEUE.wait()
        return result

    return run


def ways(operation: str, inputs: Inputs) -> Ways:
    return [finished(way) for way in with_numpy.ways(operation, inputs, dpnp, place)]


def to_numpy(result: Any) -> Any:
    return np.array([*map(dpnp.asnumpy, result)]) if isinstance(result, tuple) else result.asnumpy()
