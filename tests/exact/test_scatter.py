import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exact.indices import element_indices, nd_indices
from tests.support import oracles
from tests.support.data import (
    DTYPES,
    ORDERING,
    REDUCTIONS,
    generators,
    guarded,
    is_defined,
    maybe_broadcast,
    relaid,
    seeded,
    shapes,
    values,
)
from tests.support.engines import check_engines, on_each_engine
from tests.support.mirror import assert_same

DEFINED = [
    (reduce, dtype) for reduce in REDUCTIONS for dtype in DTYPES if is_defined(reduce, dtype)
]
reductions = st.sampled_from(DEFINED + [("set", dtype) for dtype in DTYPES] * 2)


def check(ops, name, rng, shape, reduction, indices, rules):
    reduce, dtype = reduction
    find = oracles.nd_positions if name == "scatter" else oracles.element_positions
    gathered = find(shape, indices, **rules | {"mode": "drop"})[0]
    own_shape = gathered[rng.integers(len(gathered) + 1) :] if rng.random() < 0.2 else gathered
    updates = maybe_broadcast(rng, relaid(rng, values(rng, own_shape, dtype, reduce)))
    x = relaid(rng, values(rng, shape, dtype, reduce))
    out = [None, x, x, relaid(rng, np.ones(shape, dtype))][rng.integers(4)]
    x = shape if rng.random() < 0.15 else x
    options = rules | {
        "reduce": reduce,
        "dtype": dtype,
        "include_self": rng.random() < 0.6,
        "deterministic": reduce == "set" or rng.random() < 0.6,
        "return_arg": reduce in ("set", *ORDERING) and rng.random() < 0.3,
    }
    try:
        expected = getattr(oracles, name)(x, indices, updates, **options)
    except IndexError:
        with pytest.raises(IndexError):
            getattr(ops, name)(x, indices, updates, out=out, **options)
    else:
        assert_same(getattr(ops, name)(x, indices, updates, out=out, **options), expected)


@settings(seeded, max_examples=400)
@given(generators, shapes(), reductions, st.data())
def test_scatter_on_anything(ops, rng, shape, reduction, data):
    check(ops, "scatter", rng, shape, reduction, *data.draw(nd_indices(rng, shape)))


@seeded
@given(generators, shapes(min_rank=1), reductions, st.data())
def test_scatter_elements_on_anything(ops, rng, shape, reduction, data):
    check(ops, "scatter_elements", rng, shape, reduction, *data.draw(element_indices(rng, shape)))


@pytest.mark.parametrize(("reduce", "dtype"), DEFINED)
def test_every_reduction_on_every_dtype(ops, rng, reduce, dtype):
    """Runs from one update to thousands, in rows that fill vectors and rows that do not."""
    for count, width, include_self in ((2500, 1, True), (150, 20, False), (150, 3, True)):
        ids = np.minimum(rng.geometric(0.45, count), 11) - 2
        x, updates = (values(rng, (rows, width), dtype, reduce) for rows in (12, count))
        options = {"reduce": reduce, "include_self": include_self}
        options |= {"mode": "drop", "wrap_negative": width == 3}
        expected = oracles.scatter(x, (ids,), updates, **options)
        assert_same(ops.scatter(x, (ids,), updates, **options), expected)
        if reduce in ("add", "sub"):
            assert_same(ops.scatter(x, (ids,), updates, deterministic=False, **options), expected)
        if reduce in ("set", *ORDERING):
            expected = oracles.scatter(x, (ids,), updates, return_arg=True, **options)
            assert_same(ops.scatter(x, (ids,), updates, return_arg=True, **options), expected)


@pytest.mark.parametrize(("reduce", "dtype"), DEFINED)
def test_every_engine_on_every_reduction_and_dtype(ops, rng, reduce, dtype):
    """The first cell gets most of the updates, some cells get none, and some are dropped."""
    for count, width, include_self in ((700, 1, True), (150, 12, False)):
        ids = np.minimum(rng.geometric(0.4, count), 40) - 2
        x, updates = (values(rng, (rows, width), dtype, reduce) for rows in (30, count))
        options = {"reduce": reduce, "include_self": include_self, "mode": "drop"}
        options["return_arg"] = reduce in ORDERING and not include_self
        check_engines(ops, x, (ids,), updates, wrap_negative=False, **options)


