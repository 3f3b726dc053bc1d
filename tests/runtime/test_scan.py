"""The work-group scan on its own, through the kernel that is nothing else."""

import numpy as np
import pytest

from dpops._ops.manifest import CONSTANTS
from dpops._ops.scan import scan, scan_rows
from dpops._sycl.compat import tensor
from dpops._sycl.stream import SyclStream, as_tensor
from tests.support.mirror import assert_same

GROUP, TILE = CONSTANTS["group_size"], CONSTANTS["scan_tile"]
EDGES = [8, 16, 32, GROUP, TILE, 3 * TILE]


def host(view):
    return tensor.asnumpy(as_tensor(view))


def scanned(queue, counts, row_size):
    with SyclStream(queue, "device") as stream:
        sums, totals = (
            stream.upload(counts),
            stream.empty((-(-counts.size // row_size),), counts.dtype),
        )
        scan_rows(stream, sums, row_size, totals)
    return host(sums), host(totals)


@pytest.mark.parametrize("size", [1, 2, *(edge + step for edge in EDGES for step in (-1, 0, 1))])
def test_one_row_of_any_length(queue, row, rng, size):
    counts = rng.integers(0, 1 << 40, size)
    assert_same(scanned(queue, counts, size), (counts.cumsum() - counts, counts.sum(keepdims=True)))


def test_each_item_reaches_exactly_the_items_after_it(queue, row):
    ones = np.eye(TILE, dtype=np.int64)
    sums, totals = scanned(queue, ones.ravel(), TILE)
    assert_same(sums.reshape(TILE, TILE), np.triu(np.ones_like(ones), 1))
    assert (totals == 1).all()


def test_rows_are_independent_and_the_last_may_be_short(queue, row, rng):
    counts = rng.integers(0, 100, 5 * 1500 + 7)
    rows = np.split(counts, range(1500, counts.size, 1500))
    expected = np.concatenate([own.cumsum() - own for own in rows]), np.array([*map(np.sum, rows)])
    assert_same(scanned(queue, counts, 1500), expected)


@pytest.mark.parametrize("size", [TILE + 1, TILE * TILE - 1, TILE * TILE, TILE * TILE + 1])
def test_two_levels_add_up_to_one_scan(queue, row, rng, size):
    counts = rng.integers(0, 8193, size)
    with SyclStream(queue, "device") as stream:
        total = stream.empty((), counts.dtype)
        in_row, of_row = scan(stream, stream.upload(counts), total)
    assert_same(host(in_row) + host(of_row).repeat(TILE)[:size], counts.cumsum() - counts)
    assert host(total) == counts.sum()
