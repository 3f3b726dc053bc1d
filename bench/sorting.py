"""The suite of sorts and selections: drawn sizes, dtypes, shapes and distributions of keys.

Peers may use their quickest sort, stable or not. So indices are checked by the values they pick.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.cases import Array, Case, Inputs, Rng
from bench.libraries import Ways

OPERATIONS = ("sort", "argsort", "top_k", "argpartition", "argmin", "unique")
_DTYPES = ("float32", "int64", "float32", "int32", "float64", "float16", "int64", "uint8")
_SPREADS = ("random", "random", "random", "labels", "few", "sorted", "reversed", "outlier", "equal")
_CASES_EACH = 12


def _keys(rng: Rng, size: int, dtype: str, spread: str) -> Array:
    if spread in ("labels", "outlier"):
        keys = rng.integers(0, 100 if spread == "outlier" else min(size // 9, 60_000), size).astype(
            dtype
        )
        if spread == "outlier":
            keys[size // 3] = (np.finfo if "float" in dtype else np.iinfo)(dtype).max
        return keys
    count = {"few": 100, "equal": 1}.get(spread, size)
    if "float" in dtype:
        keys = rng.standard_normal(count).astype(dtype)
    else:
        keys = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    if count < size:
        return rng.choice(keys, size)
    return keys if spread == "random" else np.sort(keys)[:: 1 if spread == "sorted" else -1].copy()


def _inputs(shape: tuple[int, ...], dtype: str, spread: str, options: Inputs, rng: Rng) -> Inputs:
    return {"keys": _keys(rng, int(np.prod(shape)), dtype, spread).reshape(shape), **options}


def _log_uniform(rng: Rng, low: float, high: float) -> int:
    return int(low * (high / low) ** rng.random())


def _drawn(rng: Rng, operation: str, most_bytes: float) -> Case:
    dtype, spread = str(rng.choice(_DTYPES)), str(rng.choice(_SPREADS))
    size = _log_uniform(rng, 1e6, most_bytes) // np.dtype(dtype).itemsize
    shape, options = tuple[int, ...]((size,)), dict[str, Any](axis=-1)
    if operation == "unique":
        options["axis"] = None
        if rng.random() < 0.25:  # The peers take microseconds for each row.
            width = _log_uniform(rng, 2, 300)
            shape, options["axis"] = (min(size, 400_000) // width, width), 0
    elif rng.random() < 0.65:
        length = _log_uniform(rng, 4, size / 2)
        shape = (size // length, length)
        if rng.random() < 0.2:
            shape, options["axis"] = shape[::-1], 0
    if operation in ("top_k", "argpartition"):
        length = shape[options["axis"]]
        options["k"] = _log_uniform(rng, 1, min(length / 2, 2000 if operation == "top_k" else size))
    label = ", ".join([f"{dtype} {shape}", spread, *[f"{n}={v}" for n, v in options.items()]])
    return Case(operation, label, partial(_inputs, shape, dtype, spread, options))


def sorting_cases(seeds: list[int], most_bytes: float) -> Iterator[Case]:
    for rng in map(np.random.default_rng, seeds):
        for operation in OPERATIONS:
            yield from (_drawn(rng, operation, most_bytes) for _ in range(_CASES_EACH))


def _top_k_by_partition(xp: Any, x: Any, k: int, axis: int) -> Any:
    indices = xp.take(xp.argpartition(x, -k, axis), xp.arange(-k, 0), axis)
    order = xp.flip(xp.argsort(xp.take_along_axis(x, indices, axis), axis), axis)
    return xp.take_along_axis(indices, order, axis)


def numpy_ways(operation: str, inputs: Inputs, xp: Any, place: Callable[[Array], Any]) -> Ways:
    """Also for whatever has NumPy's names."""
    x, axis, k = place(inputs["keys"]), inputs["axis"], inputs.get("k", 0)
    if operation == "top_k":
        return [lambda: _top_k_by_partition(xp, x, k, axis)]
    if operation == "argpartition":
        return [lambda: xp.argpartition(x, k, axis)]
    if operation == "unique" and axis == 0 and xp.__name__ == "cupy":
        return []  # It compares rows in a Python loop, with a wait for each pair.
    ways: Ways = [lambda: getattr(xp, operation)(x, axis=axis)]
    if xp is np and operation == "unique":  # This sorts, where the plain call may hash.
        ways.insert(0, lambda: np.unique(x, return_counts=True, axis=axis)[0])
    if xp is np and "sort" in operation:  # This is a radix sort or a timsort, and can be quicker.
        ways.append(lambda: getattr(np, operation)(x, axis, "stable"))
    return ways


def torch_ways(operation: str, inputs: Inputs, x: Any) -> Ways:
    axis, k = inputs["axis"], inputs.get("k", 0)
    ways: dict[str, Ways] = {
        "sort": [lambda: x.sort(axis).values],
        "argsort": [lambda: x.argsort(axis)],
        "top_k": [lambda: x.topk(k, axis).indices],
        "argpartition": [],
        "argmin": [lambda: x.argmin(axis)],
        "unique": [lambda: x.unique(dim=axis)],
    }
    return ways[operation]


def outcome(operation: str, inputs: Inputs, result: Array) -> Array:
    """What all right results have in common."""
    if operation not in ("argsort", "top_k", "argpartition"):
        return result
    picked: Array = np.take_along_axis(inputs["keys"], result, axis := inputs["axis"])
    if operation != "argpartition":
        return picked
    before, kth, after = np.split(picked, [inputs["k"], inputs["k"] + 1], axis)
    return np.concatenate([np.sort(before, axis), kth, after.min(axis, keepdims=True)], axis)