@seeded
@given(generators, shapes(min_rank=1), reductions, st.booleans(), st.data())
def test_every_engine_on_anything(ops, rng, shape, reduction, by_elements, data):
    name, draw = ("scatter_elements", element_indices) if by_elements else ("scatter", nd_indices)
    indices, rules = data.draw(draw(rng, shape))
    seed = rng.integers(1 << 32)
    on_each_engine(
        lambda: check(ops, name, np.random.default_rng(seed), shape, reduction, indices, rules)
    )


ARM_SHAPES = {
    (6,): [(6, 1)],
    (10,): [(2, 1)],
    (5, 6): [(2, 1), (6, 2), (2, 2, 1), (6, 6, 2), (2, 2, 2, 1)],
    (4, 3, 9): [(2, 1)],
    (2, 5, 6): [(4, 2), (2, 2, 2)],
    (4, 2, 3, 17): [(7, 1)],
    (5, 6, 3, 3): [(6, 6, 4)],
    (4, 2, 3, 3, 11): [(4, 2)],
    (2, 2, 3, 4, 35): [(4, 4)],
    (2, 2, 4, 5, 5): [(2, 6, 3), (2, 6, 3, 3), (2, 3, 2, 6, 4), (2, 2, 3, 4, 3, 4)],
    (2, 2, 3, 5, 4, 10): [(3, 3), (3, 4), (3, 5)],
}


@pytest.mark.parametrize("reduce", ["set", "add", "sub", "fmax", "fmin"])
@pytest.mark.parametrize("shape", ARM_SHAPES)
def test_shapes_that_arm_compute_library_tests(ops, rng, shape, reduce):
    options = {"reduce": reduce, "mode": "drop", "wrap_negative": False}
    for index_shape in ARM_SHAPES[shape]:
        count = index_shape[-1]
        indices = rng.integers(-2, np.add(shape[:count], 1), index_shape).astype("int32")
        indices.reshape(-1, count)[0] = 1  # so that one at least lands
        updates = values(rng, index_shape[:-1] + shape[count:], "float32", reduce)
        x = guarded(values(rng, shape, "float32", reduce))
        for start, out in ((shape, None), (x, None), (x, x)):
            expected = oracles.scatter(start, indices, updates, **options)
            assert_same(ops.scatter(start, indices, updates, out=out, **options), expected)


def test_the_last_update_wins(ops):
    assert ops.scatter(np.zeros(3, "float32"), ([2, 1, 2, 2],), [5, 6, 7, 8]).tolist() == [0, 6, 8]


@pytest.mark.parametrize("mode", ["raise", "drop", "clip"])
@pytest.mark.parametrize("form", ["cast", "stepped", "fortran", "reversed cast"])
@pytest.mark.parametrize(("lead", "row"), [((), (19,)), ((), (3, 4)), ((2,), (4,))])
def test_the_last_of_many_awkward_rows_wins(ops, rng, lead, row, form, mode):
    ids = rng.integers(-40, 50 + 9 * (mode != "raise"), 700) | 1  # even rows keep their values
    updates = rng.integers(-999, 999, (*lead, ids.size, *row)).astype("float32")
    updates = {
        "cast": updates.astype("int16"),
        "stepped": updates.repeat(2, -1)[..., ::2],
        "fortran": np.asfortranarray(updates),
        "reversed cast": updates.astype("int64")[::-1, ::-1],
    }[form]
    x = values(rng, (*lead, 50, *row), "float32")
    options = {"axis": len(lead), "mode": mode, "return_arg": True}
    for start, out in ((x, None), (x[::-1], None), (x, x)):
        expected = oracles.scatter(start, (ids,), updates.astype("float32"), **options)
        assert_same(ops.scatter(start, (ids,), updates, out=out, **options), expected)
    ids[-5] = 50
    with pytest.raises(IndexError):
        ops.scatter(x, (ids,), updates, axis=len(lead), out=x)


