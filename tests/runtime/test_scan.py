"""The work-group scan, through `scan_counts`, the kernel that does nothing else."""

import dpnp
import numpy as np
import pytest

from dpops._api.calls import execute
from dpops._core.manifest import CONSTANTS
from dpops._primitives.copy import copy
from dpops._primitives.scan import scan, scan_rows
from tests.support.mirror import assert_same

GROUP, TILE = CONSTANTS["group_size"], CONSTANTS["scan_tile"]
EDGES = [8, 16, 32, GROUP, TILE, 3 * TILE]


def result_like(builder, view):
    result = builder.empty(view.shape, view.dtype, result=True)
    copy(builder, result, view)
    return result


def plan_rows(builder, row_size):
    sums = result_like(builder, builder.operands[0])
    totals = builder.empty((-(-sums.size // row_size),), sums.dtype, result=True)
    scan_rows(builder, sums, row_size, totals)
    return sums, totals


def plan_two_levels(builder):
    sums = result_like(builder, builder.operands[0])
    total = builder.empty((), sums.dtype, result=True)
    return sums, result_like(builder, scan(builder, sums, total).of_row), total


def run(planner, counts, *options):
    results = execute("scan", planner, [dpnp.asarray(counts)], None, None, options)
    return tuple(map(dpnp.asnumpy, results))


@pytest.mark.parametrize("size", [1, 2, *(edge + step for edge in EDGES for step in (-1, 0, 1))])
def test_one_row_of_any_length(profile, rng, size):
    counts = rng.integers(0, 1 << 40, size)
    assert_same(run(plan_rows, counts, size), (counts.cumsum() - counts, counts.sum(keepdims=True)))


def test_each_item_reaches_exactly_the_items_after_it(profile):
    ones = np.eye(TILE, dtype=np.int64)
    sums, totals = run(plan_rows, ones.ravel(), TILE)
    assert_same(sums.reshape(TILE, TILE), np.triu(np.ones_like(ones), 1))
    assert (totals == 1).all()


def test_rows_are_independent_and_the_last_may_be_short(profile, rng):
    counts = rng.integers(0, 100, 5 * 1500 + 7)
    rows = np.split(counts, range(1500, counts.size, 1500))
    expected = np.concatenate([row.cumsum() - row for row in rows]), np.array([*map(np.sum, rows)])
    assert_same(run(plan_rows, counts, 1500), expected)


@pytest.mark.parametrize("size", [TILE + 1, TILE * TILE - 1, TILE * TILE, TILE * TILE + 1])
def test_two_levels_add_up_to_one_scan(profile, rng, size):
    counts = rng.integers(0, 8193, size)
    in_row, of_row, total = run(plan_two_levels, counts)
    assert_same(in_row + of_row.repeat(TILE)[:size], counts.cumsum() - counts)
    assert total == counts.sum()
