"""A case is a call's arguments, as NumPy arrays that every process makes from one seed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
Inputs = dict[str, Any]
Rng = np.random.Generator


class Case(NamedTuple):
    operation: str
    label: str
    make: Callable[[Rng], Inputs]
    plain: str = ""  # for an awkward form, the name of the case to compare it with
    kind: str = ""  # and what makes it awkward

    @property
    def name(self) -> str:
        return f"{self.operation}: {self.label}"

    def inputs(self) -> Inputs:
        return self.make(np.random.default_rng(0))


def data(rng: Rng, shape: Any, dtype: str = "float32") -> Array:
    """Small whole numbers, so that a sum is the same in any order and results compare exactly."""
    return rng.integers(0 if dtype.startswith("u") else -3, 4, shape, "int8").astype(dtype)


def skewed(rng: Rng, length: int, shape: Any, skew: str) -> Array:
    if skew == "zipf":  # the k-th commonest index has a share of about 1/k
        ranks = ((length + 1) ** rng.random(shape)).astype("int64") - 1
        return rng.permutation(length)[ranks]
    if skew == "equal":
        return np.full(shape, length // 2)
    if skew == "distinct":
        return rng.permutation(length)[:shape]
    drawn = rng.integers(0, length, shape)
    return np.sort(drawn) if skew == "sorted" else drawn


def _case(operation: str) -> Callable[[Callable[..., Inputs]], Callable[..., Case]]:
    """Turn a maker of inputs into a function of a label and the maker's other arguments."""

    def decorate(make: Callable[..., Inputs]) -> Callable[..., Case]:
        def case(label: str, *arguments: Any, **options: Any) -> Case:
            return Case(operation, label, lambda rng: make(rng, *arguments, **options))

        return case

    return decorate


@_case("nonzero")
def nonzero(rng: Rng, shape: Any, dtype: str, density: float) -> Inputs:
    return {"x": (rng.random(shape, "float32") < density).astype(dtype)}


@_case("compress")
def compress(rng: Rng, shape: Any, density: float, dtype: str = "float32") -> Inputs:
    return {"condition": rng.random(shape[0]) < density, "x": data(rng, shape, dtype), "axis": 0}


@_case("gather_nd")
def gather(
    rng: Rng, shape: Any, index_shape: Any, dtype: str = "float32", batch: int = 0, skew: str = ""
) -> Inputs:
    lengths = shape[batch : batch + index_shape[-1]]
    indices = np.stack([skewed(rng, n, index_shape[:-1], skew) for n in lengths], -1)
    return {"x": data(rng, shape, dtype), "indices": indices, "batch_dims": batch}


@_case("gather_elements")
def gather_elements(
    rng: Rng, shape: Any, picks: int, dtype: str = "float32", skew: str = ""
) -> Inputs:
    indices = skewed(rng, shape[1], (shape[0], picks), skew)
    return {"x": data(rng, shape, dtype), "indices": indices, "axis": 1}


@_case("scatter")
def scatter(
    rng: Rng,
    reduce: str,
    count: int,
    shape: Any,
    dtype: str = "float32",
    skew: str = "",
    in_place: bool = False,
    **options: Any,
) -> Inputs:
    ids = skewed(rng, shape[0], count, skew or ("distinct" if reduce == "set" else ""))
    x, updates = data(rng, shape, dtype), data(rng, (count, *shape[1:]), dtype)
    if reduce == "set":  # peers leave open which duplicate wins, so here duplicates agree
        updates = data(rng, shape, dtype)[ids]
    inputs = {"x": x, "indices": ids[:, None], "updates": updates, "reduce": reduce}
    return inputs | options | ({"out": x} if in_place else {})


@_case("scatter_elements")
def scatter_elements(
    rng: Rng, shape: Any, dtype: str = "float32", skew: str = "", expanded: int = 0
) -> Inputs:
    """Along rows or, with this many `expanded` indices, down columns as torch's users do."""
    indices = skewed(rng, shape[1], shape, skew)
    if expanded:
        ids = skewed(rng, shape[0], expanded, skew)
        indices = np.broadcast_to(ids[:, None], (expanded, shape[1]))
    x, updates = (data(rng, own, dtype) for own in (shape, indices.shape))
    return {
        "x": x,
        "indices": indices,
        "updates": updates,
        "reduce": "add",
        "axis": int(not expanded),
    }


@_case("concat")
def concat(rng: Rng, shapes: list[Any], axis: int, dtype: str = "float32") -> Inputs:
    return {"arrays": [data(rng, shape, dtype) for shape in shapes], "axis": axis}


@_case("concat_quantized")
def quantized(rng: Rng, shape: Any) -> Inputs:
    arrays = [rng.integers(0, 256, shape, "uint8") for _ in range(4)]
    settings = {"scales": [0.5, 0.125, 1.0, 2.0], "zero_points": [128, 100, 0, 7]}
    return {"arrays": arrays, "axis": 1, "out_scale": 0.25, "out_zero_point": 10} | settings
