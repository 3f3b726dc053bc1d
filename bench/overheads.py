"""Costs that do not depend on bandwidth: small calls, start-up, host time, scratch and scaling."""

import subprocess
import sys
from collections.abc import Callable
from statistics import median
from typing import Any
from unittest.mock import patch

import dpnp
import numpy as np

import dpops
from bench.libraries.with_dpnp import QUEUE, finished, place
from bench.report import table
from bench.timing import measure
from dpops._ops.tuning import TUNINGS
from dpops._sycl.queues import pretending
from dpops._sycl.stream import SyclStream

_RNG = np.random.default_rng(0)
_SETUP = "import time, dpops, dpnp; x = dpnp.arange(1000); q = x.sycl_queue; q.wait()"
_FIRST_CALLS = {
    "nonzero": "dpops.nonzero(x)",
    "gather_nd": "dpops.gather_nd(x, (x,))",
    "scatter": "dpops.scatter(x, (x,), x, reduce='add')",
    "concat": "dpops.concat([x, x])",
}


def _seconds(call: Callable[[], Any]) -> float:
    return measure(finished(call)).seconds


def _scratch_bytes(call: Callable[[], Any]) -> int:
    with patch.object(
        SyclStream, "allocate", autospec=True, side_effect=SyclStream.allocate
    ) as spy:
        call()
    return sum(nbytes for (_, nbytes, is_result), _ in spy.call_args_list if not is_result)


def _in_new_process(setup: str, statement: str) -> float:
    code = f"{setup}; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def _small_calls() -> str:
    x, new, ids = (place(a) for a in (*_RNG.random((2, 1000), "float32"), _RNG.permutation(1000)))
    mask = x > 0.5
    pairs = {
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
    rows = [[name, *(f"{_seconds(c) * 1e6:.0f}" for c in pair)] for name, pair in pairs.items()]
    return table(["1000 elements, µs", "dpops", "dpnp"], rows)


def _fixed_costs() -> str:
    imported = _in_new_process("import time, dpnp", "import dpops; dpops.nonzero")
    rows = [["`import dpops` and its first name, after dpnp", f"{imported * 1e3:.0f} ms"]]
    for name, call in _FIRST_CALLS.items():
        rows.append(
            [f"first {name}", f"{_in_new_process(_SETUP, f'{call}; q.wait()') * 1e3:.0f} ms"]
        )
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
        scratch = _scratch_bytes(large[name]) / max(1, _scratch_bytes(small[name]))
        time = _seconds(large[name]) / _seconds(small[name])
        rows.append([name, f"{time:.1f}", f"{scratch:.1f}" if scratch else "none"])
    return table(
        ["From 2^22 elements to ten times that", "Time grows by", "Scratch grows by"], rows
    )


def _in_place() -> str:
    def hundred_updates(size: int, reduce: str) -> str:
        x, ids = (
            dpnp.ones(size, dtype="float32", sycl_queue=QUEUE),
            place(_RNG.integers(0, size, 100)),
        )
        return f"{_seconds(lambda: dpops.scatter(x, (ids,), 1.0, reduce=reduce, out=x)) * 1e6:.0f}"

    rows = []
    for row, tuning in TUNINGS.items():
        with pretending(QUEUE, tuning=tuning):
            for reduce in ("set", "add", "mean"):
                rows.append(
                    [f"{reduce}, {row} row", *(hundred_updates(n, reduce) for n in (2**14, 2**28))]
                )
    return table(["100 updates in place, µs", "Into 64 KB", "Into 1 GB"], rows)


if __name__ == "__main__":
    for section in (_small_calls, _fixed_costs, _scaling, _in_place):
        print(section(), end="\n\n", flush=True)
