"""Time single lines of dpnp with the patch and without, in turns, with results checked first."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import dpnp
import numpy as np

import dpops
from bench.report import table
from bench.timing import measure

_OURS = (
    *("v[ids]", "v[keep]", "m[rows]", "m[:, columns]", "m[rows, picks]"),
    *("w[ids] = 1", "w[keep] = 0", "w[order] = v", "n[:, columns] = 2"),
    *(
        "xp.nonzero(keep)[0]",
        "xp.argwhere(mask)",
        "xp.take(v, ids)",
        "xp.take_along_axis(m, ranks, 1)",
    ),
    *("xp.put(w, order, v)", "xp.put_along_axis(n, ranks, m, 1)", "xp.extract(keep, v)"),
    *(
        "xp.compress(keep, v)",
        "xp.place(w, keep, v)",
        "xp.concatenate([v, v])",
        "xp.stack([v, v], axis=1)",
    ),
    *(
        "xp.repeat(v, 3)",
        "xp.repeat(v, counts)",
        "xp.tile(m, (2, 2))",
        "xp.bincount(ids)",
        "xp.unique(ids)",
    ),
    *("xp.sort(v)", "xp.argsort(m)", "xp.sort(m, 0)", "xp.partition(m, 3)[:, 3]", "v.argmin()"),
    *("m.argmax(1)", "xp.median(v)", "xp.delete(v, ids)"),
)
# These are ours only from some size.
_LARGE = (
    *(
        "v.copy()",
        "m.T.copy()",
        "v.astype('f8')",
        "ids.astype('i4')",
        "xp.roll(m, 3, 1)",
        "w[1:] = v[1:]",
    ),
    *("n[:, 2:] = 1", "n[:, ::2] = m[:, 1::2]", "xp.pad(m, 2)", "xp.isin(ids, order)"),
)
_NOT_OURS = (
    "v[1:]",
    "m[3]",
    "m[:, 2]",
    "m[None, ..., ::2]",
    "w[2] = 1",
    "w[:3] = v[:3]",
    "v.astype('f4', copy=False)",
)
_SIZES = (100, 10_000, 300_000, 5_000_000)


def _arrays(size: int) -> dict[str, Any]:
    rng, shape = np.random.default_rng(size), (size // 10, 10)
    host = {
        **{name: rng.standard_normal(size, "float32") for name in "vw"},
        **{name: rng.standard_normal(shape, "float32") for name in "mn"},
        "ids": rng.integers(0, size, size),
        "order": rng.permutation(size),
        "counts": rng.integers(0, 4, size),
        "keep": rng.random(size) < 0.3,
        "mask": rng.random(shape) < 0.3,
        "rows": rng.integers(0, shape[0], shape[0]),
        "picks": rng.integers(0, 10, shape[0]),
        "columns": rng.permutation(10)[:6],
        "ranks": rng.random(shape).argsort(1),
    }
    return {name: dpnp.asarray(array) for name, array in host.items()} | {"xp": dpnp}


def _gain(line: str, names: dict[str, Any]) -> float:
    is_statement = " = " in line or bool(re.match(r"xp\.(put|place)", line))
    code, queue = compile(line, "", "exec" if is_statement else "eval"), names["v"].sycl_queue

    def run(given: dict[str, Any] = names) -> Any:
        result = eval(code, given)
        queue.wait()
        return result

    def outcome() -> list[Any]:
        copies = names | {name: names[name].copy() for name in "wn"}
        return [
            each.asnumpy() for each in (run(copies), copies["w"], copies["n"]) if each is not None
        ]

    def patched(call: Callable[[], Any]) -> Any:
        with dpops.patch_dpnp():
            return call()

    for pair in zip(outcome(), patched(outcome), strict=True):
        np.testing.assert_array_equal(*pair, line)
    # Many short turns keep a change in the machine's speed from favouring one side.
    timed, turns = partial(measure, run, 0.005), 3 if names["v"].size > 1e6 else 15
    return median(timed().seconds / patched(timed).seconds for _ in range(turns))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.patched", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="just the matching lines")
    parser.add_argument("--sizes", type=int, nargs="+", default=_SIZES, help="in elements")
    options = parser.parse_args()
    arrays = [*map(_arrays, options.sizes)]
    for title, lines in (("Ours", _OURS), ("Ours if large", _LARGE), ("Not ours", _NOT_OURS)):
        gains = {
            line: [_gain(line, names) for names in arrays]
            for line in lines
            if re.search(options.only, line)
        }
        rows = [[f"`{line}`", *[f"{gain:.2f}" for gain in each]] for line, each in gains.items()]
        columns = zip(*gains.values(), strict=True)
        rows.append(
            [
                "Geometric mean (worst)",
                *[f"{geometric_mean(c):.2f} ({min(c):.2f})" for c in columns],
            ]
        )
        print(
            table([f"{title}: times faster", *[f"{size:,}" for size in options.sizes]], rows),
            end="\n\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
