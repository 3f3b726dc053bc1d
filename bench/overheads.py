"""Costs that do not depend on bandwidth: small calls, start-up, host time, scratch and scaling."""

import os
import subprocess
import sys
from collections.abc import Callable
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import dpnp
import numpy as np

import dpops
from bench.libraries.with_dpnp import QUEUE, finished, place
from bench.report import table
from bench.timing import measure, seconds_of
from dpops._core.tuning import TUNINGS
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import queue_with

_RNG = np.random.default_rng(0)
_SETUP = """import time, dpops, dpnp
ids, x = dpnp.arange(1000), dpnp.ones(1000, dtype="float32")
mask = ids > 5
x.sycl_queue.wait()"""
_TEN_FIRST_CALLS = """dpops.nonzero(mask), dpops.compress(mask, x), dpops.gather_nd(x, (ids,))
dpops.scatter(x, (ids,), x), dpops.scatter_elements(x, ids, x, reduce="add"), dpops.concat([x, x])
dpops.segment_softmax(x, dpops.Segments(ids, 1000)), dpops.at(x)[mask].add(1)
dpops.numpy.unique(ids)
x.sycl_queue.wait()"""


def _seconds(call: Callable[[], Any]) -> float:
    return measure(finished(call)).seconds


def _scratch_bytes(call: Callable[[], Any]) -> int:
    with patch.object(SyclExecutor, "run", autospec=True, side_effect=SyclExecutor.run) as spy:
        call()
    return int(spy.call_args.args[1].scratch_bytes)


def _python_calls(call: Callable[[], Any]) -> int:
    events = []
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_filename)))
    call()
    sys.setprofile(None)
    return sum(event == "call" and not name.endswith((".pyx", ".pxi")) for event, name in events)


def _in_new_process(setup: str, statement: str) -> float:
    code = f"{setup}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    return median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def _small_pairs(arrays: list[Any], size: int) -> dict[str, tuple[Callable[[], Any], ...]]:
    x, new, ids, mask = (array[:size] for array in arrays)
    return {
        "nonzero": (lambda: dpops.nonzero(mask), lambda: dpnp.nonzero(mask)),
        "compress": (lambda: dpops.compress(mask, x), lambda: dpnp.compress(mask, x)),
        "gather_nd": (lambda: dpops.gather_nd(x, (ids,)), lambda: dpnp.take(x, ids)),
        "gather_elements": (
            lambda: dpops.gather_elements(x, ids),
            lambda: dpnp.take_along_axis(x, ids, 0),
        ),
        "scatter": (lambda: dpops.scatter(x, (ids,), new), lambda: dpnp.put(x.copy(), ids, new)),
        "scatter, in place": (
            lambda: dpops.scatter(x, (ids,), new, out=x),
            lambda: dpnp.put(x, ids, new),
        ),
        "concat": (lambda: dpops.concat([x, new]), lambda: dpnp.concatenate([x, new])),
    }


def _small_calls() -> str:
    x, new = _RNG.random((2, 1200), "float32")
    arrays = [place(own.copy()) for own in (x, new, _RNG.integers(0, 1000, 1200), x > 0.5)]
    unseen, rows, ratios = [_small_pairs(arrays, size) for size in range(1001, 1200)], [], []
    for name, (ours, theirs) in _small_pairs(arrays, 1000).items():
        warm, other = _seconds(ours), _seconds(theirs)
        calls = _python_calls(ours)
        new = median(seconds_of(finished(pairs[name][0])) for pairs in unseen)
        ratios.append(other / warm)
        times = [f"{seconds * 1e6:.0f}" for seconds in (warm, other, new)]
        rows.append([name, *times[:2], f"{ratios[-1]:.1f}", times[2], str(calls)])
    rows.append(["geometric mean", "", "", f"{geometric_mean(ratios):.1f}", "", ""])
    header = ["1000 elements, µs", "dpops", "dpnp", "× dpnp", "A new length", "Python calls"]
    return table(header, rows)


