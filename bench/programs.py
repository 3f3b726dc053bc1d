"""The suite of whole programs: a power-law graph, a finite-element mesh, and bags of tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from bench.cases import Case, Inputs, Rng, skewed


def _normal(rng: Rng, *shape: int) -> Any:
    return rng.standard_normal(shape, "float32") / np.float32(shape[-1] ** 0.5)


def _graph(rng: Rng, nodes: int) -> Any:
    """Undirected, with about 12 neighbours a node. Each column sums to 1."""
    hubs, others = skewed(rng, nodes, 6 * nodes, "zipf"), np.arange(6 * nodes) % nodes
    ends = np.r_[hubs, others].astype("int32"), np.r_[others, hubs].astype("int32")
    graph = scipy.sparse.csr_array((np.ones(12 * nodes, "float32"), ends), (nodes, nodes))
    graph.data = (1 / np.bincount(graph.indices).astype("float32"))[graph.indices]
    return graph


def _elements(nodes: int) -> Any:
    """Stiffness plus mass on a cube of tetrahedra, with each element's entries still apart."""
    import skfem  # only this suite needs it
    from skfem.helpers import dot, grad

    mesh = skfem.MeshTet.init_tensor(*[np.linspace(0, 1, round(nodes ** (1 / 3)))] * 3)
    form = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v)) + u * v)
    return form.elemental(skfem.Basis(mesh, skfem.ElementTetP1()))


def _graph_convolution(nodes: int, rng: Rng) -> Inputs:
    weights = {"first": _normal(rng, 64, 64), "second": _normal(rng, 64, 16)}
    return {"graph": _graph(rng, nodes), "features": _normal(rng, nodes, 64), **weights}


def _graph_attention(nodes: int, rng: Rng) -> Inputs:
    weights = {"project": _normal(rng, 64, 64), "attend": _normal(rng, 2, 64, 4)}
    return {"graph": _graph(rng, nodes), "features": _normal(rng, nodes, 64), **weights}


def _assembly(nodes: int, rng: Rng) -> Inputs:
    elements = _elements(nodes // 5)
    rows, columns = elements.indices.astype("int64")
    return {"rows": rows, "columns": columns, "entries": elements.data, "size": elements.shape[0]}


def _conjugate_gradients(nodes: int, rng: Rng) -> Inputs:
    matrix = scipy.sparse.csr_array(_elements(nodes).tocsr())
    return {"matrix": matrix, "load": rng.random(matrix.shape[0]), "steps": 50}


def _breadth_first_search(nodes: int, rng: Rng) -> Inputs:
    return {"graph": _graph(rng, 4 * nodes), "start": 0}


def _pagerank(nodes: int, rng: Rng) -> Inputs:
    jump = np.full(4 * nodes, 0.15 / (4 * nodes), "float32")
    return {"links": _graph(rng, 4 * nodes) * np.float32(0.85), "jump": jump, "steps": 20}


def _embedding_bag(nodes: int, rng: Rng) -> Inputs:
    offsets = np.r_[0, rng.geometric(1 / 40, nodes // 4).cumsum()]
    bags = {"tokens": skewed(rng, 4 * nodes, offsets[-1], "zipf"), "offsets": offsets}
    return {"table": _normal(rng, 4 * nodes, 64), **bags, "weights": rng.random(offsets[-1], "f4")}


_MAKERS: list[tuple[Callable[[int, Rng], Inputs], str]] = [
    (_graph_convolution, "two layers, 64 wide"),
    (_graph_attention, "4 heads of 16"),
    (_assembly, "tetrahedra into CSR"),
    (_conjugate_gradients, "50 steps"),
    (_breadth_first_search, "distances from one node"),
    (_pagerank, "20 steps"),
    (_embedding_bag, "weighted, 64 wide"),
]
PROGRAMS = tuple(make.__name__[1:] for make, _ in _MAKERS)


def program_cases(nodes: int) -> list[Case]:
    """Every size is in proportion to `nodes`."""
    return [Case(make.__name__[1:], label, partial(make, nodes)) for make, label in _MAKERS]
