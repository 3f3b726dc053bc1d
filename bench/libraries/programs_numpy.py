"""The programs in SciPy, and in plain dpnp, whose only sum by groups is `bincount`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from bench.cases import Inputs
from bench.libraries import Ways, placed


class _Edges(NamedTuple):
    """In place of the sparse matrix that dpnp lacks."""

    xp: Any
    rows: Any
    columns: Any
    values: Any
    size: int

    def __matmul__(self, x: Any) -> Any:
        terms = self.xp.take(x, self.columns, axis=0).reshape(len(self.rows), -1)
        return _summed(self.xp, self.rows, terms * self.values[:, None], self.size).reshape(
            -1, *x.shape[1:]
        )


def _summed(xp: Any, ids: Any, rows: Any, size: int) -> Any:
    width = rows.shape[1]
    cells = ids if width == 1 else (ids[:, None] * width + xp.arange(width)).ravel()
    return xp.bincount(cells, rows.ravel(), size * width).astype(rows.dtype).reshape(size, width)


def _edges(xp: Any, place: Any, matrix: Any) -> _Edges:
    own = matrix.tocoo()
    return _Edges(xp, *map(place, (own.row.astype("int64"), own.col, own.data)), own.shape[0])


def graph_convolution(xp: Any, graph: Any, features: Any, first: Any, second: Any) -> Any:
    return graph @ (xp.maximum(graph @ (features @ first), 0) @ second)


def graph_attention(xp: Any, graph: Any, features: Any, project: Any, attend: Any) -> Any:
    sending, receiving = features @ attend[0], features @ attend[1]
    messages = (features @ project).reshape(*sending.shape, -1)
    if xp is np:
        counts, starts = np.diff(graph.indptr), graph.indptr[:-1]
        scores = sending.take(graph.indices, 0) + receiving.repeat(counts, 0)
        scores = np.maximum(scores, 0.2 * scores)
        terms = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(counts, 0))
        heads = [
            scipy.sparse.csr_array((own, graph.indices, graph.indptr)) @ messages[:, head]
            for head, own in enumerate(terms.T)
        ]
        return np.stack(heads, 1) / np.add.reduceat(terms, starts)[..., None]
    scores = sending[graph.columns] + receiving[graph.rows]
    scores = xp.maximum(scores, 0.2 * scores)
    terms = xp.exp(scores - scores.max())
    weighted = (messages[graph.columns] * terms[..., None]).reshape(len(terms), -1)
    totals = _summed(xp, graph.rows, weighted, graph.size).reshape(messages.shape)
    return totals / _summed(xp, graph.rows, terms, graph.size)[..., None]


def assembly(xp: Any, rows: Any, columns: Any, entries: Any, size: int) -> Any:
    if xp is np:
        matrix = scipy.sparse.csr_array((entries, (rows, columns)), (size, size))
        return matrix.indptr, matrix.indices, matrix.data
    cells, ids = xp.unique(rows * size + columns, return_inverse=True)
    offsets = xp.searchsorted(cells, xp.arange(size + 1) * size)
    return offsets, cells % size, xp.bincount(ids, entries)


def conjugate_gradients(xp: Any, matrix: Any, load: Any, steps: int) -> Any:
    solution, residual, direction = xp.zeros_like(load), load.copy(), load.copy()
    norm = xp.dot(residual, residual)
    for _ in range(steps):
        image = matrix @ direction
        length = norm / xp.dot(direction, image)
        solution += length * direction
        residual -= length * image
        previous, norm = norm, xp.dot(residual, residual)
        direction *= norm / previous
        direction += residual
    return solution


def breadth_first_search(xp: Any, graph: Any, start: int) -> Any:
    distances = xp.full(graph.shape[0] if xp is np else graph.size, -1, dtype="int32")
    frontier, distance = xp.arange(len(distances)) == start, 0
    while frontier.any():
        distances[frontier] = distance
        if xp is np:
            reached = graph[np.flatnonzero(frontier)].indices
        else:
            reached = graph.columns[frontier[graph.rows]]
        frontier, distance = xp.zeros_like(frontier), distance + 1
        frontier[reached] = True
        frontier &= distances < 0
    return distances


def _by_dijkstra(graph: Any, start: int) -> Any:
    distances = scipy.sparse.csgraph.dijkstra(graph, indices=start, unweighted=True)
    return np.where(np.isinf(distances), -1, distances)


def pagerank(xp: Any, links: Any, jump: Any, steps: int) -> Any:
    ranks = jump
    for _ in range(steps):
        ranks = links @ ranks
        ranks += jump
    return ranks


def embedding_bag(xp: Any, table: Any, tokens: Any, offsets: Any, weights: Any) -> Any:
    size = len(offsets) - 1
    if xp is np:
        return scipy.sparse.csr_array((weights, tokens, offsets), (size, len(table))) @ table
    return _Edges(xp, xp.repeat(xp.arange(size), xp.diff(offsets)), tokens, weights, size) @ table


def ways(program: str, inputs: Inputs, xp: Any, place: Any) -> Ways:
    own = placed(inputs, place)
    if xp is not np:
        own |= {name: _edges(xp, place, m) for name, m in own.items() if scipy.sparse.issparse(m)}
    others = [partial(_by_dijkstra, **own)] if (program, xp) == ("breadth_first_search", np) else []
    return [partial(globals()[program], xp, **own), *others]
