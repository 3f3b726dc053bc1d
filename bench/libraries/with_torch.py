import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from bench import sorting
from bench.cases import Array, Inputs
from bench.graphs import OPERATIONS
from bench.libraries import Ways, graphs_torch, memory_of, placed, programs_torch
from bench.programs import PROGRAMS

warnings.simplefilter("ignore", UserWarning)  # index_reduce is in beta


def _place(array: Array, device: str) -> Any:
    memory, offset, strides = memory_of(array)
    return torch.from_numpy(memory).to(device).as_strided(array.shape, strides, offset)


def _scatter_ways(case: Any, ids: Any) -> Ways:
    x, updates = case.x, case.updates.expand(len(ids), *case.x.shape[1:])
    spread = ids.view(-1, *[1] * (x.dim() - 1)).expand_as(updates)
    if hasattr(case, "out"):
        return [lambda: x.index_copy_(0, ids, updates), lambda: x.index_put_((ids,), updates)]
    if case.reduce == "set":
        return [lambda: x.index_copy(0, ids, updates), lambda: x.index_put((ids,), updates)]
    if case.reduce == "add":
        return [lambda: x.index_add(0, ids, updates), lambda: x.scatter_add(0, spread, updates)]
    name = {"min": "amin", "max": "amax", "mean": "mean"}[case.reduce]
    return [
        lambda: x.index_reduce(0, ids, updates, name),
        lambda: x.scatter_reduce(0, spread, updates, name),
    ]


def _quantized_ways(case: Any) -> Ways:
    settings = zip(case.arrays, case.scales, case.zero_points, strict=True)
    tensors = [torch._make_per_tensor_quantized_tensor(*each) for each in settings]
    target = {"scale": case.out_scale, "zero_point": case.out_zero_point}
    return [lambda: torch.ops.quantized.cat(tensors, case.axis, **target)]


def ways(operation: str, inputs: Inputs, device: str = "cpu") -> Ways:
    if operation in PROGRAMS:
        return programs_torch.ways(operation, inputs)
    arrays = [*inputs.values(), *inputs.get("arrays", ())]
    if any(min(own.strides) < 0 for own in arrays if isinstance(own, np.ndarray)):
        return []  # torch has no reversed views
    if "return_arg" in inputs:
        return []
    case = SimpleNamespace(**placed(inputs, lambda array: _place(array, device)))
    if "keys" in inputs:
        return sorting.torch_ways(operation, inputs, case.keys)
    if operation in OPERATIONS:
        return graphs_torch.ways(operation, case)
    if operation == "nonzero":
        return [lambda: torch.nonzero(case.x).T]
    if operation == "compress":
        select = [lambda: torch.masked_select(case.x, case.condition)] if case.x.dim() == 1 else []
        return [
            lambda: case.x[case.condition],
            lambda: case.x.index_select(0, case.condition.nonzero()[:, 0]),
            *select,
        ]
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
            torch.arange(len(case.x), device=device)[:, None],
            case.indices.expand(-1, -1, case.x.shape[2]),
        )
        return [lambda: case.x[batches, index[0]], lambda: torch.gather(case.x, 1, spread)]
    select = [lambda: case.x.index_select(0, index[0])] if len(index) == 1 else []
    return [lambda: case.x[index], *select]


def to_numpy(result: Any) -> Any:
    return (result.int_repr() if result.is_quantized else result).cpu().numpy()
