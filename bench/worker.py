"""Time one library on a suite, and print a line of JSON per case. Run by `python -m bench`."""

import importlib
import json
import sys
from typing import Any

import numpy as np

from bench import sorting
from bench.cases import Case, Inputs
from bench.libraries import with_numpy
from bench.programs import PROGRAMS
from bench.suites import cases_of
from bench.timing import measure


def _bytes_moved(operation: str, inputs: Inputs, result: Any) -> int:
    """Each input read once, and the result written once. Untouched rows do not count."""
    arrays = [*inputs.values(), *inputs.get("arrays", ()), result]
    if "out" in inputs:
        arrays = [inputs["indices"], inputs["updates"], inputs["updates"]]
    elif operation in ("gather_nd", "gather_elements"):
        arrays = [inputs["indices"], min(inputs["x"], result, key=np.size), result]
    return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))


def is_right(operation: str, result: Any, expected: Any) -> bool:
    """Only softmax and the programs round. Their tolerances admit a peer's plain float32 sums."""
    if operation in PROGRAMS:
        scale = 1e-3 * np.median(np.abs(expected))
        return result.shape == expected.shape and np.allclose(result, expected, 1e-3, scale)
    if operation == "segment_softmax":
        return bool(np.allclose(result, expected, rtol=5e-3, atol=0))
    return np.array_equal(result, expected)


def time_case(library: Any, case: Case, inputs: Inputs, expected: Any) -> dict[str, Any]:
    record: dict[str, Any] = {
        "case": case.name,
        "bytes": _bytes_moved(case.operation, inputs, expected),
        "plain": case.plain,
        "kind": case.kind,
        "notes": [],
    }
    for way in library.ways(case.operation, inputs):
        try:
            result = way()
        except Exception as error:  # each library has its own error for what it lacks
            record["notes"].append(f"unsupported: {str(error).strip()[:80]}")
            continue
        result = library.to_numpy(result)
        if "keys" in inputs:
            result = sorting.outcome(case.operation, inputs, result)
        if not is_right(case.operation, result, expected):
            record["notes"].append("wrong result")
            continue
        del result
        timing = measure(way, getattr(library, "BUDGET_SECONDS", 0.25))
        if timing.seconds < record.get("seconds", np.inf):
            record |= timing._asdict()
        if case.operation in PROGRAMS and hasattr(library, "split"):
            record["split"] = library.split(way)
    return record


def main(name: str, suite: str, pattern: str) -> None:
    library = importlib.import_module(f"bench.libraries.with_{name}")
    for case in cases_of(suite, pattern):
        inputs = case.inputs()
        expected = with_numpy.reference(case.operation, inputs)
        print(json.dumps(time_case(library, case, inputs, expected)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
