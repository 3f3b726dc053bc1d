import os
from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np

from bench.cases import Inputs
from bench.libraries import Ways, with_numpy
from dpops._sycl.devices import queue_for

QUEUE = queue_for(os.environ.get("BENCH_DEVICE"))


def place(value: Any) -> Any:
    if isinstance(value, list):
        return [place(item) for item in value]
    return dpnp.asarray(value, sycl_queue=QUEUE) if isinstance(value, np.ndarray) else value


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
