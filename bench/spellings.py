"""The suite of `dpops.numpy` and `dpops.at`: a line of NumPy, and the same line with dpops."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.cases import Case, Inputs, Rng, data, skewed
from bench.libraries import Ways, placed

_ARRAYS: dict[str, Callable[[Rng, int], Any]] = {
    "v": lambda rng, n: data(rng, n),
    "w": lambda rng, n: data(rng, n),
    "floats": lambda rng, n: rng.standard_normal(n, "float32"),
    "ids": lambda rng, n: rng.integers(0, n, n),
    "labels": lambda rng, n: skewed(rng, n // 100, n, "zipf"),
    "shuffle": lambda rng, n: rng.permutation(n),
    "counts": lambda rng, n: rng.integers(0, 5, n),
    "keep": lambda rng, n: rng.random(n) < 0.3,
    "m": lambda rng, n: data(rng, (n // 60, 60)),
    "mask": lambda rng, n: rng.random((n // 60, 60)) < 0.2,
    "rows": lambda rng, n: rng.integers(0, n // 60, n // 60),
    "kept_rows": lambda rng, n: rng.random(n // 60) < 0.5,
    "columns": lambda rng, n: rng.permutation(60)[:40],
    "order": lambda rng, n: rng.random((n // 60, 60)).argsort(1),
}
_FUNCTIONS = (
    "nonzero(mask)",
    "flatnonzero(keep)",
    "argwhere(mask)",
    "take(v, ids)",
    "take(m, rows, axis=0)",
    "take_along_axis(m, order, 1)",
    "bincount(labels)",
    "bincount(ids, w)",
    "repeat(v, counts)",
    "repeat(v, 3)",
    "repeat(m, 2, 0)",
    "unique(ids)",
    "unique(floats)",
    "unique(labels, return_counts=True)",
    "unique(ids, return_inverse=True)",
    "unique(labels, return_inverse=True)",
    "unique(floats, return_inverse=True)",
    "concatenate([v, w])",
    "stack([v, w], axis=1)",
)
_READS = ("v[ids]", "v[keep]", "m[rows]", "m[:, columns]", "m[kept_rows, 10:]", "m[::2, ::-1]")
# The index, dpops's method, NumPy's function (none for an assignment), and the values.
_UPDATES = (
    ("v[shuffle]", "set", "", "w"),
    ("m[mask]", "set", "", "0"),
    ("m[:, columns]", "set", "", "1"),
    ("m[:, 20:]", "set", "", "1"),
    ("v[ids]", "add", "add", "w"),
    ("v[labels]", "max", "maximum", "w"),
    ("m[rows]", "subtract", "subtract", "m"),
)


def _inputs(ours: str, numpys: str, size: int, rng: Rng) -> Inputs:
    names = re.findall(r"\w+", ours)
    arrays = {name: _ARRAYS[name](rng, size) for name in names if name in _ARRAYS}
    return arrays | {"ours": ours, "numpys": numpys}


def spelling_cases(*sizes: int) -> list[Case]:
    lines = [(call.partition("(")[0], call, f"xp.{call}", f"xp.{call}") for call in _FUNCTIONS]
    put = "changed(lambda x: xp.put_along_axis(x, order, m, 1), m)"
    lines.append(("put_along_axis", "put_along_axis(m, order, m, 1)", put, put))
    for read in _READS:
        name, index = read[0], read[1:]
        is_view = not set(compile(read, "", "eval").co_names) - {name}
        lines.append(("at", read, f"at({name}){index}.get()", read + ".copy()" * is_view))
    for place, method, ufunc, values in _UPDATES:
        name, index = place[0], place[1:]
        change = f"xp.{ufunc}.at(x, s_{index}, {values})"
        change = change if ufunc else f"x.__setitem__(s_{index}, {values})"
        ours = f"at({name}){index}.{method}({values})"
        lines.append(
            ("at", f"{place}.{method}({values})", ours, f"changed(lambda x: {change}, {name})")
        )
    return [
        Case(name, f"{label}, {size:,}", partial(_inputs, ours, numpys, size))
        for name, label, ours, numpys in lines
        for size in sizes
    ]


def _changed(change: Callable[[Any], Any], x: Any) -> Any:
    change(x := x.copy())
    return x


def ways(inputs: Inputs, line: str, place: Callable[[Any], Any], **names: Any) -> Ways:
    names |= placed(inputs, place) | {"changed": _changed, "s_": np.s_}
    return [partial(eval, compile(inputs[line], "", "eval"), names)]
