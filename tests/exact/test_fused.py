"""gather_reduce, segment_softmax and gather_dot, against NumPy and SciPy."""

import math

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import segments as expect
from tests.support.data import FLOATS, generators, relaid, seeded, values
from tests.support.mirror import Made, OnHost, assert_same
from tests.support.segments import SKEWS, drawn_segments

ROWS = [
    (),
    (),
    (1,),
    (2,),
    (3,),
    (4,),
    (7,),
    (16,),
    (100,),
    (136,),
    (2, 4),
    (3, 20),
    (2, 2, 8),
    (0,),
]
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}
rows, skews, floats = map(st.sampled_from, (ROWS, SKEWS, FLOATS))
counts = st.sampled_from([40, 700, 3000, 1, 0])


def drawn_indices(rng, shape, length, mode):
    """The indices, and their rows with `length` for a dropped one."""
    reach = 0 if mode == "raise" else 2
    given = rng.integers(-length * (rng.random() < 0.3) - reach, length + reach, shape)
    own = np.where(given < 0, given + length, given)
    own = {"clip": own.clip(0, length - 1), "wrap": own % length}.get(mode, own)
    dtype = rng.choice(["int64", "int32", "int16"])
    return relaid(rng, given.astype(dtype)), np.where((own < 0) | (own >= length), length, own)


def check_gather_reduce(ops, rng, count, row, skew, dtype, reduce, return_arg=False):
    size, mode = (
        int(rng.choice([1, 30, 400])),
        rng.choice(["raise", "raise", "drop", "clip", "wrap"]),
    )
    segments, ids = drawn_segments(rng, count, size, skew)
    x = relaid(rng, values(rng, (50, *row), dtype, reduce))
    indices, own = drawn_indices(rng, count, 50, mode)
    messages, weights = x[own % 50], None
    if rng.random() < 0.7:
        heads = [n if rng.random() < 0.8 else 1 for n in row[: rng.integers(len(row) + 1)]]
        weights = relaid(
            rng, rng.integers(-2, 3, (count, *heads)).astype(rng.choice([dtype, "i1"]))
        )
        with np.errstate(invalid="ignore"):
            messages = messages * weights.reshape(weights.shape + (1,) * (len(row) - len(heads)))
    expected = expect.reduced(messages, np.where(own < 50, ids, size), size, reduce, -3)
    options = {"reduce": reduce, "weights": weights, "mode": str(mode), "return_arg": return_arg}
    out = relaid(rng, np.ones_like(expected[0])) if rng.random() < 0.3 else None
    actual = ops.gather_reduce(x, indices, segments, fill_value=-3, out=out, **options)
    assert_same(actual, expected if return_arg else expected[0])


@seeded
@given(generators, counts, rows, skews, floats, st.sampled_from(["add", "mean", "min", "max"]))
def test_gather_reduce_on_anything(ops, rng, count, row, skew, dtype, reduce):
    return_arg = reduce in ("min", "max") and rng.random() < 0.5
    check_gather_reduce(ops, rng, count, row, skew, dtype, reduce, return_arg)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("row", [(), (4,), (36,)])
def test_gather_reduce_in_every_kernel(ops, rng, row, dtype):
    for reduce, return_arg in (("add", False), ("mean", False), ("max", False), ("min", True)):
        check_gather_reduce(ops, rng, 5000, row, "zipf", dtype, reduce, return_arg)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reduce", ["add", "mean", "min"])
def test_gather_reduce_of_aligned_rows(ops, rng, dtype, reduce):
    """A GPU reads these as vectors."""
    segments, ids = drawn_segments(rng, 5000, 400, "zipf")
    x, indices = values(rng, (50, 8), dtype, reduce), rng.integers(0, 50, 5000)
    expected, _ = expect.reduced(x[indices], ids, 400, reduce, 0)
    assert_same(ops.gather_reduce(x, indices, segments, reduce=reduce), expected)


@pytest.mark.parametrize("width", [1, 16, 100])
def test_a_sparse_product_is_scipys_and_repeats_bit_for_bit(ops, rng, width):
    matrix = scipy.sparse.random(3000, 2000, 0.01, "csr", "float32", rng)
    x, segments = rng.random((2000, width), "float32"), Made("Segments.from_offsets", matrix.indptr)
    results = [ops.gather_reduce(x, matrix.indices, segments, weights=matrix.data) for _ in "abc"]
    np.testing.assert_allclose(results[0], matrix.astype("float64") @ x, rtol=1e-5)
    assert len({result.tobytes() for result in results}) == 1


