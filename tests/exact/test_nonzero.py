import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dpops._core.manifest import KERNELS
from tests.support import oracles
from tests.support.data import (
    DTYPES,
    generators,
    guarded,
    maybe_broadcast,
    relaid,
    seeded,
    shapes,
    values,
)
from tests.support.mirror import assert_same

TILE = KERNELS["pack_bits_1_gpu"].tile


def sparse(rng, shape, dtype, density):
    x = values(rng, shape, dtype)
    return np.where(rng.random(shape) < density, x, np.zeros((), dtype))


@seeded
@given(generators, shapes(max_rank=6), st.sampled_from(DTYPES), st.sampled_from(["int64", "int32"]))
def test_any_dtype_shape_and_layout(ops, rng, shape, dtype, index_dtype):
    x = maybe_broadcast(rng, relaid(rng, sparse(rng, shape, dtype, rng.random())))
    assert_same(ops.nonzero(x, dtype=index_dtype), oracles.nonzero(x).astype(index_dtype))


@seeded
@given(generators, shapes(max_rank=6), st.integers(0, 70), st.sampled_from([None, -1, 7]))
def test_size_truncates_or_pads(ops, rng, shape, size, fill_value):
    x = sparse(rng, shape, "int16", 0.5)
    found = oracles.nonzero(x)
    expected = np.empty((x.ndim, size), np.int64)
    expected.T[...] = shape if fill_value is None else fill_value
    expected[:, : found.shape[1]] = found[:, :size]
    results = ops.nonzero(x, size=size, fill_value=fill_value, return_count=True)
    assert_same(results, (expected, np.array(found.shape[1])))


@pytest.mark.parametrize("edge", [16, 64, 256, 1024, 2048, TILE, 2 * TILE, 256 * 256, 1024 * 1024])
def test_sizes_around_every_edge(ops, edge):
    for size in (edge - 1, edge, edge + 1, 70_001):
        x = np.ones(size, bool)
        x[5] = False
        assert_same(ops.nonzero(guarded(x, size % 16)), np.delete(np.arange(size), 5)[None])


def test_more_tiles_than_one_group_scans(ops, rng):
    """TILE² elements take the scan's second level."""
    x = np.zeros(TILE * TILE + 1, bool)
    x[rng.integers(0, x.size, 50_000)] = x[-1] = True
    assert_same(ops.nonzero(x), np.flatnonzero(x)[None])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "shape",
    [
        (3, 17, 33, 29),
        (2, 5, 7, 11, 130),
        (3, 2, 5, 4, 7, 61),
        (2, 70_001),
        (5, 4097, 3),
        (2,) * 15,
    ],
)
def test_high_ranks_and_long_axes(ops, rng, shape, dtype):
    for density in (0.01, 0.6):
        x = guarded(sparse(rng, shape, dtype, density))
        found = oracles.nonzero(x)
        assert_same(ops.nonzero(x, return_count=True), (found, np.array(found.shape[1])))
        assert_same(ops.nonzero(x, size=found.shape[1] // 2), found[:, : found.shape[1] // 2])


@pytest.mark.parametrize(
    ("x", "shape"),
    [
        (np.ones((3, 0, 4)), (3, 0)),
        (np.zeros((2, 2)), (2, 0)),
        (np.array(2.5), (0, 1)),
        (np.array(0.0), (0, 0)),
    ],
)
def test_empty_results(ops, x, shape):
    assert ops.nonzero(x).shape == shape


@pytest.mark.parametrize("repeats", [1, 50])
def test_any_non_zero_bool_byte_is_one_hit(ops, repeats):
    raw = np.tile(np.array([0, 1, 2, 255, 128, 0, 4, 3], np.uint8), repeats)
    assert_same(ops.nonzero(raw.view(bool)), np.flatnonzero(raw)[None])
    assert_same(ops.nonzero(raw.view(bool)[::-1]), np.flatnonzero(raw[::-1])[None])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_what_counts_as_zero(ops, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    hits, zeros = [np.nan, tiny, -tiny, -np.inf], [0.0, -0.0]
    if dtype.startswith("complex"):
        hits, zeros = [*hits, 1j, complex(-0.0, tiny)], [*zeros, complex(-0.0, -0.0)]
    x = np.array((hits + zeros) * 9, dtype)
    expected = np.flatnonzero(([True] * len(hits) + [False] * len(zeros)) * 9)
    assert_same(ops.nonzero(x), expected[None])


@seeded
@given(generators, shapes(min_rank=1), st.sampled_from(DTYPES), st.data())
def test_compress(ops, rng, shape, dtype, data):
    x = relaid(rng, values(rng, shape, dtype))
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    length = x.size if axis is None else shape[axis]
    condition = sparse(
        rng, data.draw(st.integers(0, length + 3)), data.draw(st.sampled_from(DTYPES)), 0.6
    )
    condition[length:] = 0
    expected = np.compress(condition != 0, x, axis)
    assert_same(ops.compress(relaid(rng, condition), x, axis), expected)

    size, count = data.draw(st.integers(0, 6)), expected.shape[axis or 0]
    widths = [(0, 0)] * expected.ndim
    widths[axis or 0] = (0, size)
    padded = np.pad(expected, widths, constant_values=1).take(range(size), axis or 0)
    results = ops.compress(condition, x, axis, size=size, fill_value=1, return_count=True)
    assert_same(results, (padded, np.array(count)))


def test_compress_by_a_mask_of_the_same_shape(ops, rng):
    x, mask = values(rng, (40, 300), "float32"), rng.random((40, 300)) < 0.3
    assert_same(ops.compress(mask, x), x[mask])
    assert_same(ops.compress(mask.T, x.T), x.T[mask.T])


@pytest.mark.parametrize("size", [None, 7, 60_000])
@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((50_001,), 0, "uint8"),
        ((20_000,), 0, "int16"),
        ((33_000, 3), 0, "float32"),
        ((5, 40_000), 1, "complex128"),
        ((3, 700, 130), 1, "float64"),
        ((3, 300_001), 0, "uint8"),
        ((2000, 50), 1, "int32"),
    ],
)
def test_compress_across_tiles_and_strips(ops, rng, shape, axis, dtype, size):
    x, mask = values(rng, shape, dtype), rng.random(shape[axis]) < 0.6
    mask[-1] = True
    expected = np.compress(mask, x, axis)
    if size:
        size = min(size, 2 * shape[axis])
        widths = [(0, size * (own == axis)) for own in range(x.ndim)]
        expected = np.pad(expected, widths, constant_values=9).take(range(size), axis)
    for view in (x, np.asfortranarray(x), x.repeat(2, -1)[..., ::2]):
        assert_same(ops.compress(mask, view, axis, size=size, fill_value=9), expected)


def test_padding_far_longer_than_the_input(ops):
    x, expected = np.array([0, 3, 4], "int32"), np.full(400_000, -1, "int32")
    expected[:2] = 3, 4
    assert_same(ops.compress(x, x, size=400_000, fill_value=-1), expected)
    expected[:2] = 1, 2
    assert_same(ops.nonzero(x, size=400_000, fill_value=-1, dtype="int32"), expected[None])
