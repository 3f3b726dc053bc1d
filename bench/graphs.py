"""The suites of segments: the edges of a graph, with rows of several widths."""

from functools import partial
from itertools import product

import numpy as np

from bench.cases import Case, Inputs, Rng, data, skewed

OPERATIONS = ("gather_reduce", "segment_reduce", "segment_softmax", "gather_dot", "Segments")


def _edges(operation: str, edges: int, nodes: int, width: int, skew: str, rng: Rng) -> Inputs:
    """In the order of their targets and with int32 sources, as CSR has them, but for Segments."""
    ids, sources = (skewed(rng, nodes, edges, skew) for _ in range(2))
    graph, row = {"ids": ids, "size": nodes}, (width,) * (width > 1)
    if operation == "Segments":
        return graph
    order = np.lexsort((sources, ids))
    graph |= {"ids": ids[order], "offsets": np.searchsorted(ids[order], np.arange(nodes + 1))}
    if operation.startswith("segment"):
        return graph | {"x": data(rng, (edges, *row))}
    graph["indices"] = sources[order].astype("int32")
    if operation == "gather_dot":
        return graph | {name: data(rng, (nodes, width)) for name in ("a", "b")}
    return graph | {"x": data(rng, (nodes, *row)), "weights": data(rng, edges)}


def graph_cases(edges: int, nodes: int) -> list[Case]:
    cases = []
    for operation, width, skew in product(OPERATIONS, (1, 16, 100, 128), ("uniform", "zipf")):
        if width == 1 or operation != "Segments":
            label = f"{edges:,} edges, {nodes:,} nodes, width {width}, {skew}"
            cases.append(
                Case(operation, label, partial(_edges, operation, edges, nodes, width, skew))
            )
    return cases
