"""Work and scratch memory, counted rather than timed, grow no faster than the input."""

import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl.stream import SyclStream

pytestmark = pytest.mark.unpoisoned


@pytest.fixture
def cost(monkeypatch):
    """A function that makes a call, and returns its scratch bytes and its units of work."""
    allocate, launch, totals = SyclStream.allocate, SyclStream.launch, [0, 0]

    def counted_allocate(stream, nbytes, result):
        totals[0] += 0 if result else nbytes
        return allocate(stream, nbytes, result)

    def counted_launch(stream, kernel, items, group_size, arguments):
        begin, end, _ = arguments[-3:]
        totals[1] += end - begin
        launch(stream, kernel, items, group_size, arguments)

    def measure(call):
        totals[:] = 0, 0
        call()
        return np.array(totals)

    monkeypatch.setattr(SyclStream, "allocate", counted_allocate)
    monkeypatch.setattr(SyclStream, "launch", counted_launch)
    monkeypatch.setattr(SyclStream, "copy", None)  # no operation hands plain input to dpnp
    return measure


@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
def test_scatter_is_linear_in_its_updates(row, cost, rng, reduce, equal):
    def scatter(count):
        ids, updates = dpnp.asarray(rng.integers(0, 1 if equal else 1000, count)), dpnp.ones(count)
        return cost(lambda: dpops.scatter((1000,), (ids,), updates, reduce=reduce))

    assert (scatter(2_000_000) <= 10.5 * scatter(200_000) + (1 << 16)).all()


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
def test_updates_in_place_cost_nothing_per_cell(row, cost, rng, reduce, dtype):
    def update(size):
        x, ids = dpnp.empty(size, dtype=dtype), rng.integers(0, size, 100)
        return cost(lambda: dpops.scatter(x, (ids,), np.ones(100, dtype), reduce=reduce, out=x))

    assert (update(1 << 28) <= update(1 << 14)).all()


@pytest.mark.parametrize("dtype", ["bool", "float64"])
def test_nonzero_takes_little_more_than_a_bit_per_element(row, cost, dtype):
    x = dpnp.ones(3_000_001, dtype=dtype)
    assert 0 < cost(lambda: dpops.nonzero(x))[0] < x.size / 7


def test_gather_and_concat_take_no_scratch(row, cost):
    x = dpnp.arange(100_000)
    assert cost(lambda: (dpops.gather_nd(x, (x,)), dpops.concat([x, x])))[0] == 0