@pytest.mark.parametrize("width", [1, 16])
def test_long_sums_do_not_drift(ops, width):
    count, tenth = 3_000_000 // width, np.float32(0.1)
    segments, x = (
        Made("Segments.from_offsets", np.array([0, count])),
        np.full((count, width), tenth),
    )
    exact = math.fsum([float(tenth)] * count)
    np.testing.assert_allclose(ops.segment_reduce(x, segments), exact, rtol=1e-5)
    np.testing.assert_allclose(ops.gather_reduce(x, np.zeros(count, "i4"), segments), exact, 1e-5)
    np.testing.assert_allclose(ops.segment_softmax(x, segments), 1 / count, rtol=1e-5)
    row = x.reshape(1, -1)
    np.testing.assert_allclose(ops.gather_dot(row, [0], row, [0]), exact * width * 0.1, rtol=1e-5)


def test_float16_products_are_added_before_they_are_rounded(ops):
    x, weights = np.float16([300, -300, 1]), np.float16([300, 300, 5])
    segments = Made("Segments.from_offsets", np.array([0, 3]))
    assert ops.gather_reduce(x, [0, 1, 2], segments, weights=weights).tolist() == [5]
    assert ops.gather_dot(x[None], [0], weights[None], [0]).tolist() == [5]


@pytest.mark.parametrize("mode", ["raise", "drop"])
@pytest.mark.parametrize("width", [1, 20])
def test_a_bad_index_raises_and_leaves_out_alone(ops, rng, width, mode):
    """With "drop", its position is in no segment."""
    x, indices, ids = np.ones((9, width), "float32"), rng.integers(0, 9, 3000), np.arange(3000) // 9
    indices[2000], ids[2000] = 9, 400 if mode == "drop" else 0
    segments = Made("Segments", ids, 400, mode=mode)
    for out in (None, np.zeros((400, width), "float32")):
        with pytest.raises(IndexError, match=r"index 9 .* size 9 \(at indices\[2000\]\)"):
            ops.gather_reduce(x, indices, segments, out=out)
    for out in (None, np.zeros(3000, "float32")):
        with pytest.raises(IndexError, match=r"axis 0 of size 9 \(at b_indices\[2000\]\)"):
            ops.gather_dot(x, indices * 0, x, indices, out=out)


def check_softmax(ops, rng, count, row, skew, dtype, log):
    size = int(rng.choice([1, 30, 400]))
    segments, ids = drawn_segments(rng, count, size, skew)
    x = rng.standard_normal((count, *row)) * 4 + rng.choice([0, 1000, -1000])
    x[rng.random(x.shape) < 0.1] = -np.inf
    x[rng.random(x.shape) < 0.001] = rng.choice([np.nan, np.inf])
    x, tolerance = relaid(rng, x.astype(dtype)), TOLERANCES[dtype]
    expected = expect.softmax(x, ids, size, log)
    actual = ops.segment_softmax(x, segments, log=log, out=x if rng.random() < 0.2 else None)
    assert (actual.dtype, actual.shape) == (x.dtype, x.shape)
    least = tolerance if log else np.finfo(dtype).smallest_subnormal
    np.testing.assert_allclose(actual, expected, tolerance, least)


@settings(seeded, max_examples=80)
@given(generators, counts, rows, skews, floats, st.booleans())
def test_segment_softmax_on_anything(ops, rng, count, row, skew, dtype, log):
    check_softmax(ops, rng, count, row, skew, dtype, log)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("row", [(), (4,), (20,)])
def test_segment_softmax_in_every_kernel(ops, rng, row, dtype):
    for skew, log in (("half in one", False), ("dropping", True)):
        check_softmax(ops, rng, 9000, row, skew, dtype, log)


@pytest.mark.parametrize(("dtype", "lowest"), [("float32", -106), ("float64", -748)])
def test_the_exponential_is_right_over_its_whole_range(ops, dtype, lowest):
    pairs = np.linspace([0, 0], [0, lowest], 20_001, dtype=dtype)
    segments = Made("Segments.from_offsets", np.arange(0, pairs.size + 1, 2))
    actual = ops.segment_softmax(pairs.ravel(), segments).reshape(pairs.shape)
    expected = scipy.special.softmax(pairs.astype("longdouble"), 1)
    facts = np.finfo(dtype)
    np.testing.assert_allclose(actual, expected, 4 * facts.eps, facts.smallest_subnormal)


@seeded
@given(generators, counts, rows, skews, floats, floats)
def test_logsumexp_on_anything(ops, rng, count, row, skew, dtype, result_dtype):
    size = int(rng.choice([1, 30, 400]))
    segments, ids = drawn_segments(rng, count, size, skew)
    x = rng.standard_normal((count, *row)) * 4 + rng.choice([0, 1000, -1000])
    x[rng.random(x.shape) < 0.3] = -np.inf
    x[rng.random(x.shape) < 0.01] = rng.choice([np.nan, np.inf])
    x, expected = relaid(rng, x.astype(dtype)), np.full((size, *row), -3, "float64")
    with np.errstate(invalid="ignore"):
        for segment, positions in expect.members(ids, size):
            expected[segment] = np.logaddexp.reduce(x[positions].astype("float64"))
    out = relaid(rng, np.ones_like(expected, result_dtype))
    chosen = {"out": out} if rng.random() < 0.3 else {"dtype": result_dtype}
    actual = ops.segment_reduce(x, segments, reduce="logsumexp", fill_value=-3, **chosen)
    assert (actual.dtype, actual.shape) == (out.dtype, out.shape)
    tolerance = TOLERANCES[result_dtype]
    np.testing.assert_allclose(actual, expected, tolerance, tolerance)


