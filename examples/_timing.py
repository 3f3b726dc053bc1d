"""The examples' stopwatch."""

import time
from collections.abc import Callable
from typing import Any

import dpnp


def _milliseconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        result = work()
        (result[0] if isinstance(result, tuple) else result).sycl_queue.wait()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def report(
    name: str, with_dpops: Callable[[], Any], with_dpnp: Callable[[], dpnp.ndarray] | None = None
) -> None:
    other = f"{_milliseconds(with_dpnp):.1f} ms" if with_dpnp else "has no such operation"
    print(f"{name}: dpops {_milliseconds(with_dpops):.1f} ms, dpnp {other}")
