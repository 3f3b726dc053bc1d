import os
from collections.abc import Callable
from typing import Any

import dpnp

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
    is_several = isinstance(result, tuple)
    return with_numpy.to_numpy((*map(dpnp.asnumpy, result),) if is_several else result.asnumpy())
