"""Offsets near and past 4 GB, and positions past 2^32, whose division Intel's compiler emulates."""

import numpy as np
import pytest

import dpops
from tools.xe.memory import Memory
from tools.xe.runtime import Array

pytestmark = pytest.mark.xe
TAIL = 2000


def huge_bytes(xe):
    """Arc A allows nothing larger than its offsets of 32 bits reach."""
    return min(5_000_000_011, xe.executor.target.device.largest_bytes)


@pytest.mark.parametrize("width", [1, 16, 301])
@pytest.mark.parametrize("count", [300, 9000])
def test_rows_at_both_ends_of_a_huge_array(xe, rng, width, count):
    x = Array(Memory(huge_bytes(xe)), (huge_bytes(xe) // width, width), np.uint8)
    ids = rng.permutation(np.r_[:count, len(x.host) - np.arange(1, count) * 7])
    values = rng.integers(1, 100, (len(ids), width), np.uint8)
    own_ids, own_values = Array.holding(ids), Array.holding(values)
    dpops.scatter(x, (own_ids,), own_values, out=x)
    np.testing.assert_array_equal(x.host[ids], values)
    dpops.scatter(x, (own_ids,), own_values, reduce="add", out=x)
    np.testing.assert_array_equal(dpops.numpy.take(x, own_ids, 0).host, 2 * values)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("inner", [(70_003,), (3,), (1721, 1723)])
def test_the_end_of_a_huge_result(xe, rng, monkeypatch, inner, width):
    monkeypatch.setattr(xe.executor.settings, "most_groups", 16)
    x, shape = rng.integers(1, 256, (1000, width), np.uint8), (huge_bytes(xe) // width, *inner)
    shape = (int(shape[0] // np.prod(inner)), *inner)
    # The indices repeat along the first axis, so they take little memory.
    ids = Array.holding(rng.integers(0, len(x), inner))
    ids = Array(ids.usm_data, shape, np.int64, 0, (0, *ids.host.strides))
    result = dpops.numpy.take(Array.holding(x), ids, 0).host.reshape(-1, width)
    expected = x[ids.host[np.unravel_index(np.arange(ids.size - TAIL, ids.size), shape)]]
    np.testing.assert_array_equal(result[-TAIL:], expected)
