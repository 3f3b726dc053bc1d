"""Indices that do not fit 32 bits, which a GPU saturates or divides by its own routine."""

import numpy as np
import pytest

from tests.support import oracles
from tests.support.mirror import assert_same

LENGTHS = [1, 3, 65_535, 65_537, 1_000_003]


def wide_indices(rng, count, dtype):
    """Every bit length, and values whose low half alone would be in range."""
    bits = rng.integers(0, 2**64, count, "uint64") >> rng.integers(0, 64, count, "uint64")
    edges = [0, 2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**63, 2**64 - 2**32, 2**64 - 2**31, 2**64 - 1]
    bits[: len(edges)] = edges
    signed = bits.view("int64") * rng.choice([-1, 1], count)
    return np.r_[bits[: len(edges)].view("int64"), signed[len(edges) :]].view(dtype)


@pytest.mark.parametrize("count", [700, 5000])
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("mode", ["wrap", "clip", "drop"])
def test_they_follow_the_mode(ops, rng, mode, dtype, count):
    for length, wrap_negative in zip(LENGTHS, [True, False, True, False, True], strict=True):
        x, ids = np.arange(1, length + 1, dtype="int32"), (wide_indices(rng, count, dtype),)
        rules = {"mode": mode, "wrap_negative": wrap_negative}
        assert_same(ops.gather_nd(x, ids, **rules), oracles.gather_nd(x, ids, **rules))
        ones = np.ones(count, "int32")
        for reduce in ("add", "set"):
            expected = oracles.scatter(x, ids, ones, reduce=reduce, **rules)
            assert_same(ops.scatter(x, ids, ones, reduce=reduce, **rules), expected)


@pytest.mark.parametrize("bad", [2**32, 2**32 + 1, -(2**32), 2**31, -(2**63)])
def test_one_is_out_of_range_though_its_low_half_is_not(ops, bad):
    ids = np.zeros(1200, "int64")
    ids[777] = bad
    with pytest.raises(IndexError, match=rf"index {bad} .* indices\[0\]\[777\]"):
        ops.gather_nd(np.arange(5), (ids,))
