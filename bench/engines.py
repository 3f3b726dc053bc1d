"""What each engine of scatter earns: how much longer its calls take if it is not in the table."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean, median
from typing import Any
from unittest.mock import patch

import numpy as np

from bench.report import table
from bench.timing import seconds_of
from dpops._api import calls
from dpops._api.cache import PlanCache
from dpops._ops.scatter import engines
from dpops._tools import cases
from dpops._tools.cases import Array, Case

_REDUCTIONS = ("set", "set", "add", "add", "mean", "max")
_DTYPES = ("float32", "float32", "float16", "float64", "int32", "int32", "int64")
_WAYS = ("", "", "in place", "any order")
_CASES, _MOST_PER_ENGINE, _ROUNDS = 400, 12, 7


def _drawn_cases(most_elements: int) -> Iterator[Case]:
    """Common calls. Sizes are uniform in their logarithm, and half the rows are single numbers."""
    rng = np.random.default_rng(0)
    for _ in range(_CASES):
        width = 1 if rng.random() < 0.5 else int(2 ** rng.uniform(1, 8))
        rows, count = (int(2 ** rng.uniform(7, np.log2(most_elements / width))) for _ in range(2))
        reduce, dtype, way = (str(rng.choice(names)) for names in (_REDUCTIONS, _DTYPES, _WAYS))
        if (reduce, way) == ("set", "any order"):
            way = "one value"  # With no order, only equal updates give a result to check.
        yield cases.scatter(reduce, rows, count, width, dtype, way)


def _planned(call: Callable[[], Any], without: str = "") -> tuple[Any, PlanCache, str]:
    """The call's result, a cache that holds its plan, and the name of its engine."""
    others = [engine for engine in engines.ENGINES if engine.name != without]
    chosen, choose = [], engines.choose_engine

    def noting(job: Any) -> engines.Engine:
        chosen.append(choose(job))
        return chosen[-1]

    with (
        patch.object(engines, "ENGINES", others),
        patch.object(engines, "choose_engine", noting),
        patch.object(calls, "plans", PlanCache(1 << 20)) as plans,
    ):
        return call(), plans, chosen[0].name


def _slowdown(call: Callable[[], Any], caches: list[PlanCache]) -> float:
    """The two plans take turns, so that a drift in the machine's speed meets both."""
    times: list[list[float]] = [[], []]
    for turn in (0, 1) * _ROUNDS:
        with patch.object(calls, "plans", caches[turn]):
            times[turn].append(seconds_of(call))
    return median(times[1]) / median(times[0])


def earnings(
    place: Callable[[Array], Any],
    wait: Callable[[], Any],
    to_numpy: Callable[[Any], Array],
    most_elements: int,
) -> str:
    slowdowns: dict[str, list[float]] = {engine.name: [] for engine in engines.ENGINES[:-1]}
    for case in _drawn_cases(most_elements):
        arrays = [place(np.asarray(array)) for array in case.arrays]

        def call(case: Case = case, arrays: list[Any] = arrays) -> Any:
            result = case.ours(*arrays)
            wait()
            return result

        result, with_engine, name = _planned(call)
        if name not in slowdowns or len(slowdowns[name]) == _MOST_PER_ENGINE:
            continue
        other_result, without_engine, _ = _planned(call, without=name)
        expected = case.reference(*case.arrays)
        for found in (result, other_result):
            np.testing.assert_allclose(to_numpy(found), expected, case.tolerance, err_msg=str(case))
        slowdowns[name].append(_slowdown(call, [with_engine, without_engine]))
    rows = [
        [name, str(len(ratios)), *(f"{of(ratios):.2f}" for of in (geometric_mean, min, max))]
        for name, ratios in slowdowns.items()
        if ratios
    ]
    return table(["Times as long without", "Cases", "Geometric mean", "Least", "Most"], rows)


if __name__ == "__main__":
    from bench.libraries import with_dpnp

    print(earnings(with_dpnp.place, with_dpnp.QUEUE.wait, with_dpnp.to_numpy, 1 << 22))
