"""Arrays large enough to take the paths of each memory order, width and skew."""

from itertools import permutations

import numpy as np
import pytest

from tests.support.data import guarded, values
from tests.support.mirror import assert_same


def in_order(array, order):
    """The same values, with the axes lying in memory in this order."""
    return guarded(array.transpose(order), 16).transpose(np.argsort(order))


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("axis", range(3))
def test_every_memory_order(ops, rng, order, axis):
    x = in_order(values(rng, (61, 47, 53), "int32"), order)
    for count in (23, 90):
        ids = rng.integers(0, x.shape[axis], count)
        index, expected = (*[slice(None)] * axis, ids), x.take(ids, axis)
        assert_same(ops.gather_nd(x, (ids,), axis=axis), expected)
        out = in_order(np.zeros_like(expected), order)
        assert_same(ops.gather_nd(x, (ids,), axis=axis, out=out), expected)

        updates = values(rng, expected.shape, "int32")
        assigned, summed = x.copy(), x.copy()
        assigned[index] = updates
        np.add.at(summed, index, updates)
        for reduce, wanted in (("set", assigned), ("add", summed)):
            own, options = in_order(x, order), {"axis": axis, "reduce": reduce}
            assert_same(ops.scatter(x, (ids,), in_order(updates, order), **options), wanted)
            assert_same(ops.scatter(own, (ids,), updates, out=own, **options), wanted)

    ids = rng.integers(0, x.shape[axis], x.shape)
    for own in (ids, in_order(ids, order)):
        assert_same(ops.gather_elements(x, own, axis=axis), np.take_along_axis(x, ids, axis))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_transposed_reversed_and_stepped_copies(ops, rng, dtype):
    for shape in ((16, 16), (17, 35), (3, 700), (700, 3), (301, 259)):
        x = guarded(values(rng, shape, dtype))
        for view in (x.T, x[:, ::-1], x[:, ::2], x[:, 1::2], x[::-1, ::3].T, x.ravel()[::-1]):
            assert_same(ops.concat([view, view]), np.concatenate([view, view]))


@pytest.mark.parametrize("reduce", ["set", "add", "max"])
@pytest.mark.parametrize("dtype", ["int8", "float32", "int64", "complex64"])
@pytest.mark.parametrize("kept", [(0,), (1,), (2,), (3,), (0, 1), (0, 2), (1, 3), (0, 1, 2), ()])
def test_broadcast_updates(ops, rng, reduce, dtype, kept):
    reduce = "add" if dtype == "complex64" and reduce == "max" else reduce
    x, ids = values(rng, (900, 3, 20), dtype, "add"), rng.integers(0, 900, (70, 40))
    shape = [n if axis in kept else 1 for axis, n in enumerate((70, 40, 3, 20))]
    updates, expected = values(rng, shape, dtype, "add"), x.copy()
    full = np.broadcast_to(updates, (70, 40, 3, 20)).reshape(-1, 3, 20)
    if reduce == "set":
        expected[ids.ravel()] = full
    else:
        {"add": np.add, "max": np.maximum}[reduce].at(expected, ids.ravel(), full)
    assert_same(ops.scatter(x, (ids,), updates, reduce=reduce), expected)


def test_an_expanded_index(ops, rng):
    x, updates = values(rng, (300, 16), "int32"), values(rng, (5000, 16), "int32")
    ids = rng.integers(0, 300, 5000)
    expanded = np.broadcast_to(ids[:, None], updates.shape)
    assert_same(ops.gather_elements(x, expanded), x[ids])
    for options in ({"reduce": "add"}, {"return_arg": True}, {"reduce": "min", "return_arg": True}):
        assert_same(
            ops.scatter_elements(x, expanded, updates, **options),
            ops.scatter(x, (ids,), updates, **options),
        )
    ids[77] = 300
    with pytest.raises(IndexError, match=r"at indices\[77, 0\]"):
        ops.gather_elements(x, expanded)


def test_an_outer_product_of_indices(ops, rng):
    x = values(rng, (200, 300), "int16")
    index = np.ix_(rng.integers(0, 200, 150), rng.integers(0, 300, 250))
    assert_same(ops.gather_nd(x, index), x[index])
    updates, expected = values(rng, (150, 250), "int16"), x.copy()
    expected[index] = updates
    assert_same(ops.scatter(x, index, updates), expected)


@pytest.mark.parametrize(
    "width", [2, 7, 8, 23, 24, 25, 39, 40, 41, 63, 65, 511, 513, 785, 16_385, 40_001]
)
def test_rows_of_any_width_and_alignment(ops, rng, width):
    rows = 2100 if width < 1000 else 9
    for before in (1, 8, 15):
        x, new = (guarded(values(rng, (rows, width), "uint8"), n) for n in (before, 3))
        ids, out = rng.integers(0, rows, rows), guarded(np.zeros_like(x), 16 - before)
        assert_same(ops.gather_nd(x, (ids,), out=out), x[ids])
        expected = x.copy()
        expected[ids[: rows // 2]] = new[: rows // 2]
        assert_same(ops.scatter(x, (ids[: rows // 2],), new[: rows // 2], out=x), expected)
        for axis, parts in ((0, [x, new[:1], new]), (1, [x, new[:, :1], new[:, 1:]] * 2)):
            assert_same(ops.concat(parts, axis), np.concatenate(parts, axis))


SKEWS = {
    "uniform": lambda rng, cells, count: rng.integers(0, cells, count),
    "zipf": lambda rng, cells, count: (cells ** rng.random(count)).astype(int) - 1,
    "sorted": lambda rng, cells, count: np.sort(rng.integers(0, 300, count)) * (cells // 300),
    "equal": lambda rng, cells, count: np.full(count, cells - 1),
}


@pytest.mark.parametrize("skew", SKEWS)
@pytest.mark.parametrize(
    ("cells", "width"), [(900, 1), (70_000, 1), (2_000_000, 1), (90_000, 3), (60_000, 21)]
)
def test_every_skew(ops, rng, skew, cells, width):
    count = 70_001
    ids, x = SKEWS[skew](rng, cells, count), rng.integers(-9, 9, (cells, width), "int32")
    updates = rng.integers(-999, 999, (count, width), "int32")
    assigned, summed, highest = x.copy(), x.copy(), x.copy()
    assigned[ids] = updates
    np.add.at(summed, ids, updates)
    np.maximum.at(highest, ids, updates)
    counts = np.bincount(ids, minlength=cells).astype("int32")[:, None] + 1
    for reduce, expected in (
        ("set", assigned),
        ("add", summed),
        ("max", highest),
        ("mean", summed // counts),
    ):
        assert_same(ops.scatter(x, (ids,), updates, reduce=reduce), expected)
    own = x.astype("float32")
    assert_same(
        ops.scatter(own, (ids,), updates.astype("float32") % 4, reduce="add", out=own),
        np.float32(x + np.stack([np.bincount(ids, column % 4, cells) for column in updates.T], 1)),
    )

    first = np.full(x.shape, count)
    np.minimum.at(first, ids, np.where(updates == highest[ids], np.arange(count)[:, None], count))
    first[highest == x] = count
    assert_same(ops.scatter(x, (ids,), updates, reduce="max", return_arg=True), (highest, first))
    assert_same(ops.gather_nd(x, (ids,)), x[ids])
