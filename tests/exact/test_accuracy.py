"""Sums and means against exact ones, and the values that arithmetic makes awkward."""

import math

import numpy as np
import pytest

from tests.support import oracles
from tests.support.mirror import Made, assert_same

BOUND = 1e-5


def assert_accurate(result, ids, updates, divide=False):
    order = np.argsort(ids, kind="stable")
    cells, starts = np.unique(ids[order], return_index=True)
    for cell, run in zip(cells, np.split(updates[order].astype(float), starts[1:]), strict=True):
        for column, own in zip(
            np.atleast_1d(result[cell]), run.reshape(len(run), -1).T, strict=True
        ):
            count = len(own) if divide else 1
            exact, slack = math.fsum(own) / count, BOUND * np.abs(own).sum() / count
            if result.dtype == "float16":
                slack += abs(float(np.spacing(column))) / 2
            assert abs(float(column) - exact) <= slack, (cell, len(own))


PATTERNS = {
    "tenths": lambda rng, shape: np.full(shape, 0.1),
    "normal": lambda rng, shape: rng.standard_normal(shape),
    # Each of the small ones is just under half a unit in the last place of the first.
    "one large": lambda rng, shape: np.r_[
        np.ones((1, *shape[1:])), np.full(shape, 2.0**-24 * 0.99)[1:]
    ],
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("count", "cells", "hot", "row"),
    [
        (2048, 5, 1, ()),
        (400_000, 3, 2, ()),
        (400_000, 90_000, 3, ()),
        (400_000, 20_000_000, 40, ()),
        (30_000, 2000, 2, (19,)),
        (30_000, 400_000, 1, (8,)),
    ],
)
def test_float32_does_not_drift(ops, rng, pattern, count, cells, hot, row):
    ids = rng.choice(rng.choice(cells, hot, replace=False), count)
    updates = PATTERNS[pattern](rng, (count, *row)).astype("float32")
    for reduce in ("add", "mean"):
        result = ops.scatter((cells, *row), (ids,), updates, reduce=reduce, include_self=False)
        assert_accurate(result, ids, updates, reduce == "mean")


@pytest.mark.parametrize("cells", [2, 5_000_000])
def test_float16_rounds_once(ops, rng, cells):
    ids, tenths = rng.integers(0, 2, 500_000), np.full(500_000, 0.1, "float16")
    for reduce in ("add", "mean"):
        result = ops.scatter((cells,), (ids,), tenths, reduce=reduce, include_self=False)
        assert_accurate(result, ids, tenths, reduce == "mean")


def test_counts_are_exact_past_2_to_the_24(ops):
    count = 2**24 + 2**20
    ids, one = np.broadcast_to(np.int32(1), count), np.float32(1)
    assert ops.scatter((3,), (ids,), one, reduce="add").tolist() == [0, count, 0]
    assert ops.scatter(np.ones(3, "float32"), (ids,), one, reduce="mean").tolist() == [1, 1, 1]


def test_very_many_tiny_updates_count_beside_a_large_one(ops):
    updates = np.full(2**24, 0.9 * 2.0**-39, "float32")
    updates[0] = 1
    (total,) = ops.scatter((1,), (np.zeros(2**24, "int32"),), updates, reduce="add")
    assert abs(total - (1 + 0.9 * 2.0**-15)) <= BOUND


