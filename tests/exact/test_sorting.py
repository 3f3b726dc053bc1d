"""Sorts and selections against NumPy, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DTYPES, generators, maybe_broadcast, relaid, seeded, shapes
from tests.support.keys import SPREADS, assert_same_bits, keys, stable_order
from tests.support.mirror import OnHost, assert_as_numpy, assert_same

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")
dtypes, real_dtypes = st.sampled_from(DTYPES), st.sampled_from(DTYPES[:-2])
axes = st.sampled_from([-1, -1, 0, None, 1, -2, 3])
# A dtype of each size and kind. Each shape takes another path, on a CPU or on a GPU.
WORDS = ["uint8", "float16", "int16", "float32", "uint32", "int64", "float64"]
LARGE = [(900, 7), (60, 113), (9, 700), (2, 4096), (3, 4097), (70_001,)]


def awkward_array(rng, shape, dtype):
    return maybe_broadcast(rng, relaid(rng, keys(rng, shape, dtype)))


def check_sort(ops, x, axis=-1, descending=False):
    order = stable_order(x, axis, descending)
    assert_same(ops.numpy("argsort", x, axis, descending=descending), order)
    expected = np.take_along_axis(x, order, axis)
    assert_same_bits(ops.numpy("sort", x, axis, descending=descending), expected)


def check_partition(ops, x, kth, axis=-1):
    """Sorting the stretches between the kth places must give the sorted array."""
    order, values = (ops.numpy(name, x, kth, axis) for name in ("argpartition", "partition"))
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    assert_same(np.sort(order, axis), np.sort(np.argsort(x, axis), axis))
    places = np.unique(np.asarray(kth) % (x.shape[axis] or 1))
    for result in (values, np.take_along_axis(x, order, axis)):
        stretches = np.split(result, np.sort(np.r_[places, places + 1]), axis)
        joined = np.concatenate([np.sort(stretch, axis) for stretch in stretches], axis)
        np.testing.assert_array_equal(joined, np.sort(x, axis), strict=True)


def check_top_k(ops, x, k, axis, largest):
    values, indices = ops.top_k(x, k, axis=axis, largest=largest)
    expected = stable_order(x, axis, largest).take(range(k), axis)
    assert_same(indices, expected)
    assert_same_bits(values, np.take_along_axis(x, expected, axis))


@seeded
@given(generators, shapes(), dtypes, axes, st.booleans())
def test_sort(ops, rng, shape, dtype, axis, descending):
    x = awkward_array(rng, shape, dtype)
    if axis is None or -x.ndim <= axis < x.ndim:
        check_sort(ops, x, axis, descending)
        return
    for name in ("sort", "argsort"):
        assert_as_numpy(lambda: ops.numpy(name, x, axis), lambda: getattr(np, name)(x, axis))  # noqa: B023


@pytest.mark.parametrize("dtype", WORDS)
@pytest.mark.parametrize("spread", SPREADS)
def test_sort_of_many(ops, rng, dtype, spread):
    for shape in LARGE:
        check_sort(ops, keys(rng, shape, dtype, spread), descending=rng.random() < 0.3)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int64"])
@pytest.mark.parametrize("spread", ["awkward", "bits"])
def test_sort_of_keys_in_either_order_but_for_one(ops, rng, dtype, spread):
    """Ties keep their order when a row is reversed. A single stray key can be anywhere."""
    for shape in ((300, 9), (40, 531), (2, 40_003)):
        x = keys(rng, shape, dtype, spread)
        x = np.take_along_axis(x, stable_order(x, -1, False), -1)
        strays = np.arange(0, len(x), 2)
        x[strays, rng.integers(0, shape[1], strays.size)] = keys(rng, strays.size, dtype, spread)
        for descending in (False, True):
            check_sort(ops, x, descending=descending)


@pytest.mark.parametrize("dtype", ["bool", "complex64", "complex128"])
def test_sort_of_many_that_are_not_plain_numbers(ops, rng, dtype):
    for spread, axis in (("awkward", 0), ("normal", 1)):
        check_sort(ops, keys(rng, (5000, 3), dtype, spread), axis, descending=bool(axis))


def test_every_true_byte_sorts_alike(ops):
    x = np.uint8([7, 0, 255, 1, 0, 128]).view(bool)
    assert_same(ops.numpy("argsort", x, kind="Quick"), np.array([1, 4, 0, 2, 3, 5]))
    assert_same(ops.numpy("argmax", x[1:]), np.array(1))


@seeded
@given(generators, shapes(1), dtypes, st.data())
def test_partition(ops, rng, shape, dtype, data):
    x = awkward_array(rng, shape, dtype)
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    length = (x.size if axis is None else shape[axis]) or 1
    place = st.integers(-length, length - 1)
    check_partition(ops, x, data.draw(place | st.lists(place, min_size=1, max_size=3)), axis)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("spread", SPREADS)
def test_partition_of_many(ops, rng, dtype, spread):
    for shape in LARGE[2::3]:
        kth = rng.choice([0, -1, shape[-1] // 2, 17, 300], rng.integers(1, 3))
        check_partition(ops, keys(rng, shape, dtype, spread), kth.tolist())


@seeded
@given(generators, shapes(1), real_dtypes, st.booleans(), st.data())
def test_top_k(ops, rng, shape, dtype, largest, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    k = data.draw(st.integers(0, shape[axis]))
    check_top_k(ops, awkward_array(rng, shape, dtype), k, axis, largest)


@pytest.mark.parametrize("dtype", ["bool", *WORDS])
@pytest.mark.parametrize("spread", ["bits", "awkward", "few", "equal", "sorted"])
def test_top_k_of_many(ops, rng, dtype, spread):
    for shape, k in (
        ((200, 99), 3),
        ((3, 4999), 70),
        ((70_001,), 1),
        ((70_001,), 2),
        ((2, 30_003), 5),
        ((9001,), 900),
    ):
        check_top_k(ops, keys(rng, shape, dtype, spread), k, -1, largest=rng.random() < 0.5)


@pytest.mark.parametrize("largest", [False, True])
def test_padding_of_a_last_block_never_beats_a_value(ops, largest):
    x = np.full(5001, -np.inf if largest else np.nan, "float32")
    x[-1] = 0
    check_top_k(ops, x, 9, 0, largest)


@seeded
@given(
    generators, shapes(), real_dtypes, axes, st.booleans(), st.sampled_from(["argmin", "argmax"])
)
def test_arg_extremes(ops, rng, shape, dtype, axis, keepdims, name):
    x = awkward_array(rng, shape, dtype)
    assert_as_numpy(
        lambda: ops.numpy(name, x, axis, keepdims=keepdims),
        lambda: np.asarray(getattr(np, name)(x, axis, keepdims=keepdims)),
    )


@pytest.mark.parametrize("dtype", ["bool", *WORDS])
@pytest.mark.parametrize("spread", ["normal", "awkward", "few", "reversed"])
def test_arg_extremes_of_many(ops, rng, dtype, spread):
    for shape in ((100_003,), (9000, 3), (2, 700, 37), (5, 2100), (500, 19)):
        x = relaid(rng, keys(rng, shape, dtype, spread))
        for axis in range(x.ndim):
            name = rng.choice(["argmin", "argmax"])
            assert_same(ops.numpy(name, x, axis), np.asarray(getattr(np, name)(x, axis)))


@pytest.mark.parametrize("dtype", WORDS)
@pytest.mark.parametrize(
    "shape", [(1031, 2), (4099, 3), (6, 149, 5), (700, 61), (67, 300)], ids=str
)
def test_the_first_of_two_lowest_rows_wins_wherever_it_is(ops, rng, dtype, shape):
    length = shape[-2]
    for low in (0, length - 20):
        x = rng.integers(1, 100, shape).astype(dtype)
        places = rng.integers(low, length, (*shape[:-2], 2, shape[-1]))
        np.put_along_axis(x, places, 0, -2)
        assert_same(ops.numpy("argmin", x, -2), places.min(-2))


@pytest.mark.parametrize("shape", [(1_000_003,), (300_007, 3), (3, 300_007)], ids=str)
def test_argmin_of_a_broadcast_value_is_the_first(ops, shape):
    x = np.broadcast_to(np.float32(2), shape)
    for axis in range(x.ndim):
        assert_same(ops.numpy("argmin", x, axis), np.asarray(x.argmin(axis)))


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8"])
def test_argmin_into_out(ops, rng, dtype):
    x, out = keys(rng, (6, 40), "int64", "bits"), np.zeros(12, dtype)[::-2]
    assert_same(ops.numpy("argmin", x, 1, out=out), x.argmin(1).astype(dtype))


def test_argmin_into_its_own_input(ops, rng):
    x = keys(rng, (600, 40), "int64", "bits")
    expected = x.argmin(0)
    assert_same(ops.numpy("argmin", x, 0, out=x[0]), expected)


@seeded
@given(generators, shapes(0, 3), st.lists(dtypes, min_size=1, max_size=3), st.integers(-2, 1))
def test_lexsort(ops, rng, shape, key_dtypes, axis):
    arrays = [
        relaid(rng, keys(rng, shape, each, rng.choice(["few", "awkward"]))) for each in key_dtypes
    ]
    given_keys = [arrays[0], *[OnHost(key) if key.itemsize < 3 else key for key in arrays[1:]]]
    assert_as_numpy(
        lambda: ops.numpy("lexsort", given_keys, axis), lambda: np.asarray(np.lexsort(arrays, axis))
    )


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int64", "complex64"])
@pytest.mark.parametrize(
    "shape", [(3,), (1, 1), (9, 1), (2, 5000), (5, 3001), (300, 70), (6, 4, 50)]
)
def test_lexsort_of_stacked_keys(ops, rng, shape, dtype):
    stacked = relaid(rng, keys(rng, shape, dtype, "awkward"))
    assert_same(ops.numpy("lexsort", stacked), np.asarray(np.lexsort(stacked)))


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("sort", (), {"kind": "bubble"}),
        ("sort", (), {"kind": 1}),
        ("sort", (), {"order": "field"}),
        ("argsort", (1.0,), {}),
        ("partition", (3,), {}),
        ("partition", (-4,), {}),
        ("partition", (1.0,), {}),
        ("partition", ([[1]],), {}),
        ("partition", (1,), {"kind": "quick"}),
        ("argpartition", ([0, 7],), {}),
        ("argpartition", (0, 2), {}),
        ("argmin", ((0, 1),), {}),
        ("argmax", (0,), {"out": np.zeros(2, "int64")}),
        ("argmax", (0,), {"out": np.zeros(3, "float32")}),
        ("lexsort", (1,), {}),
    ],
)
def test_a_bad_argument_raises_as_in_numpy(ops, name, arguments, options):
    x = np.ones((2, 3), "int32")
    with pytest.raises((TypeError, ValueError)) as expected:
        getattr(np, name)(x, *arguments, **options)
    with pytest.raises(expected.type, match=f"^{name}: "):
        ops.numpy(name, x, *arguments, **options)
