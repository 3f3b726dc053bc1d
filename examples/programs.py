"""Whole programs on dpnp arrays. The examples and `python -m bench --suite programs` run these."""

from typing import NamedTuple

import dpnp

import dpops

Array = dpnp.ndarray


class Sparse(NamedTuple):
    """A matrix in CSR, or a graph: each row is a node, and lists those that send to it."""

    rows: dpops.Segments
    columns: Array
    values: Array

    def __matmul__(self, x: Array) -> Array:
        # Any mode but "raise" spares the wait for the check of the indices.
        return dpops.gather_reduce(x, self.columns, self.rows, weights=self.values, mode="clip")


def graph_convolution(graph: Sparse, features: Array, first: Array, second: Array) -> Array:
    hidden = graph @ (features @ first)
    return graph @ (dpops.at(hidden)[...].max(0, copy=False) @ second)


def graph_attention(graph: Sparse, features: Array, project: Array, attend: Array) -> Array:
    """`attend` turns a node's features into a score for each head: as sender, and as receiver."""
    sending, receiving = features @ attend[0], features @ attend[1]
    scores = dpops.gather_nd(sending, (graph.columns,))
    scores += dpops.gather_nd(receiving, graph.rows)
    shares = dpops.segment_softmax(dpnp.maximum(scores, 0.2 * scores), graph.rows)
    messages = (features @ project).reshape(*sending.shape, -1)
    return dpops.gather_reduce(messages, graph.columns, graph.rows, weights=shares)


def assembly(rows: Array, columns: Array, entries: Array, size: int) -> Sparse:
    """Add up the entries of finite elements that share a row and a column."""
    keys = rows * size
    keys += columns
    cells, ids = dpops.numpy.unique(keys, return_inverse=True)
    values = dpops.scatter(cells.shape, (ids,), entries, reduce="add")
    own_rows = cells // size
    return Sparse(dpops.Segments(own_rows, size), cells - own_rows * size, values)


def conjugate_gradients(matrix: Sparse, load: Array, steps: int) -> Array:
    solution, residual, direction = dpnp.zeros_like(load), load.copy(), load.copy()
    norm = dpnp.dot(residual, residual)
    for _ in range(steps):
        image = matrix @ direction
        length = norm / dpnp.dot(direction, image)
        solution += length * direction
        image *= length
        residual -= image
        previous, norm = norm, dpnp.dot(residual, residual)
        direction *= norm / previous
        direction += residual
    return solution


def breadth_first_search(graph: Sparse, start: int) -> Array:
    """Each node's distance along the rows, or -1."""
    distances = dpnp.full(graph.rows.size, -1, dtype="int32", sycl_queue=graph.columns.sycl_queue)
    frontier, distance = dpops.at(distances > 0)[start].set(True), 0
    unseen = ~frontier
    while (nodes := dpops.numpy.flatnonzero(frontier)).size:
        dpops.at(distances)[nodes].set(distance, copy=False)
        dpops.at(unseen)[nodes].set(False, copy=False)
        reached = dpops.compress(dpops.gather_nd(frontier, graph.rows), graph.columns)
        frontier, distance = dpops.scatter(unseen.shape, (reached,), True) & unseen, distance + 1
    return distances


def pagerank(links: Sparse, jump: Array, steps: int) -> Array:
    """The links' values are already damped, and `jump` is each node's share of the rest."""
    ranks = jump
    for _ in range(steps):
        ranks = links @ ranks
        ranks += jump
    return ranks


def embedding_bag(table: Array, tokens: Array, offsets: Array, weights: Array) -> Array:
    return dpops.gather_reduce(table, tokens, dpops.Segments.from_offsets(offsets), weights=weights)