def _small_at_calls() -> str:
    x, new = (place(own) for own in _RNG.random((2, 1000), "float32"))
    ids, mask, at = place(_RNG.integers(0, 1000, 1000)), x > 0.5, dpops.at
    pairs = {
        "`[ids].get()`": (lambda: at(x)[ids].get(), lambda: dpops.gather_nd(x, (ids,))),
        "`[mask].get()`": (lambda: at(x)[mask].get(), lambda: dpops.compress(mask, x)),
        "`[ids].set(v)`": (lambda: at(x)[ids].set(new), lambda: dpops.scatter(x, (ids,), new)),
        "`[ids].add(1, copy=False)`": (
            lambda: at(new)[ids].add(1, copy=False),
            lambda: dpops.scatter(new, (ids,), 1, reduce="add", out=new),
        ),
    }
    rows = []
    for name, calls in pairs.items():
        own, core = map(_seconds, calls)
        rows.append([name, f"{own * 1e6:.0f}", f"{core * 1e6:.0f}", f"{own / core:.2f}"])
    return table(["1000 elements, µs", "`at(x)`", "The core call", "Ratio"], rows)


def _fixed_costs() -> str:
    imported = _in_new_process("import time, dpnp", "import dpops; dpops.nonzero")
    rows = [["`import dpops` and its first name, after dpnp", f"{imported * 1e3:.0f} ms"]]
    rows.append(["`import dpnp`", f"{_in_new_process('import time', 'import dpnp') * 1e3:.0f} ms"])
    with TemporaryDirectory() as folder:
        for cache, path in (("no cache", ""), ("a warm cache", folder)):
            with patch.dict(os.environ, DPOPS_CACHE_DIR=path):
                seconds = _in_new_process(_SETUP, _TEN_FIRST_CALLS)
            rows.append([f"first calls of ten functions, with {cache}", f"{seconds * 1e3:.0f} ms"])
    arrays = [place(np.ones(1 + number % 500, "float32")) for number in range(2100)]
    extra = _seconds(lambda: dpops.concat(arrays)) - _seconds(lambda: dpops.concat(arrays[:100]))
    rows.append(["each further small input of concat", f"{extra / 2000 * 1e6:.1f} µs"])
    mask = place(_RNG.random(10**7) < 0.5)
    rows.append(
        [
            "nonzero's scratch",
            f"{_scratch_bytes(lambda: dpops.nonzero(mask)) / 1e7:.3f} bytes per element",
        ]
    )
    return table(["Cost", ""], rows)


def _growing_calls(count: int) -> dict[str, Callable[[], Any]]:
    x = place(_RNG.random(count, "float32"))
    spread, equal, mask = (
        place(_RNG.integers(0, count, count)),
        place(np.zeros(count, int)),
        x > 0.5,
    )
    return {
        "nonzero": lambda: dpops.nonzero(mask),
        "concat": lambda: dpops.concat([x, x]),
        "gather_nd": lambda: dpops.gather_nd(x, (spread,)),
        "gather_nd, equal indices": lambda: dpops.gather_nd(x, (equal,)),
        "set": lambda: dpops.scatter(x, (spread,), x),
        "set, equal indices": lambda: dpops.scatter(x, (equal,), x),
        "add": lambda: dpops.scatter(x, (spread,), x, reduce="add"),
        "add, equal indices": lambda: dpops.scatter(x, (equal,), x, reduce="add"),
        "max with arg, equal indices": lambda: dpops.scatter(
            x, (equal,), x, reduce="max", return_arg=True
        ),
    }


def _scaling() -> str:
    small, large = _growing_calls(2**22), _growing_calls(10 * 2**22)
    rows = []
    for name in small:
        scratch = " to ".join(f"{_scratch_bytes(own[name]) / 1e6:.1f}" for own in (small, large))
        time = _seconds(large[name]) / _seconds(small[name])
        rows.append([name, f"{time:.1f}", scratch])
    return table(["From 2^22 elements to ten times that", "Time grows by", "Scratch, MB"], rows)


def _in_place() -> str:
    def hundred_updates(queue: Any, size: int, reduce: str) -> str:
        x = dpnp.ones(size, dtype="float32", sycl_queue=queue)
        ids = dpnp.asarray(_RNG.integers(0, size, 100), sycl_queue=queue)
        timing = measure(
            lambda: (dpops.scatter(x, (ids,), 1.0, reduce=reduce, out=x), queue.wait())
        )
        return f"{timing.seconds * 1e6:.0f}"

    rows = []
    for row in ("cpu", "gpu"):
        queue = queue_with(QUEUE, tuning=TUNINGS[row])
        for reduce in ("set", "add", "mean"):
            times = [hundred_updates(queue, size, reduce) for size in (2**14, 2**28)]
            rows.append([f"{reduce}, {row} profile", *times])
    return table(["100 updates in place, µs", "Into 64 KB", "Into 1 GB"], rows)


if __name__ == "__main__":
    for section in (_small_calls, _small_at_calls, _fixed_costs, _scaling, _in_place):
        print(section(), end="\n\n", flush=True)
