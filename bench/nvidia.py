"""Time whole calls beside torch and CuPy on the same card, with results checked first."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace
from typing import Any

import cupy
import numpy as np
import torch
from cupy_backends.cuda.api.runtime import deviceSynchronize

from bench import engines, report
from bench.cases import Array, Case, Inputs
from bench.libraries import Ways, dpops_ways, memory_of, with_numpy, with_torch
from bench.suites import SUITE_HELP, cases_of, suite_name
from bench.timing import measure
from bench.worker import time_case
from dpops._api.calls import use_runtime
from tools.nvidia import runtime


def place(array: Array) -> Any:
    memory, offset, _ = memory_of(array)
    start = cupy.asarray(memory).data + offset * array.itemsize
    return cupy.ndarray(array.shape, array.dtype, start, array.strides)


def _finished(way: Callable[[], Any]) -> Any:
    result = way()
    deviceSynchronize()
    return result


def on_card(ways: Callable[[str, Inputs], Ways], to_numpy: Callable[[Any], Array]) -> Any:
    """A library whose times run from an idle card until it is idle again."""
    return SimpleNamespace(
        ways=lambda *case: [partial(_finished, way) for way in ways(*case)],
        to_numpy=to_numpy,
        BUDGET_SECONDS=0.05,
    )


def _from_cupy(result: Any) -> Array:
    return np.array([*map(cupy.asnumpy, result)]) if isinstance(result, tuple) else result.get()


LIBRARIES = {
    "dpops": on_card(
        partial(dpops_ways.ways, place=place),
        lambda result: _from_cupy(dpops_ways.array_of(result)),
    ),
    "torch": on_card(partial(with_torch.ways, device="cuda"), with_torch.to_numpy),
    "CuPy": on_card(partial(with_numpy.ways, xp=cupy, place=place), _from_cupy),
}


def _prepared(case: Case) -> tuple[Case, Inputs, Array]:
    inputs = case.inputs()
    return case, inputs, with_numpy.reference(case.operation, inputs)


def _copy_rate() -> float:
    source, to = (cupy.arange(2**28, dtype="int32") for _ in range(2))
    copy = partial(to.data.copy_from_device_async, source.data, source.nbytes)
    return 2 * source.nbytes / measure(partial(_finished, copy), 0.05).seconds


def time_suite(cases: list[Case], names: list[str]) -> report.Run:
    with ThreadPoolExecutor() as threads:
        prepared = list(threads.map(_prepared, cases))
    records: dict[str, Any] = {name: {} for name in names}
    for case, inputs, expected in prepared:
        for name in names:
            records[name][case.name] = time_case(LIBRARIES[name], case, inputs, expected)
        if notes := records["dpops"][case.name]["notes"]:
            sys.exit(f"dpops failed {case.name}: {notes}")
    device = f"{runtime.DEVICE.name}, torch {torch.__version__}, CuPy {cupy.__version__}"
    return {"device": device, "copy_bytes_per_second": _copy_rate(), "libraries": records}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/standin speed", description=__doc__)
    parser.add_argument("suites", nargs="*", type=suite_name, help=SUITE_HELP)
    parser.add_argument("--engines", action="store_true", help="what each engine of scatter earns")
    parser.add_argument("--only", default="", metavar="REGEX", help="just the matching cases")
    peers = [*LIBRARIES][1:]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    options = parser.parse_args()
    use_runtime(runtime)
    if options.engines:
        print(engines.earnings(cupy.asarray, deviceSynchronize, cupy.asnumpy, 1 << 24), end="\n\n")
    for suite in options.suites:
        if cases := cases_of(suite, options.only):
            run = time_suite(cases, ["dpops", *options.peers]) | {"suite": suite}
            print(report.tables(run), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