@pytest.mark.parametrize("width", [1, 4, 32])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_terms_that_are_tiny_beside_the_peak_count_in_a_logarithm(ops, dtype, width):
    gaps = np.array([0, 0.01, 0.7, 1.5, 15, 30, 50, 80])
    x = np.stack([-gaps, 0 * gaps, -gaps - 1], 1).reshape(-1, 1).repeat(width, 1).astype(dtype)
    segments = Made("Segments.from_offsets", np.arange(0, len(x) + 1, 3))
    expected = np.logaddexp.reduce(x.astype("float64").reshape(-1, 3, width), 1)
    tolerance = 8 * np.finfo(dtype).eps
    result = ops.segment_reduce(x, segments, reduce="logsumexp")
    np.testing.assert_allclose(result, expected, tolerance)
    np.testing.assert_allclose(
        ops.segment_softmax(x, segments, log=True)[1::3], -expected, tolerance
    )


@pytest.mark.parametrize("width", [1, 8])
def test_weights_that_are_wider_than_x_keep_their_precision(ops, width):
    count = 3000
    x, indices = np.full((1, width), 1000, "float16"), np.zeros(count, "int32")
    segments = Made("Segments.from_offsets", np.array([0, count]))
    weights = np.full(count, 1 / 3e6, "float32")  # a subnormal in float16
    for own in (weights, OnHost(weights), [1 / 3e6] * count):
        result = ops.gather_reduce(x, indices, segments, weights=own)
        assert_same(result, np.ones((1, width), "float16"))
    options = {"weights": weights * np.arange(count, dtype="float32"), "return_arg": True}
    result, arg = ops.gather_reduce(x, indices, segments, reduce="max", **options)
    assert_same(result, np.full((1, width), 0.9995, "float16"))
    assert (arg == count - 1).all()


@pytest.mark.parametrize("mode", ["raise", "drop", "clip", "wrap"])
@pytest.mark.parametrize("layout", ["stepped", "fortran", "plain"])
def test_a_few_rows_of_a_table_that_needs_a_copy(ops, rng, layout, mode):
    table = values(rng, (300, 2, 12), "float16", "add")
    x = {"stepped": table[..., ::2], "fortran": np.asfortranarray(table), "plain": table}[layout]
    (indices, own), (segments, ids) = (
        drawn_indices(rng, 90, 300, mode),
        drawn_segments(rng, 90, 7, "zipf"),
    )
    if mode != "raise":
        indices[5], own[5] = 301, {"drop": 300, "clip": 299, "wrap": 1}[mode]
    rows = np.concatenate([x, x[:1] * 0], dtype="float32")[own]
    for reduce in ("mean", "max"):
        expected, _ = expect.reduced(2 * rows, np.where(own < 300, ids, 7), 7, reduce)
        options = {"reduce": reduce, "weights": np.full(90, 2, "float32"), "mode": mode}
        assert_same(ops.gather_reduce(x, indices, segments, **options), expected.astype("float16"))
    dots = ops.gather_dot(x, indices, x, indices[::-1], mode=mode)
    assert_same(dots, ((rows * rows[::-1]).sum(-1) + 0).astype("float16"))
    indices[7] = 300
    with pytest.raises(IndexError, match="out of range for axis 0 of size 300"):
        ops.gather_reduce(x, indices, segments)


@seeded
@given(generators, st.sampled_from([(), (1,), (300,), (1500,), (7, 5), (0,)]), rows, floats)
def test_gather_dot_on_anything(ops, rng, shape, row, dtype):
    row, mode = row or (1,), str(rng.choice(["raise", "drop", "clip", "wrap"]))
    a, b = (relaid(rng, values(rng, (n, *row), dtype, "add")) for n in (20, 33))
    (a_indices, a_own), (b_indices, b_own) = (
        drawn_indices(rng, own, n, mode) for own, n in ((shape, 20), (shape[-1:], 33))
    )
    a_rows, b_rows = (np.concatenate([own, own[:1] * 0], dtype="float64") for own in (a, b))
    expected = np.asarray((a_rows[a_own] * b_rows[b_own]).sum(-1) + 0, dtype)
    assert_same(ops.gather_dot(a, a_indices, b, b_indices, mode=mode), expected)


@pytest.mark.parametrize("row", [(), (4,)])
def test_a_long_segment_may_start_with_many_masked_scores(ops, row):
    x = np.zeros((456, *row), "float32")
    x[:200] = -np.inf
    result = ops.segment_softmax(x, Made("Segments", np.zeros(456, "int64"), 1))
    assert_same(result, np.where(x == 0, 1 / 256, 0).astype("float32"))
