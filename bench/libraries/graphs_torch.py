"""The graph cases in torch, each with its structure prepared."""

from typing import Any

import torch

from bench.libraries import Ways


def _sorted_with_counts(ids: Any, size: int) -> Any:
    torch.bincount(ids, minlength=size)
    return torch.argsort(ids.int(), stable=True)


def softmax(x: Any, ids: Any, size: int) -> Any:
    spread, shape = ids.view(-1, *[1] * (x.dim() - 1)).expand_as(x), (size, *x.shape[1:])
    peaks = x.new_full(shape, -torch.inf).scatter_reduce_(0, spread, x, "amax")
    terms = (x - peaks.index_select(0, ids)).exp_()
    return terms.div_(x.new_zeros(shape).index_add_(0, ids, terms).index_select(0, ids))


def _matrix(case: Any, values: Any) -> Any:
    return torch.sparse_csr_tensor(case.offsets.int(), case.indices, values, (case.size, case.size))


def ways(operation: str, case: Any) -> Ways:
    if operation == "Segments":
        return [lambda: _sorted_with_counts(case.ids, case.size)]
    if operation == "segment_softmax":
        return [lambda: softmax(case.x, case.ids, case.size)]
    if operation == "segment_reduce":
        return [lambda: torch.segment_reduce(case.x, "sum", offsets=case.offsets, unsafe=True)]
    if operation == "gather_dot":
        pattern = _matrix(case, case.a.new_zeros(len(case.ids)))
        return [
            lambda: (
                case.a.index_select(0, case.ids).mul_(case.b.index_select(0, case.indices)).sum(-1)
            ),
            lambda: torch.sparse.sampled_addmm(pattern, case.a, case.b.T, beta=0).values(),
        ]
    matrix, table, starts = (
        _matrix(case, case.weights),
        case.x.view(case.size, -1),
        case.offsets[:-1].int(),
    )
    options: dict[str, Any] = {"mode": "sum", "per_sample_weights": case.weights}
    return [
        lambda: matrix @ case.x,
        lambda: torch.nn.functional.embedding_bag(case.indices, table, starts, **options).view_as(
            case.x
        ),
    ]
