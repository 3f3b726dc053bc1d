"""Time one library on a suite, and print a line of JSON per case. Run by `python -m bench`."""

import importlib
import json
import re
import sys
import time
from typing import Any

import numpy as np

from bench.cases import SUITES, Case, Inputs
from bench.libraries import with_numpy
from bench.timing import measure


def _bytes_moved(inputs: Inputs, result: Any) -> int:
    """Each input read once, and the result written once."""
    arrays = [*inputs.values(), *inputs.get("arrays", ()), result]
    return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))


def _run(library: Any, case: Case) -> dict[str, Any]:
    inputs = case.inputs()
    expected = np.asarray(with_numpy.ways(case.operation, inputs)[0]())
    record: dict[str, Any] = {
        "case": case.name,
        "bytes": _bytes_moved(inputs, expected),
        "notes": [],
    }
    for way in library.ways(case.operation, inputs):
        start = time.perf_counter()
        try:
            result = way()
        except Exception as error:  # each library has its own error for what it lacks
            record["notes"].append(f"unsupported: {str(error).strip()[:80]}")
            continue
        first_seconds = time.perf_counter() - start
        if not np.array_equal(library.to_numpy(result), expected):
            record["notes"].append("wrong result")
            continue
        del result
        timing = measure(way)
        if timing.seconds < record.get("seconds", np.inf):
            record |= timing._asdict() | {"first_seconds": first_seconds}
    return record


def main(name: str, suite: str, pattern: str) -> None:
    library = importlib.import_module(f"bench.libraries.with_{name}")
    for case in SUITES[suite]:
        if re.search(pattern, case.name):
            print(json.dumps(_run(library, case)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
