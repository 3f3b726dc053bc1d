"""The graph cases in NumPy and SciPy, each with its structure prepared."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse

from bench.cases import Array, Inputs
from bench.libraries import Ways


def _sorted_with_counts(ids: Array, size: int) -> Array:
    np.bincount(ids, minlength=size)
    return np.argsort(
        ids.astype(np.min_scalar_type(size)), kind="stable"
    )  # 16 bits get a radix sort


def _reduced(case: Any, reduction: np.ufunc, x: Array) -> Array:
    result = np.zeros((case.size, *x.shape[1:]), x.dtype)
    result[case.filled] = reduction.reduceat(x, case.starts)
    return result


def _softmax(case: Any, x: Array) -> Array:
    terms = np.exp(x - _reduced(case, np.maximum, x)[case.ids])
    terms /= _reduced(case, np.add, terms)[case.ids]
    return terms


def ways(operation: str, inputs: Inputs) -> Ways:
    case = SimpleNamespace(**inputs)
    if operation == "Segments":
        return [lambda: _sorted_with_counts(case.ids, case.size)]
    if operation == "gather_dot":
        return [lambda: np.einsum("ij,ij->i", case.a[case.ids], case.b[case.indices])]
    if operation == "gather_reduce":
        parts = (case.weights, case.indices, case.offsets.astype("int32"))
        matrix = scipy.sparse.csr_array(parts, (case.size, len(case.x)))
        return [lambda: matrix @ case.x]
    case.filled = np.flatnonzero(np.diff(case.offsets))
    case.starts = case.offsets[case.filled]
    if operation == "segment_reduce":
        return [lambda: _reduced(case, np.add, case.x)]
    return [lambda: _softmax(case, case.x)]
