"""The random suite: seeded cases over operation, dtype, layout, width, skew and size.

The main array of each has 4 to 64 MB. No case is ever left out for being slow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench import cases
from bench.cases import Array, Case, Inputs, Rng

CASES_PER_SEED = 40
_DTYPES = ["float32"] * 3 + ["uint8", "float16", "int32", "int64", "float64"]
_SKEWS = ["uniform"] * 3 + ["zipf", "zipf", "sorted", "equal"]


def _stepped(array: Array) -> Array:
    return np.repeat(array, 2, -1)[..., ::2]


def _shifted(array: Array) -> Array:
    return np.concatenate([array.ravel()[:1], array.ravel()])[1:].reshape(array.shape)


LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "Fortran": np.asfortranarray,
    "reversed": lambda array: array[::-1].copy()[::-1],
    "stepped": _stepped,
    "misaligned": _shifted,
}


def _pick(rng: Rng, choices: list[Any]) -> Any:
    return choices[rng.integers(len(choices))]


def _between(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def changed(case: Case, what: str, change: Callable[[Inputs], Inputs]) -> Case:
    def make(rng: Rng) -> Inputs:
        inputs = case.make(rng)
        return inputs | change(inputs)

    return Case(case.operation, f"{case.label}, {what}", make)


def relaid(case: Case, layout: str) -> Case:
    def change(inputs: Inputs) -> Inputs:
        if "arrays" in inputs:
            return {"arrays": [*map(LAYOUTS[layout], inputs["arrays"])]}
        return {name: LAYOUTS[layout](inputs[name]) for name in ("x", "updates") if name in inputs}

    return changed(case, layout, change)


def with_broadcast_updates(case: Case) -> Case:
    return changed(case, "broadcast", lambda own: {"updates": own["updates"][:, :1].copy()})


def with_cast_input(case: Case) -> Case:
    return changed(
        case, "cast", lambda own: {"arrays": [own["arrays"][0].astype("int16"), *own["arrays"][1:]]}
    )


def _scatter(rng: Rng, rows: int, row: tuple[int, ...], dtype: str, skew: str) -> Case:
    reduce = _pick(rng, ["set", "set", "add", "add", "min", "max", "mean"])
    reduce = "add" if reduce == "mean" and not dtype.startswith("float") else reduce
    cells = max(2, int(rows * _between(rng, 0.002, 2)))
    case = cases.scatter(
        f"{reduce} {rows:,} into {(cells, *row)} {dtype}, {skew}",
        reduce,
        rows,
        (cells, *row),
        dtype,
        skew,
    )
    if row and reduce != "set" and rng.random() < 0.15:
        return with_broadcast_updates(case)
    return case


def _concat(rng: Rng, rows: int, row: tuple[int, ...], dtype: str) -> Case:
    axis, pieces = int(rng.integers(1 + len(row))), _pick(rng, [2, 2, 3, 5, 40])
    lengths = 1 + (rng.dirichlet(np.ones(pieces)) * (rows, *row)[axis]).astype(int)
    shapes = [(rows, n) if axis else (n, *row) for n in lengths.tolist()]
    case = cases.concat(
        f"{pieces} parts of {(rows, *row)} {dtype}, axis {axis}", shapes, axis, dtype
    )
    if dtype == "float32" and rng.random() < 0.3:
        return with_cast_input(case)
    return case


def _draw(rng: Rng) -> Case:
    dtype, skew = _pick(rng, _DTYPES), _pick(rng, _SKEWS)
    size = int(_between(rng, 4e6, 64e6)) // np.dtype(dtype).itemsize
    row = () if rng.random() < 0.3 else (int(_between(rng, 2, 1500)),)
    rows, density = size // (row[0] if row else 1), _between(rng, 0.005, 0.9)
    shape, operation = (
        (rows, *row),
        _pick(rng, ["nonzero", "compress", "elements"] + ["gather", "scatter", "concat"] * 2),
    )
    if operation == "nonzero":
        dtype = _pick(rng, ["bool", dtype])
        return cases.nonzero(f"{shape} {dtype}, {density:.1%}", shape, dtype, density)
    if operation == "compress":
        return cases.compress(f"{shape} {dtype}, {density:.1%}", shape, density, dtype)
    if operation == "concat":
        return _concat(rng, rows, row, dtype)
    rows = min(rows, 8_000_000)  # or the indices would outweigh the data
    if operation == "scatter":
        return _scatter(rng, rows, row, dtype, skew)
    if operation == "gather":
        shape = (max(2, int(rows * _between(rng, 0.05, 2))), *row)
        return cases.gather(
            f"{rows:,} of {shape} {dtype}, {skew}", shape, (rows, 1), dtype, skew=skew
        )
    width = int(_between(rng, 8, 4000))
    shape = (min(size, 8_000_000) // width, width)
    if rng.random() < 0.5:
        return cases.gather_elements(f"{shape} {dtype}, {skew}", shape, width, dtype, skew)
    expanded = shape[0] * (rng.random() < 0.5)
    label = f"add {shape} {dtype}, {skew}{', expanded' * bool(expanded)}"
    return cases.scatter_elements(label, shape, dtype, skew, expanded)


def drawn_cases(seeds: list[int]) -> list[Case]:
    drawn = []
    for rng in map(np.random.default_rng, seeds):
        for _ in range(CASES_PER_SEED):
            case = _draw(rng)
            drawn.append(relaid(case, _pick(rng, list(LAYOUTS))) if rng.random() < 0.4 else case)
    return drawn
