"""Every engine of scatter is right on every job that it accepts, whether or not it would pay."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dpops._api import calls
from dpops._api.cache import PlanCache
from dpops._ops.scatter import engines
from tests.exact.indices import element_indices, nd_indices
from tests.exact.test_scatter import DEFINED, check, reductions
from tests.support import oracles
from tests.support.data import ORDERING, generators, seeded, shapes, values
from tests.support.mirror import Made, assert_same

NAMES = [engine.name for engine in engines.ENGINES]
ON_CPU = {"store_in_order", "per_core", "in_result", "hot_cells", "per_window"}
ON_EITHER = {"gather_winners", "single_launch", "sort"}


def on_each_engine(call):
    """Make the call once with each engine that accepts it, and return their names."""
    wanted, tried = ["sort"], set()

    def choose(job):
        accepting = {engine.name: engine for engine in engines.ENGINES if engine.accepts(job)}
        wanted.extend(accepting.keys() - tried - set(wanted))
        return accepting.get(forced, accepting["sort"])

    while wanted:
        tried.add(forced := wanted.pop())
        with (
            patch.object(engines, "choose_engine", choose),
            patch.object(calls, "plans", PlanCache(calls.plans.limit_bytes)),
        ):
            try:
                call()
            except BaseException:
                print(f"The engine was {forced}.")
                raise
    return tried


def check_engines(ops, x, indices, updates, ids=None, **options):
    expected = oracles.scatter(x, indices if ids is None else (ids,), updates, **options)

    def call():
        assert_same(ops.scatter(x, indices, updates, **options), expected)
        out = x.copy()
        assert_same(ops.scatter(out, indices, updates, out=out, **options), expected)

    return on_each_engine(call)


@pytest.mark.parametrize(("reduce", "dtype"), DEFINED)
def test_every_engine_on_every_reduction_and_dtype(ops, rng, reduce, dtype):
    """The first cell gets most of the updates, some cells get none, and some are dropped."""
    for count, width, include_self in ((700, 1, True), (150, 12, False)):
        ids = np.minimum(rng.geometric(0.4, count), 40) - 2
        x, updates = (values(rng, (rows, width), dtype, reduce) for rows in (30, count))
        options = {"reduce": reduce, "include_self": include_self, "mode": "drop"}
        options["return_arg"] = reduce in ORDERING and not include_self
        check_engines(ops, x, (ids,), updates, wrap_negative=False, **options)


def test_no_engine_goes_untested(ops, rng):
    ids, tried = rng.integers(0, 9, 600), set()
    for reduce, dtype in (("add", "float32"), ("add", "int32"), ("max", "int64"), ("set", "int8")):
        x, updates = (values(rng, (rows, 5), dtype, reduce) for rows in (11, 600))
        for given_updates in (updates, updates[0, 0, ...]):
            tried |= check_engines(ops, x, (ids,), given_updates, reduce=reduce)
            tried |= check_engines(
                ops, x, Made("Segments", ids, 11), given_updates, ids, reduce=reduce
            )
    assert tried in (ON_CPU | ON_EITHER, set(NAMES) - ON_CPU)


@seeded
@given(generators, shapes(min_rank=1), reductions, st.booleans(), st.data())
def test_every_engine_on_anything(ops, rng, shape, reduction, by_elements, data):
    name, draw = ("scatter_elements", element_indices) if by_elements else ("scatter", nd_indices)
    indices, rules = data.draw(draw(rng, shape))
    seed = rng.integers(1 << 32)
    on_each_engine(
        lambda: check(ops, name, np.random.default_rng(seed), shape, reduction, indices, rules)
    )
