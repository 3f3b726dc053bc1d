"""The hash of a CPU's accumulators: no caller knows its seed, and no result depends on it."""

import subprocess
import sys

import dpnp
import numpy as np
import pytest

import dpops
from dpops._api import calls
from dpops._api.cache import PlanCache
from dpops._ops.scatter import accumulators


def test_each_process_has_its_own_seed():
    code = "from dpops._ops.scatter import accumulators; print(accumulators._HASH_SEED)"
    assert int(subprocess.check_output([sys.executable, "-c", code])) != accumulators._HASH_SEED


@pytest.mark.parametrize("profile", ["cpu"], indirect=True)
@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_a_sum_has_the_same_bits_under_any_seed(profile, rng, reduce, monkeypatch):
    ids = dpnp.asarray(rng.choice(rng.integers(0, 3_000_000, 50), 20_000))
    updates, results = dpnp.asarray(rng.standard_normal(20_000, "float32")), set()
    for seed in (0, 1, -(2**63)):
        monkeypatch.setattr(accumulators, "_HASH_SEED", seed)
        monkeypatch.setattr(calls, "plans", PlanCache(calls.plans.limit_bytes))
        result = dpops.scatter((3_000_000,), (ids,), updates, reduce=reduce).asnumpy()
        assert np.count_nonzero(result) == 50
        results.add(result.tobytes())
    assert len(results) == 1
