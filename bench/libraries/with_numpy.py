"""NumPy, which also gives the reference. dpnp and CuPy share the code through `xp`."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench import sorting, spellings
from bench.cases import Inputs
from bench.graphs import OPERATIONS
from bench.libraries import Ways, graphs_numpy, placed, programs_numpy
from bench.programs import PROGRAMS


def _updated(case: Any, update: Any) -> Any:
    result = case.out if hasattr(case, "out") else case.x.copy()
    update(result)
    return result


def _averaged(xp: Any, case: Any, index: Any) -> Any:
    totals = _updated(case, lambda x: xp.add.at(x, index, case.updates))
    counts = xp.bincount(index[0], minlength=len(totals)) + 1
    totals /= counts.astype("float32").reshape(-1, *[1] * (totals.ndim - 1))
    return totals


def _with_arg(xp: Any, case: Any, index: Any, result: Any) -> Any:
    count = len(case.updates)
    positions = xp.arange(count).reshape(-1, *[1] * (result.ndim - 1))
    wins = (case.updates == result[index]) & (case.updates != case.x[index])
    arg = xp.full(result.shape, count)
    xp.minimum.at(arg, index, xp.where(wins, positions, count))
    return result, arg


def _requantized(xp: Any, case: Any, via: str) -> Any:
    parts = []
    for codes, scale, zero in zip(case.arrays, case.scales, case.zero_points, strict=True):
        real = (codes.astype("float32") - zero) * scale / case.out_scale
        parts.append(
            xp.clip(xp.rint(real) + case.out_zero_point, 0, 255)
            .astype(via)
            .astype("uint8", copy=False)
        )
    return xp.concatenate(parts, axis=case.axis)


def _gather_ways(xp: Any, case: Any, index: Any) -> Ways:
    x, k = case.x, len(index)

    def by_raveled_indices() -> Any:
        flat = index[0]
        for coordinate, length in zip(index[1:], x.shape[1:], strict=False):
            flat = flat * length + coordinate
        return xp.take(x.reshape(-1, *x.shape[k:]) if k > 1 else x, flat, axis=0)

    return [lambda: x[index], by_raveled_indices]


def ways(operation: str, inputs: Inputs, xp: Any = np, place: Any = lambda x: x) -> Ways:
    if "keys" in inputs:
        return sorting.numpy_ways(operation, inputs, xp, place)
    if "numpys" in inputs:
        return spellings.ways(inputs, "numpys", place, xp=xp)
    if operation in PROGRAMS:
        return programs_numpy.ways(operation, inputs, xp, place)
    if operation in OPERATIONS:
        return graphs_numpy.ways(operation, inputs) if xp is np else []
    case = SimpleNamespace(**placed(inputs, place))
    case.batches = place(np.arange(len(inputs["x"]))[:, None]) if "indices" in inputs else None
    if operation == "nonzero":
        return [lambda: xp.nonzero(case.x)]
    if operation == "compress":
        return [lambda: xp.compress(case.condition, case.x, 0), lambda: case.x[case.condition]]
    if operation == "concat":
        return [lambda: xp.concatenate(case.arrays, axis=case.axis)]
    if operation == "concat_quantized":
        # On the CPU device, dpnp's own cast from float32 to uint8 stops at 127.
        return [lambda: _requantized(xp, case, "uint8"), lambda: _requantized(xp, case, "int32")]
    if operation == "gather_elements":
        return [lambda: xp.take_along_axis(case.x, case.indices, axis=case.axis)]

    if operation == "scatter_elements":
        index = (case.batches, case.indices) if case.axis else (case.indices[:, 0].copy(),)
    else:
        index = tuple(case.indices[..., n].copy() for n in range(case.indices.shape[-1]))
    if operation == "gather_nd":
        return _gather_ways(xp, case, (case.batches, *index) if case.batch_dims else index)
    if case.reduce == "set":
        return [lambda: _updated(case, lambda x: x.__setitem__(index, case.updates))]
    if not hasattr(xp.add, "at"):
        return []  # dpnp has no scatter with reduction
    if case.reduce == "mean":
        return [lambda: _averaged(xp, case, index)]
    at = {"add": xp.add, "min": xp.minimum, "max": xp.maximum}[case.reduce].at
    reduced = partial(_updated, case, lambda x: at(x, index, case.updates))
    return [lambda: _with_arg(xp, case, index, reduced())] if "return_arg" in inputs else [reduced]


def reference(operation: str, inputs: Inputs) -> Any:
    """NumPy's own sums of float16 would round at every step."""
    if inputs.get("reduce") in ("add", "mean") and inputs["x"].dtype == "float16":
        wide = {name: inputs[name].astype("float32") for name in ("x", "updates")}
        return reference(operation, inputs | wide).astype("float16")
    if operation == "segment_softmax":
        inputs = inputs | {"x": inputs["x"].astype("float64")}
    if "keys" in inputs:
        return sorting.outcome(operation, inputs, ways(operation, inputs)[0]())
    own = inputs | {"x": inputs["x"].copy()} if "out" in inputs else inputs
    return to_numpy(ways(operation, own)[0]())


def to_numpy(result: Any) -> Any:
    """Several arrays become one, to be compared at once."""
    if isinstance(result, tuple) and len({own.shape for own in result}) > 1:
        return np.concatenate(result, axis=None)
    return np.asarray(result)