@pytest.mark.parametrize("rows", [1000, 4_000_000])
@pytest.mark.parametrize("deterministic", [True, False])
def test_contested_rows_stay_whole(ops, rng, rows, deterministic):
    ids = rng.integers(0, 1000, 200_000) * (rows // 1000)
    updates = np.arange(ids.size, dtype="int32")[:, None].repeat(5, axis=1)
    expected = np.zeros((rows, 5), "int32")
    expected[ids] = updates
    x = np.zeros((rows, 10), "int32")[:, :5]
    for start, out in (((rows, 5), None), (x, x)):
        result = ops.scatter(start, (ids,), updates, deterministic=deterministic, out=out)
        if deterministic:
            assert_same(result, expected)
        else:
            assert (result == result[:, :1]).all()
            assert_same(ids[result[ids, 0]], ids)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("cells", [1, 2, 1000, 70_000, 3_000_000])
@pytest.mark.parametrize("dtype", ["float32", "int32", "float64", "int64"])
def test_no_update_is_lost(ops, rng, dtype, cells, deterministic):
    ids, updates = rng.integers(0, cells, 150_001), rng.integers(-9, 9, 150_001).astype(dtype)
    options = {"reduce": "add", "deterministic": deterministic, "dtype": dtype}
    result = ops.scatter((cells,), (ids,), updates, **options)
    assert_same(result, np.bincount(ids, updates, cells).astype(dtype))


@pytest.mark.parametrize(("cells", "width"), [(3, 1), (5000, 1), (300, 24)])
def test_float_sums_repeat_bit_for_bit(ops, rng, cells, width):
    count = 400_000 // width
    ids, updates = rng.integers(0, cells, count), rng.standard_normal((count, width), "float32")
    results = [ops.scatter((cells, width), (ids,), updates, reduce="add") for _ in range(5)]
    assert len({result.tobytes() for result in results}) == 1
    exact = np.zeros((cells, width))
    np.add.at(exact, ids, updates)
    np.testing.assert_allclose(results[0], exact, atol=2e-2)


def test_ones_at_alternating_cells(ops):
    ids, ones = np.arange(3000) % 2, np.ones(3000, "float32")
    result = ops.scatter(np.zeros(3, "float32"), (ids,), ones, reduce="add")
    assert result.tolist() == [1500, 1500, 0]


@pytest.mark.parametrize("cells", [1, 100_000])
def test_float16_accumulates_in_float32(ops, cells):
    ones = np.ones(2076, "float16")
    assert ops.scatter((cells,), (np.zeros(2076, int),), ones, reduce="add")[0] == 2076


def test_max_propagates_nan_and_fmax_ignores_it(ops):
    nan = np.nan
    arguments = np.float32([0, 0, nan, 0]), ([0, 0, 1, 1, 2, 3],), [nan, 3, 3, nan, 3, 3]
    assert_same(ops.scatter(*arguments, reduce="max"), np.float32([nan, nan, nan, 3]))
    assert_same(ops.scatter(*arguments, reduce="fmax"), np.full(4, 3, "float32"))


def test_integer_mean_floors(ops):
    result = ops.scatter(np.array([50]), ([0, 0],), [-1, -2], reduce="mean", include_self=False)
    assert result.tolist() == [-2]


@pytest.mark.parametrize("reduce", ["add", "sub", "mul", "min", "fmax", "mean"])
def test_untouched_cells_keep_the_sign_of_zero(ops, reduce):
    x, ids = np.full(4, -0.0, "float32"), np.ones(5000, int)
    result = ops.scatter(x, (ids,), np.ones(5000, "float32"), reduce=reduce)
    assert np.signbit(result[[0, 2, 3]]).all()


@pytest.mark.parametrize(
    ("reduce", "expected"), [("add", [1, 1]), ("mul", [1, 0]), ("sub", [1, 1])]
)
def test_any_non_zero_bool_byte_is_true(ops, reduce, expected):
    x, updates = np.array([2, 0], "u1").view(bool), np.array([4, 128, 3], "u1").view(bool)
    result = ops.scatter(x, ([0, 0, 1],), updates, reduce=reduce)
    assert (result.view("u1") != 0).tolist() == expected


def test_a_write_past_the_cache_end_changes_nothing(ops):
    cache, new = np.zeros((2, 4, 64, 8), "float32"), np.ones((2, 4, 8), "float32")
    options = {"batch_dims": 1, "axis": 2, "out": cache}
    with pytest.raises(IndexError, match="index 64 is out of range for axis 2 of size 64"):
        ops.scatter(cache, (np.array([3, 64]),), new, **options)
    ops.scatter(cache, (np.array([3, 64]),), new, mode="drop", **options)
    assert cache[0, :, 3].all()
    assert cache.sum() == 32


def test_inputs_that_overlap_out_act_as_if_copied(ops, rng):
    x, ids = rng.permutation(3000), rng.permutation(3000)
    for reduce in ("set", "add"):
        expected = oracles.scatter(x, (x,), x[::-1], reduce=reduce)
        assert_same(ops.scatter(x, (x,), x[::-1], reduce=reduce, mode="drop", out=x), expected)
        x = rng.permutation(3000)
    expected = oracles.scatter(x[::-1], (ids[:100],), 7)
    assert_same(ops.scatter(x[::-1], (ids[:100],), 7, out=x), expected)


def test_updates_are_cast_to_the_dtype_of_x(ops):
    x, updates = np.zeros(3, "float32"), np.array([1, 2, 3], "int16")
    assert_same(ops.scatter(x, ([2, 2, 0],), updates, reduce="add"), np.array([3, 0, 3], "float32"))
    assert_same(ops.scatter(np.zeros(2, "uint8"), ([1],), 200), np.array([0, 200], "uint8"))


@pytest.mark.parametrize("own", ["int8", "bool"])
def test_narrow_updates_are_counted_in_the_dtype_asked_for(ops, own):
    ids, ones = np.arange(3000) % 2, np.ones(3000, own)
    expected = np.array([1500, 1500, 0], "int32")
    assert_same(ops.scatter((3,), (ids,), ones, reduce="add", dtype="int32"), expected)
    assert_same(ops.scatter_elements((3,), ids, 1, reduce="add", dtype=np.int32), expected)
    assert_same(ops.scatter(expected * 0, (ids,), ones, reduce="add", dtype="int32"), expected)


@pytest.mark.parametrize("count", [1, 2, 3, 255, 257, 1023, 2047, 2048, 2049])
@pytest.mark.parametrize(("cells", "width"), [(1, 1), (37, 3), (5000, 1), (700, 64), (200_000, 2)])
def test_few_positions_around_the_most_that_one_launch_takes(ops, rng, count, cells, width):
    ids, updates = rng.integers(0, cells, count), values(rng, (count, width), "float32", "add")
    x = values(rng, (cells, width), "float32", "add")
    assigned, summed = x.copy(), x.copy()
    assigned[ids] = updates
    np.add.at(summed, ids, updates)
    for reduce, expected in (("set", assigned), ("add", summed)):
        own = x.copy()
        assert_same(ops.scatter(x, (ids,), updates, reduce=reduce), expected)
        assert_same(ops.scatter(own, (ids,), updates, reduce=reduce, out=own), expected)


@pytest.mark.parametrize("count", [300, 2048, 9000])
@pytest.mark.parametrize("width", [1, 200])
def test_one_bad_index_among_many_leaves_out_alone(ops, rng, count, width):
    """The mirror fails a call that raises and has changed any byte."""
    x, ids = np.ones((count, width), "float32"), rng.permutation(count)
    ids[-1] = count
    out = np.zeros_like(x)
    with pytest.raises(IndexError):
        ops.gather_nd(x, (ids,), out=out)
    for options in (
        {},
        {"reduce": "add", "deterministic": False},
        {"reduce": "mean"},
        {"return_arg": True},
    ):
        for start in (x, x.shape, out):
            with pytest.raises(IndexError):
                ops.scatter(start, (ids,), x, out=out, **options)
