"""Force each engine of scatter that accepts a call, whether or not it would pay."""

from unittest.mock import patch

from dpops._api import calls
from dpops._api.cache import PlanCache
from dpops._ops.scatter import engines
from tests.support import oracles
from tests.support.mirror import assert_same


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
    """Into a new result and in place. If `indices` is a Segments, `ids` is what it was made of."""
    expected = oracles.scatter(x, indices if ids is None else (ids,), updates, **options)

    def call():
        assert_same(ops.scatter(x, indices, updates, **options), expected)
        out = x.copy()
        assert_same(ops.scatter(out, indices, updates, out=out, **options), expected)

    return on_each_engine(call)