@pytest.mark.parametrize("count", [500, 60_000])
def test_each_cell_has_its_own_scale(ops, rng, count):
    ids = rng.integers(0, 8, count)
    scales = np.array([1e-44, 1e-39, 1e-30, 1e-10, 1, 1e10, 1e25, 1e33])
    updates = (rng.random(count) * scales[ids]).astype("float32")
    assert_accurate(ops.scatter((8,), (ids,), updates, reduce="add"), ids, updates)


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("reduce", ["add", "sub", "mean", "min", "fmax"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_infinities_nans_and_zeros(ops, repeats, reduce, dtype):
    inf, nan = np.inf, np.nan
    pairs = [
        (inf, 1),
        (-inf, -inf),
        (inf, -inf),
        (nan, inf),
        (-0.0, -0.0),
        (-0.0, 0),
        (0, -0.0),
        (1, -1),
    ]
    updates = np.tile(np.array(pairs, dtype).ravel(), repeats)
    ids, x = np.arange(updates.size) // 2 % len(pairs), np.full(len(pairs) + 1, -0.0, dtype)
    for include_self in (True, False):
        options = {"reduce": reduce, "include_self": include_self}
        assert_same(
            ops.scatter(x, (ids,), updates, **options),
            oracles.scatter(x, (ids,), updates, **options),
        )


@pytest.mark.parametrize("count", [1, 3000])
def test_a_lone_complex_factor_is_the_product(ops, count):
    x, updates = np.zeros(count, "complex64"), np.full(count, complex(np.inf, 1), "complex64")
    result = ops.scatter(x, (np.arange(count),), updates, reduce="mul", include_self=False)
    assert_same(result, updates)


def test_float64_becomes_float16_in_one_rounding(ops):
    updates = np.resize([65519.999, 1 + 2**-11 + 2**-30, 2**-25 + 2**-60], 30)
    result = ops.scatter(np.zeros(30, "float16"), (np.arange(30),), updates)
    assert_same(result, np.resize(np.array([65504, 1 + 2**-10, 2**-24], "float16"), 30))


def test_float64_beside_every_tie_of_float16_rounds_as_in_numpy(ops):
    halves = np.arange(0x7C00, dtype="uint16").view("float16").astype("float64")
    ties = (halves + np.append(halves[1:], 65536)) / 2
    beside = [np.nextafter(ties, side) for side in (0, np.inf)]
    doubles = np.concatenate([halves, ties, *beside, [1e-300, 1e300, np.inf, np.nan]])
    doubles = np.concatenate([doubles, -doubles])
    with np.errstate(over="ignore"):
        assert_same(ops.concat([doubles], dtype="float16"), doubles.astype("float16"))


def test_no_points_change_nothing(ops):
    y = np.ones((3, 4), "float32")
    for updates in (7, [], np.zeros((0, 4), "float32"), np.zeros(4, "float32")):
        for points in ([], np.zeros(0, "int32")):
            assert_same(ops.scatter(y, points, updates, out=y), np.ones((3, 4), "float32"))
    with pytest.raises(ValueError, match=r"pass shape \(0, k\)"):
        ops.gather_nd(y, [])
    assert ops.gather_nd(np.array(5), []) == 5


def test_0_and_1_fit_bool(ops):
    x = np.array([False, True, False])
    assert ops.scatter(x, ([0],), 1).tolist() == [True, True, False]
    assert ops.scatter(x, ([1, 2],), [0, 1]).tolist() == [False, False, True]
    with pytest.raises(TypeError, match="cannot be cast to bool"):
        ops.scatter(x, ([0],), 2)


@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize("width", [1, 4, 16])
def test_a_float32_mean_never_overflows(ops, count, width):
    top = np.finfo("float32").max
    columns = np.array([top, -3e38, 1e-42, 3], "float32")
    ids = np.arange(4 * count) % 4
    updates, segments = columns[ids, None].repeat(width, 1), Made("Segments", ids, 4)
    for result in (
        ops.scatter((4, width), (ids,), updates, reduce="mean"),
        ops.scatter(updates[:4], (ids,), updates, reduce="mean"),
        ops.segment_reduce(updates, segments, reduce="mean"),
        ops.gather_reduce(updates, ids, segments, reduce="mean"),
    ):
        np.testing.assert_allclose(result, updates[:4], BOUND)


@pytest.mark.parametrize("count", [6, 3000])
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_mean_of_timestamps_never_wraps(ops, dtype, count):
    stamps, ids = np.arange(count, dtype=dtype) + 1_798_000_000_000_000_000, np.zeros(count, int)
    floor = sum(stamps.tolist()) // count
    assert ops.scatter((1,), (ids,), stamps, reduce="mean", dtype=dtype).tolist() == [floor]
    segments = Made("Segments", ids, 1)
    assert ops.segment_reduce(stamps, segments, reduce="mean", dtype=dtype).tolist() == [floor]
    np.testing.assert_allclose(ops.segment_reduce(stamps, segments, reduce="mean"), 1.798e18, 1e-6)


@pytest.mark.parametrize("ones", [0, 2500])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("old", "factors", "expected"),
    [
        (0, [10] * 39, 0),
        (1e30, [1e-25] * 2, 1e-20),
        (1e-30, [1e30] * 40 + [1e-30] * 39, 1),
        (1e-20, [1e-22], 1e-42),
        (2.0**-149, [2.0**100, 2.0**49], 1),
        (1e30, [1e30], np.inf),
    ],
)
def test_a_product_overflows_or_vanishes_only_if_the_exact_one_does(
    ops, old, factors, expected, dtype, ones
):
    updates = np.array(factors + [1] * ones, dtype)
    result = ops.scatter(
        np.array([old], dtype), (np.zeros(len(updates), int),), updates, reduce="mul"
    )
    np.testing.assert_allclose(result.real, np.float32(expected), BOUND)
    assert not result.imag.any()


def test_python_floats_are_not_narrowed_first(ops):
    x = np.array([0, 0.001], "float16")
    assert_same(ops.scatter(x, ([0, 1],), 65536.0, reduce="mul"), np.float16([0, 65.56]))
    result = ops.scatter(np.ones(1, "float16"), ([0, 0, 0],), [1e5, 2.0, -1e5], reduce="add")
    assert result.tolist() == [3]


@pytest.mark.parametrize("count", [30, 5000])
@pytest.mark.parametrize("reduce", ["add", "sub", "mul", "mean", "min", "max", "fmin", "fmax"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_signalling_nan_keeps_its_bits_where_no_update_lands(ops, dtype, reduce, count):
    bits = f"u{np.dtype(dtype).itemsize}"
    signalling = np.array(np.inf, dtype).view(bits) + 1
    for updates_dtype in (dtype, "float32"):
        x, ids = np.full((19, 1), signalling, bits).view(dtype), np.full(count, 4)
        result = ops.scatter(x, (ids,), np.ones((count, 1), updates_dtype), reduce=reduce)
        assert (np.delete(result.view(bits), 4) == signalling).all()
