"""The programs of examples/programs.py, and where their time goes."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import scipy.sparse

import dpops
from bench.cases import Inputs
from bench.libraries import Ways, placed
from bench.libraries.with_dpnp import QUEUE, place
from examples import programs


def _sparse(matrix: Any) -> programs.Sparse:
    rows = dpops.Segments.from_offsets(place(matrix.indptr))
    return programs.Sparse(rows, place(matrix.indices), place(matrix.data))


def _assembled(**inputs: Any) -> Any:
    matrix = programs.assembly(**inputs)
    return matrix.rows.offsets, matrix.columns, matrix.values


def ways(program: str, inputs: Inputs) -> Ways:
    own = placed(inputs, place)
    own |= {name: _sparse(value) for name, value in own.items() if scipy.sparse.issparse(value)}
    return [partial(_assembled if program == "assembly" else getattr(programs, program), **own)]


def split(run: Callable[[], Any], repeats: int = 5) -> dict[str, float]:
    """Seconds in each library, with a wait after each of its calls, and in the program itself."""
    seconds, inside = Counter[str](), False

    def on_call(frame: Any, event: str, argument: Any) -> Any:
        nonlocal inside
        if inside:
            return None
        library = frame.f_globals.get("__name__", "").partition(".")[0]
        if library not in ("dpops", "dpnp"):
            return None
        inside, frame.f_trace_lines, start = True, False, time.perf_counter()

        def on_return(frame: Any, event: str, argument: Any) -> Any:
            nonlocal inside
            if event == "return":
                QUEUE.wait()
                seconds[library] += time.perf_counter() - start
                inside = False
            return on_return

        return on_return

    start = time.perf_counter()
    sys.settrace(on_call)
    for _ in range(repeats):
        run()
    sys.settrace(None)
    seconds["Python"] = time.perf_counter() - start - seconds.total()
    return {name: seconds[name] / repeats for name in ("dpops", "dpnp", "Python")}
