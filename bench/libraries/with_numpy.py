"""NumPy, whose first way is also the reference. dpnp shares the code through `xp`."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.cases import Inputs
from bench.libraries import Ways


def _updated(x: Any, update: Any) -> Any:
    result = x.copy()
    update(result)
    return result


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


def ways(operation: str, inputs: Inputs, xp: Any = np, place: Any = lambda x: x) -> Ways:
    case = SimpleNamespace(**{name: place(value) for name, value in inputs.items()})
    case.batches = place(np.arange(len(inputs["x"]))[:, None]) if "indices" in inputs else None
    if operation == "nonzero":
        return [lambda: xp.nonzero(case.x)]
    if operation == "compress":
        return [lambda: xp.compress(case.condition, case.x), lambda: case.x[case.condition]]
    if operation == "concat":
        return [lambda: xp.concatenate(case.arrays, axis=case.axis)]
    if operation == "concat_quantized":
        # On the CPU device, dpnp's own cast from float32 to uint8 stops at 127.
        return [lambda: _requantized(xp, case, "uint8"), lambda: _requantized(xp, case, "int32")]
    if operation == "gather_elements":
        return [lambda: xp.take_along_axis(case.x, case.indices, axis=case.axis)]

    if operation == "scatter_elements":
        index = (case.batches, case.indices)
    else:
        index = tuple(case.indices[..., n].copy() for n in range(case.indices.shape[-1]))
    if operation == "gather_nd":
        if case.batch_dims:
            index = (case.batches, *index)
        take = [lambda: xp.take(case.x, index[0], axis=0)] if len(index) == 1 else []
        return [lambda: case.x[index], *take]
    if case.reduce == "set":
        return [lambda: _updated(case.x, lambda x: x.__setitem__(index, case.updates))]
    if xp is not np:
        return []  # dpnp has no scatter with reduction
    at = {"add": np.add.at, "max": np.maximum.at}[case.reduce]
    return [lambda: _updated(case.x, lambda x: at(x, index, case.updates))]


def to_numpy(result: Any) -> Any:
    return np.asarray(result)
