import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from bench.cases import Inputs
from bench.libraries import Ways

warnings.simplefilter("ignore", UserWarning)  # index_reduce is in beta


def _place(value: Any) -> Any:
    if isinstance(value, list):
        return [_place(item) for item in value]
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def _scatter_ways(case: Any, ids: Any) -> Ways:
    x, updates = case.x, case.updates
    spread = ids.view(-1, *[1] * (x.dim() - 1)).expand_as(updates)
    return {
        "set": [lambda: x.index_copy(0, ids, updates), lambda: x.index_put((ids,), updates)],
        "add": [lambda: x.index_add(0, ids, updates), lambda: x.scatter_add(0, spread, updates)],
        "max": [
            lambda: x.index_reduce(0, ids, updates, "amax"),
            lambda: x.scatter_reduce(0, spread, updates, "amax"),
        ],
    }[case.reduce]


def _quantized_ways(case: Any) -> Ways:
    settings = zip(case.arrays, case.scales, case.zero_points, strict=True)
    tensors = [torch._make_per_tensor_quantized_tensor(*each) for each in settings]
    target = {"scale": case.out_scale, "zero_point": case.out_zero_point}
    return [lambda: torch.ops.quantized.cat(tensors, case.axis, **target)]


def ways(operation: str, inputs: Inputs) -> Ways:
    case = SimpleNamespace(**{name: _place(value) for name, value in inputs.items()})
    if operation == "nonzero":
        return [lambda: torch.nonzero(case.x).T]
    if operation == "compress":
        return [lambda: torch.masked_select(case.x, case.condition)]
    if operation == "concat":
        return [lambda: torch.cat(case.arrays, case.axis)]
    if operation == "concat_quantized":
        return _quantized_ways(case)
    if operation == "gather_elements":
        return [lambda: torch.gather(case.x, case.axis, case.indices)]
    if operation == "scatter_elements":
        return [lambda: case.x.scatter_add(case.axis, case.indices, case.updates)]

    index = tuple(column.contiguous() for column in case.indices.unbind(-1))
    if operation == "scatter":
        return _scatter_ways(case, index[0])
    if case.batch_dims:
        batches, spread = (
            torch.arange(len(case.x))[:, None],
            case.indices.expand(-1, -1, case.x.shape[2]),
        )
        return [lambda: case.x[batches, index[0]], lambda: torch.gather(case.x, 1, spread)]
    select = [lambda: case.x.index_select(0, index[0])] if len(index) == 1 else []
    return [lambda: case.x[index], *select]


def to_numpy(result: Any) -> Any:
    return (result.int_repr() if result.is_quantized else result).numpy()
