"""List the devices, check the four operations against NumPy, and time them beside dpnp."""

import argparse
import platform
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import dpctl
import dpnp
import numpy as np

import dpops
from dpops._core.tuning import TUNINGS
from dpops._sycl.devices import queue_for
from dpops._sycl.queues import executor_for, queue_with

_ROWS, _WIDTH = 1 << 16, 64


class _Check(NamedTuple):
    name: str
    expected: np.ndarray[Any, Any]
    with_dpops: Callable[[], Any]
    with_dpnp: Callable[[], Any] | None = None


def _checks(queue: dpctl.SyclQueue) -> list[_Check]:
    rng = np.random.default_rng(0)
    table = rng.integers(-9, 9, (_ROWS, _WIDTH)).astype("float32")  # whole, so sums are exact
    rows = rng.integers(0, _ROWS, _ROWS)
    x, ids, mask = (dpnp.asarray(array, sycl_queue=queue) for array in (table, rows, table > 6))
    strips, blocks = [x[:, :3], x[:, 8:13]], [x[at : at + 64] for at in range(0, _ROWS, 64)][::-1]
    assigned, summed = table.copy(), table.copy()
    assigned[rows] = table
    np.add.at(summed, rows, table)

    def assign_with_dpnp() -> None:
        x.copy()[ids] = x

    return [
        _Check(
            "nonzero",
            np.argwhere(table > 6).T,
            lambda: dpops.nonzero(mask),
            lambda: dpnp.nonzero(mask),
        ),
        _Check("gather_nd", table[rows], lambda: dpops.gather_nd(x, (ids,)), lambda: x[ids]),
        _Check("scatter, set", assigned, lambda: dpops.scatter(x, (ids,), x), assign_with_dpnp),
        _Check("scatter, add", summed, lambda: dpops.scatter(x, (ids,), x, reduce="add")),
        _Check(
            "scatter, add in any order",
            summed,
            lambda: dpops.scatter(x, (ids,), x, reduce="add", deterministic=False),
        ),
        _Check(
            "concat, narrow rows",
            table[:, np.r_[:3, 8:13]],
            lambda: dpops.concat(strips, 1),
            lambda: dpnp.concatenate(strips, axis=1),
        ),
        _Check(
            f"concat, {len(blocks)} arrays",
            table.reshape(len(blocks), -1)[::-1].reshape(table.shape),
            lambda: dpops.concat(blocks),
            lambda: dpnp.concatenate(blocks),
        ),
    ]


def _milliseconds(queue: dpctl.SyclQueue, call: Callable[[], Any] | None) -> str:
    if call is None:
        return "none"
    times = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        queue.wait()
        times.append(time.perf_counter() - start)
    return f"{np.median(times) * 1e3:.2f}"


def _is_right(check: _Check) -> bool:
    return np.array_equal(dpnp.asnumpy(check.with_dpops()), check.expected)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m dpops", description=__doc__)
    parser.add_argument("--device", help="a SYCL filter such as gpu or opencl:cpu")
    selector = parser.parse_args().device

    versions = (f"{module.__name__} {module.__version__}" for module in (dpops, dpnp, dpctl, np))
    print(*versions, f"Python {platform.python_version()}", sep=", ")
    for device in dpctl.get_devices():
        print(f"  {device.filter_string}: {device.name.strip()}, driver {device.driver_version}")
    try:
        queue = queue_for(selector)
    except (RuntimeError, dpctl.SyclQueueCreationError, dpctl.SyclDeviceCreationError) as error:
        print(f"dpops: {error}", file=sys.stderr)
        return 2
    own_row = executor_for(queue).target.tuning.shape
    print(f"Using {queue.sycl_device.filter_string}, timed with its {own_row} row.\n")

    line = "{:28}" + "{:>10}" * (len(TUNINGS) + 2)
    print(line.format("", *(f"{row} row" for row in TUNINGS), "dpops ms", "dpnp ms"))
    all_right = True
    on_each_row = [_checks(queue_with(queue, tuning=row)) for row in TUNINGS.values()]
    for check, *alike in zip(_checks(queue), *on_each_row, strict=True):
        verdicts = [*map(_is_right, alike)]
        all_right &= all(verdicts)
        times = (_milliseconds(queue, call) for call in (check.with_dpops, check.with_dpnp))
        print(line.format(check.name, *("ok" if right else "WRONG" for right in verdicts), *times))
    print("\nAll results equal NumPy's." if all_right else "\nPlease report this output as a bug.")
    return 0 if all_right else 1
