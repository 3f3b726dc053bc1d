"""The programs that torch's users write, each with its sparse matrix prepared."""

from functools import partial
from typing import Any

import scipy.sparse
import torch
from torch.nn import functional

from bench.cases import Inputs
from bench.libraries import Ways, graphs_torch, placed, programs_numpy


def _graph_convolution(graph: Any, features: Any, first: Any, second: Any) -> Any:
    return graph @ ((graph @ (features @ first)).relu_() @ second)


def _graph_attention(graph: Any, features: Any, project: Any, attend: Any, rows: Any) -> Any:
    offsets, columns = graph.crow_indices(), graph.col_indices()
    sending, receiving = features @ attend
    scores = sending.index_select(0, columns).add_(receiving.index_select(0, rows))
    shares = graphs_torch.softmax(functional.leaky_relu_(scores, 0.2), rows, len(features))
    messages = (features @ project).view(*sending.shape, -1)
    heads = [
        torch.sparse_csr_tensor(offsets, columns, own.contiguous(), graph.shape) @ messages[:, head]
        for head, own in enumerate(shares.T)
    ]
    return torch.stack(heads, 1)


def _csr(matrix: Any) -> Any:
    parts = (matrix.indptr.astype("int32"), matrix.indices.astype("int32"), matrix.data)
    return torch.sparse_csr_tensor(*map(torch.from_numpy, parts), matrix.shape)


def ways(program: str, inputs: Inputs) -> Ways:
    own = placed(inputs, torch.from_numpy)
    own |= {name: _csr(value) for name, value in own.items() if scipy.sparse.issparse(value)}
    if program == "graph_convolution":
        return [partial(_graph_convolution, **own)]
    if program == "graph_attention":
        rows = torch.from_numpy(inputs["graph"].tocoo().row).long()
        return [partial(_graph_attention, **own, rows=rows)]
    if program == "pagerank":
        return [partial(programs_numpy.pagerank, torch, **own)]
    if program == "embedding_bag":
        options: dict[str, Any] = {"mode": "sum", "per_sample_weights": own["weights"]}
        bags = own["tokens"], own["table"], own["offsets"][:-1]
        return [partial(functional.embedding_bag, *bags, **options)]
    return []
