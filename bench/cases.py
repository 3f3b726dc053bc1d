"""The cases, as NumPy inputs that every library's process makes again from one seed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
Inputs = dict[str, Any]


class Case(NamedTuple):
    operation: str
    label: str
    make: Callable[[np.random.Generator], Inputs]

    @property
    def name(self) -> str:
        return f"{self.operation}: {self.label}"

    def inputs(self) -> Inputs:
        return self.make(np.random.default_rng(0))


def _data(rng: np.random.Generator, shape: Any, dtype: str = "float32") -> Array:
    """Small whole numbers, so that a sum is the same in any order and results compare exactly."""
    return rng.integers(0 if dtype.startswith("u") else -3, 4, shape, "int8").astype(dtype)


def _mask(shape: Any, dtype: str, density: float, rng: np.random.Generator) -> Inputs:
    return {"x": (rng.random(shape, "float32") < density).astype(dtype)}


def _gather(
    shape: Any, index_shape: Any, dtype: str, batch: int, rng: np.random.Generator
) -> Inputs:
    indices = rng.integers(0, shape[batch : batch + index_shape[-1]], index_shape)
    return {"x": _data(rng, shape, dtype), "indices": indices, "batch_dims": batch}


def _scatter(reduce: str, count: int, shape: Any, dtype: str, rng: np.random.Generator) -> Inputs:
    # Peers give no guarantee for duplicates under set, so that case has none.
    ids = rng.permutation(shape[0])[:count] if reduce == "set" else rng.integers(0, shape[0], count)
    x, updates = _data(rng, shape, dtype), _data(rng, (count, *shape[1:]), dtype)
    return {"x": x, "indices": ids[:, None], "updates": updates, "reduce": reduce}


def _concat(shapes: list[Any], axis: int, dtype: str, rng: np.random.Generator) -> Inputs:
    return {"arrays": [_data(rng, shape, dtype) for shape in shapes], "axis": axis}


def _compress(count: int, rng: np.random.Generator) -> Inputs:
    return {"condition": rng.random(count) < 0.5, "x": _data(rng, count)}


def _elements(shape: Any, scatters: bool, rng: np.random.Generator) -> Inputs:
    inputs = {"x": _data(rng, shape), "indices": rng.integers(0, shape[1], shape), "axis": 1}
    return inputs | ({"updates": _data(rng, shape), "reduce": "add"} if scatters else {})


def _quantized(shape: Any, rng: np.random.Generator) -> Inputs:
    arrays = [rng.integers(0, 256, shape, "uint8") for _ in range(4)]
    settings = {"scales": [0.5, 0.125, 1.0, 2.0], "zero_points": [128, 100, 0, 7]}
    return {"arrays": arrays, "axis": 1, "out_scale": 0.25, "out_zero_point": 10} | settings


def nonzero(label: str, shape: Any, dtype: str, density: float) -> Case:
    return Case("nonzero", label, partial(_mask, shape, dtype, density))


def gather(
    label: str, shape: Any, index_shape: Any, dtype: str = "float32", batch: int = 0
) -> Case:
    return Case("gather_nd", label, partial(_gather, shape, index_shape, dtype, batch))


def scatter(label: str, reduce: str, count: int, shape: Any, dtype: str = "float32") -> Case:
    return Case("scatter", label, partial(_scatter, reduce, count, shape, dtype))


def concat(label: str, shapes: list[Any], axis: int, dtype: str = "float32") -> Case:
    return Case("concat", label, partial(_concat, shapes, axis, dtype))


MAIN = [
    nonzero("2^24 bool, 1%", 2**24, "bool", 0.01),
    nonzero("2^24 bool, 50%", 2**24, "bool", 0.5),
    nonzero("2^24 float32 in 4-D, 10%", (16, 64, 128, 128), "float32", 0.1),
    gather("2^18 rows of 64", (2**18, 64), (2**18, 1)),
    gather("2^22 elements, k = 2", (2048, 2048), (2**22, 2)),
    gather("64 batches of 4096 rows of 32", (64, 4096, 32), (64, 4096, 1), batch=1),
    scatter("set 2^18 rows of 64 in 2^19", "set", 2**18, (2**19, 64)),
    scatter("add 2^22 into 1024", "add", 2**22, (1024,)),
    scatter("add 2^19 rows of 32 into 2^16", "add", 2**19, (2**16, 32)),
    scatter("max 2^19 rows of 32 into 2^16", "max", 2**19, (2**16, 32)),
    concat("2 inputs of 32 MB", [2**23] * 2, 0),
    concat("2^20 rows of 3+5+7+2", [(2**20, n) for n in (3, 5, 7, 2)], 1),
    concat("1000 inputs of 16 KB", [4096] * 1000, 0),
    Case("compress", "2^24 float32, 50%", partial(_compress, 2**24)),
    Case("gather_elements", "4096 × 1024", partial(_elements, (4096, 1024), False)),
    Case("scatter_elements", "add 4096 × 1024", partial(_elements, (4096, 1024), True)),
    Case("concat_quantized", "4 uint8 inputs of 8 MB", partial(_quantized, (8, 2**20))),
]

# Neighbouring sizes, odd widths and other dtypes, where a cliff would show.
SWEEP = [
    *(nonzero(f"{n:,} bool, 5%", n, "bool", 0.05) for n in (1_000_003, 5_000_011, 50_000_017)),
    *(nonzero(f"bool, {p:.1%}", 12_345_678, "bool", p) for p in (0.001, 0.2, 0.95)),
    *(
        nonzero(f"{dtype} in 3-D, 10%", (77, 301, 333), dtype, 0.1)
        for dtype in ("uint8", "int16", "float16", "int64", "float64")
    ),
    *(
        gather(f"rows of {n} {dtype}", (rows, n), (rows, 1), dtype)
        for dtype, widths in (("float32", (2, 3, 7, 17, 63, 65, 1001)), ("uint8", (3, 13, 100)))
        for n in widths
        for rows in [min(3_000_000, 12_000_000 // n)]
    ),
    *(
        gather(f"{dtype} elements, k = {len(shape)}", shape, (3_000_001, len(shape)), dtype)
        for dtype, shape in (
            ("uint8", (9_000_001,)),
            ("float64", (151, 153, 157)),
            ("int32", (45,) * 4),
        )
    ),
    *(
        scatter(f"set rows of {n}", "set", 6_000_000 // n, (10_000_000 // n, n))
        for n in (1, 3, 9, 63, 1001)
    ),
    *(scatter(f"add into {n:,}", "add", 4_000_037, (n,)) for n in (3, 30_011, 400_009, 9_000_011)),
    *(
        scatter(f"add rows of {n}", "add", 12_000_000 // n, (50_021, n))
        for n in (3, 7, 31, 33, 100)
    ),
    *(
        scatter(f"{reduce} rows of 32 {dtype}", reduce, 400_009, (50_021, 32), dtype)
        for reduce in ("add", "max")
        for dtype in ("float16", "float64", "int32", "int64")
    ),
    *(
        concat(f"2 inputs of {n:,} uint8", [n, n + 2], 0, "uint8")
        for n in (1_000_003, 5_000_011, 40_000_003)
    ),
    *(
        concat(
            f"rows of {'+'.join(map(str, widths))} {dtype}", [(rows, n) for n in widths], 1, dtype
        )
        for dtype, widths in (
            ("uint8", (1, 1, 1)),
            ("float16", (3, 1)),
            ("float32", (1, 1)),
            ("float32", (33, 31, 65)),
            ("float64", (100, 301)),
            ("float32", (777, 3)),
        )
        for rows in [12_000_000 // sum(widths)]
    ),
    concat("100 inputs of 100,003", [100_003] * 100, 0),
    concat("1000 inputs of differing lengths", list(range(3500, 4500)), 0),
]

SUITES = {"main": MAIN, "sweep": SWEEP}
