"""dpops.numpy against NumPy: values, dtypes and the types of errors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DTYPES, INTEGERS, generators, relaid, seeded, shapes, values
from tests.support.keys import keys
from tests.support.mirror import OnHost, assert_as_numpy, assert_same

pytestmark = pytest.mark.filterwarnings(
    "ignore::numpy.exceptions.ComplexWarning", "ignore:invalid value"
)
dtypes, real_dtypes = st.sampled_from(DTYPES), st.sampled_from(DTYPES[:-2])
axes = st.sampled_from([None, 0, -1, 0, 1, -2, 2])


def check(ops, name, *args, **kwargs):
    def numpys():
        result = getattr(np, name)(*args, **kwargs)
        if isinstance(result, tuple):
            return result
        is_asked = kwargs.get("dtype") is not None
        return np.asarray(result, None if is_asked else ops.nearest(np.asarray(result).dtype))

    assert_as_numpy(lambda: ops.numpy(name, *args, **kwargs), numpys)


def with_repeats(rng, shape, dtype):
    """A few values from the dtype's whole range, or from a part of it."""
    pool = values(rng, int(rng.choice([1, 3, 50])), dtype)
    if dtype in INTEGERS and rng.random() < 0.5:
        pool = pool[0] ^ (pool & 15)
    return relaid(rng, np.asarray(rng.choice(pool, shape)))


@seeded
@given(generators, shapes(1), dtypes, st.sampled_from(["nonzero", "flatnonzero", "argwhere"]))
def test_searching(ops, rng, shape, dtype, name):
    check(ops, name, relaid(rng, (rng.random(shape) < 0.5).astype(dtype)))


def test_searching_rank_0(ops):
    for name in ("flatnonzero", "argwhere"):
        check(ops, name, np.array(3))
    with pytest.raises(ValueError, match="must have an axis"):
        ops.numpy("nonzero", np.array(3))


@seeded
@given(generators, shapes(), shapes(0, 2), dtypes, axes, st.sampled_from(["raise", "wrap", "clip"]))
def test_take(ops, rng, shape, index_shape, dtype, axis, mode):
    x, reach = relaid(rng, values(rng, shape, dtype)), rng.choice([1, 2, 9])
    indices = np.asarray(rng.integers(-reach, reach, index_shape)).astype(
        rng.choice(["i8", "i2", "?"])
    )
    if x.size:  # NumPy skips the check where the result is empty
        check(ops, "take", x, relaid(rng, indices), axis, mode=mode)


@seeded
@given(generators, shapes(1), dtypes, axes)
def test_along_an_axis(ops, rng, shape, dtype, axis):
    x, reach = relaid(rng, values(rng, shape, dtype)), rng.choice([1, 1, 2, 5])
    index_shape = [3 if n == 1 and rng.random() < 0.3 else rng.choice([n, n, n, 1]) for n in shape]
    if x.size and rng.random() < 0.1:
        index_shape[0] += 1
    index_shape = index_shape[: 1 if axis is None else None]
    indices = relaid(
        rng, rng.integers(-1, reach, index_shape) if x.size else np.zeros(index_shape, int)
    )
    check(ops, "take_along_axis", x, indices, axis)

    def put():
        own = x.copy()
        np.put_along_axis(own.reshape(-1) if axis is None else own, indices.copy(), new, axis or 0)
        return own

    new = values(rng, index_shape[rng.integers(2) :], dtype)
    assert_as_numpy(lambda: ops.numpy("put_along_axis", x, indices, new, axis, changes=x), put)


@seeded
@given(
    generators,
    st.sampled_from([0, 1, 50, 9000]),
    st.sampled_from(["bool", *INTEGERS[:-1]]),
    real_dtypes,
)
def test_bincount(ops, rng, count, dtype, weight_dtype):
    x = rng.integers(-(rng.random() < 0.1), rng.choice([2, 120]), count).astype(dtype)
    x = relaid(rng, x % 120 if dtype.startswith("u") else x)
    weights = relaid(rng, rng.integers(0, 100, count + (rng.random() < 0.05)).astype(weight_dtype))
    check(ops, "bincount", x, minlength=int(rng.choice([0, 0, 200, -1])))
    if count:  # NumPy gives integers for no weights at all
        check(ops, "bincount", x, weights)


def test_bincount_with_a_size_drops_what_lies_outside(ops):
    x = np.array([-1, 0, 2, 2, 3])
    assert ops.numpy("bincount", x, size=3).tolist() == [1, 0, 2]
    weighted = ops.numpy("bincount", x, OnHost(np.full(5, 0.1)), size=1)
    assert_same(weighted, np.array([0.1], ops.nearest(float)))


