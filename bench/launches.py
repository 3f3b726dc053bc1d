"""The host's time for a small call on Intel's GPU driver, which is simulated and runs no kernel.

Run it as `tools/intel-driver bmg -m bench.launches`. A time covers all that Python, dpctl, SYCL and
the driver do. The device's time, and any wait for it, are left out.
"""

import time
from collections.abc import Callable, Iterable
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import dpctl
import dpnp
import numpy as np

import dpops
from bench.report import table
from dpops._api import calls
from dpops._api.cache import PlanCache
from dpops._core import replay

_ROUNDS, _CALLS_PER_ROUND = 40, 8
Call = Callable[[], Any]


def _calls(arrays: list[Any], size: int) -> dict[str, Call]:
    x, new, ids, mask = (array[:size] for array in arrays)
    parts, stepped = [x[first:] for first in range(size % 64, size % 64 + 6)], x[::2]
    return {
        "nonzero": lambda: dpops.nonzero(mask),
        "compress": lambda: dpops.compress(mask, x),
        "gather_nd": lambda: dpops.gather_nd(x, (ids,)),
        "scatter": lambda: dpops.scatter(x, (ids,), new),
        "scatter, add in place": lambda: dpops.scatter(x, (ids,), new, reduce="add", out=x),
        "concat of two": lambda: dpops.concat([x, new]),
        "concat of six, by a table": lambda: dpops.concat(parts),
        "concat of stepped arrays": lambda: dpops.concat([stepped, stepped]),
    }


def _seconds(sequence: Iterable[Call], queue: dpctl.SyclQueue) -> float:
    """The lower quartile of the rounds, because other work on the machine only adds time."""
    remaining, rounds = iter(sequence), []
    for _ in range(_ROUNDS):
        batch = [next(remaining) for _ in range(_CALLS_PER_ROUND)]
        start = time.perf_counter()
        for call in batch:
            call()
        rounds.append((time.perf_counter() - start) / _CALLS_PER_ROUND)
        queue.wait()
    return float(np.quantile(rounds, 0.25))


def _times(device: dpctl.SyclDevice) -> str:
    queue, count = dpctl.SyclQueue(device), _ROUNDS * _CALLS_PER_ROUND
    dtypes = ("float32", "float32", "int64", "bool")
    arrays = [dpnp.empty(2000, dtype=dtype, sycl_queue=queue) for dtype in dtypes]
    # These lengths are multiples of 4, so that they take the kernels that are built already.
    unseen = [_calls(arrays, 700 + 4 * number) for number in range(count)]
    seconds = {}
    for name, call in _calls(arrays, 696).items():
        _seconds([call] * count, queue)
        new_lengths = [at_length[name] for at_length in unseen]
        # The second time round, the length still changes with each call, but its plan is cached.
        seconds[name] = [
            _seconds(each, queue) for each in ([call] * count, new_lengths, new_lengths)
        ]
    seconds["geometric mean"] = [*map(geometric_mean, zip(*seconds.values(), strict=True))]
    rows = [[name, *[f"{each * 1e6:.1f}" for each in row]] for name, row in seconds.items()]
    header = [f"{device.sycl_platform.name}, µs", "One length", "New lengths", "Changing lengths"]
    return table(header, rows)


if __name__ == "__main__":
    # No kernel runs, so no completion flag is set.
    with patch.object(replay, "_ALL_FLAGS_SET", bytes(len(replay._ALL_FLAGS_SET))):
        for gpu in dpctl.get_devices(device_type="gpu"):
            # Each adapter starts with no plans, as they would share them.
            calls.plans = PlanCache(calls.plans.limit_bytes)
            print(_times(gpu), end="\n\n", flush=True)