@seeded
@given(generators, shapes(), dtypes, axes)
def test_repeat(ops, rng, shape, dtype, axis):
    x = relaid(rng, values(rng, shape, dtype))
    length = (
        x.size if axis is None else (1, 1, *shape, 1, 1, 1)[axis + 2 if axis >= 0 else axis - 3]
    )
    counts = rng.integers(-(rng.random() < 0.05), 4, rng.choice([length] * 8 + [1, length + 2]))
    check(ops, "repeat", x, int(rng.integers(4)), axis)
    check(ops, "repeat", x, relaid(rng, counts.astype(rng.choice(["i8", "i4", "i1"]))), axis)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("row", [(), (3,)])
def test_repeat_of_skewed_counts_to_any_size(ops, rng, row, dtype):
    x, counts = values(rng, (5000, *row), dtype), np.minimum(rng.zipf(1.7, 5000), 30_000) - 1
    expected = np.repeat(x, counts, 0)
    assert_same(ops.numpy("repeat", x, counts, 0), expected)
    assert_same(ops.numpy("repeat", x, 21, 0), np.repeat(x, 21, 0))
    padded = np.concatenate([expected, np.zeros((70_000, *row), dtype)])
    for size in (0, 777, len(expected), len(padded)):
        assert_same(ops.numpy("repeat", x, counts, 0, size=size), padded[:size])
    assert_same(ops.numpy("repeat", x[:3], np.array([1, -9, 2]), 0, size=3), x[[0, 2, 2]])


@pytest.mark.parametrize(("count", "dtype"), [(-1, "int8"), (2**62, "int64"), (2**63, "uint64")])
def test_a_count_that_is_negative_or_could_overflow_is_named(ops, count, dtype):
    with pytest.raises(ValueError, match=f"repeats must be from 0 to .*, got {count}$"):
        ops.numpy("repeat", np.arange(4), np.array([1, count, count, count], dtype))


def unique_in_numpy(x, axis, equal_nan):
    """Versions of NumPy differ in the inverse's shape, and in NaN's rule along a lone axis."""
    own = None if x.ndim == 1 and axis in (0, -1) else axis
    if x.dtype == "float16" and own is not None:  # NumPy puts NaN first in rows of float16 alone.
        unique, *others = unique_in_numpy(x.astype("float32"), axis, equal_nan)
        return unique.astype("float16"), *others
    unique, index, inverse, counts = np.unique(x, True, True, True, own, equal_nan=equal_nan)
    return unique, index, inverse.reshape(x.shape if axis is None else -1), counts


@seeded
@given(generators, shapes(), dtypes, axes, st.booleans())
def test_unique(ops, rng, shape, dtype, axis, equal_nan):
    x = with_repeats(rng, shape, dtype)
    assert_as_numpy(
        lambda: ops.numpy("unique", x, True, True, True, axis, equal_nan=equal_nan),
        lambda: unique_in_numpy(x, axis, equal_nan),
    )


@pytest.mark.parametrize("dtype", DTYPES[:-2])
def test_unique_of_many(ops, rng, dtype):
    size = np.dtype(dtype).itemsize
    pool = rng.integers(0, 2 if dtype == "bool" else 256, 9000 * size, "uint8").view(dtype)
    x = rng.choice(pool, 40_000)
    expected = unique_in_numpy(x, None, True)
    assert_same(ops.numpy("unique", x, True, True, True), expected)
    assert_same(ops.numpy("unique", x), expected[0])
    assert_same(ops.numpy("unique", x, return_counts=True), expected[::3])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_unique_of_complex_numbers_with_nans(ops, rng, dtype, equal_nan):
    x = keys(rng, 6000, dtype, "awkward")
    values, firsts, inverse, counts = ops.numpy("unique", x, True, True, True, equal_nan=equal_nan)
    assert_same((values, firsts, inverse, counts), unique_in_numpy(x, None, equal_nan))


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int64", "complex64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((5000, 3), 0), ((3001, 9), 0), ((500, 7), 1), ((4, 90, 3), 1)]
)
def test_unique_of_many_slices(ops, rng, dtype, shape, axis):
    pool = keys(rng, shape, dtype, "awkward" if shape[1] == 3 else "few")
    x = relaid(rng, pool.take(rng.integers(0, shape[axis] // 2, shape[axis]), axis))
    assert_same(ops.numpy("unique", x, True, True, True, axis), unique_in_numpy(x, axis, True))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize("shape", [(700, 5), (150, 67), (9, 2500)])
def test_unique_of_rows_that_differ_in_one_column(ops, rng, dtype, shape):
    x, changed = np.ones(shape, dtype), np.arange(0, shape[0], 3)
    x[changed, rng.integers(0, shape[1], changed.size)] = 2
    x[1, -1] = 0
    assert_same(ops.numpy("unique", x, True, True, True, 0), unique_in_numpy(x, 0, True))


@seeded
@given(generators, shapes(), dtypes, axes, st.integers(0, 6))
def test_compress(ops, rng, shape, dtype, axis, length):
    x, condition = relaid(rng, values(rng, shape, dtype)), rng.random(length) < 0.4
    if x.size:  # NumPy skips the check where the result is empty.
        check(ops, "compress", condition, x, axis)


def test_compress_of_an_empty_array_checks_its_condition(ops):
    x = np.zeros((0, 3), "int32")
    check(ops, "compress", np.array([True, False, True, False]), x, 1)
    with pytest.raises(IndexError, match="past the end"):
        ops.numpy("compress", np.array([True, False, True, True]), x, 1)


def test_compress_into_out(ops):
    x, out = np.arange(12).reshape(4, 3), np.zeros((3, 2), "int64").T
    assert_same(ops.numpy("compress", [0, 1, 0, 1], x, 0, out=out), x[1::2])
    with pytest.raises(ValueError, match="out must have the result's shape"):
        ops.numpy("compress", [1], x, 0, out=out)


@seeded
@given(generators, shapes(0, 3), st.lists(dtypes, min_size=1, max_size=3), axes, st.data())
def test_joining(ops, rng, shape, own_dtypes, axis, data):
    parts = [
        relaid(rng, np.asarray(rng.integers(0, 90, shape) / 2).astype(own)) for own in own_dtypes
    ]
    if rng.random() < 0.1:
        parts.append(np.ones((2, 7), own_dtypes[0]))
    options = {"casting": data.draw(st.sampled_from(["same_kind", "unsafe", "safe", "no"]))}
    options["dtype"] = data.draw(st.none() | dtypes)
    promoted = np.result_type(*parts)
    if options["casting"] == "safe" and not options["dtype"] and ops.nearest(promoted) != promoted:
        options["dtype"] = ops.nearest(promoted)  # Without fp64, the cast may not be safe.
    if (
        len({part.shape for part in parts}) > 1
        or not shape
        or not -len(shape) <= (axis or 0) < len(shape)
    ):
        options = {}  # which of two faults is reported is left open
    check(ops, "concatenate", parts, axis, **options)
    check(ops, "stack", parts, axis or 0, **options)


@pytest.mark.parametrize("name", ["concatenate", "stack"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "float32"])
def test_joining_pieces_from_the_host(ops, name, dtype):
    x, reversed_view = np.arange(6).reshape(2, 3).astype(dtype), np.int16([[4, 5, 6]] * 2)[:, ::-1]
    for piece in ([[7, 8, 9]] * 2, ((0.5, 1, 2),) * 2, [[True] * 3] * 2, reversed_view):
        own = OnHost(piece) if isinstance(piece, np.ndarray) else piece
        for axis in (0, -1):
            expected = getattr(np, name)([piece, x, piece], axis)
            result = ops.numpy(name, [own, x, own], axis)
            assert_same(result, expected.astype(ops.nearest(expected.dtype)))


def test_joining_needs_a_device_array_and_refuses_bare_numbers(ops):
    with pytest.raises(TypeError, match=r"arrays\[0\] must be on a device, got list"):
        ops.numpy("concatenate", [[0], [1]])
    with pytest.raises(TypeError, match=r"arrays\[1\] must be an array or a list: write \[5\]"):
        ops.numpy("concatenate", [np.int8([1]), 5], None)


def test_joining_into_an_out_of_another_dtype(ops):
    parts, out = [np.int8([1, 2]), np.int8([3, 4])], np.zeros((2, 2), "float32")
    assert ops.numpy("stack", parts, out=out).tolist() == [[1, 2], [3, 4]]
    check(ops, "stack", parts, out=out, dtype="float32")


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("take", (np.float32([0.5]),), {}),
        ("take", ([0],), {"mode": "drop"}),
        ("take_along_axis", (np.zeros(2, "float32"), 0), {}),
        ("take_along_axis", (np.zeros((1, 1), int), 0), {}),
        ("repeat", (-1,), {}),
        ("repeat", (np.float32([1, 1]),), {}),
        ("repeat", (np.ones((2, 2), int),), {}),
        ("bincount", (np.ones(2, "complex64"),), {}),
        ("unique", (), {"order": "C"}),
    ],
)
def test_refusals(ops, name, args, options):
    x = np.arange(2)
    with pytest.raises((TypeError, ValueError, IndexError)):
        getattr(np, name)(x, *args, **options)
    check(ops, name, x, *args, **options)


@pytest.mark.parametrize("counts", [-1, np.int64(-1), np.int8(-1), [1, -1], range(-1, 1)])
@pytest.mark.parametrize("size", [None, 4])
def test_repeat_refuses_a_negative_count_on_the_host(ops, counts, size):
    with pytest.raises(ValueError, match="got -1"):
        ops.numpy("repeat", np.arange(2), counts, size=size)
