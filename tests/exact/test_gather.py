import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exact.indices import element_indices, nd_indices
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


def check(ops, name, rng, x, indices, rules):
    try:
        expected = getattr(oracles, name)(x, indices, fill_value=1, **rules)
    except IndexError:
        with pytest.raises(IndexError):
            getattr(ops, name)(x, indices, **rules)
        return
    out = relaid(rng, np.zeros_like(expected)) if rng.random() < 0.5 else None
    assert_same(getattr(ops, name)(x, indices, fill_value=1, out=out, **rules), expected)


@seeded
@given(generators, shapes(max_rank=5), st.sampled_from(DTYPES), st.data())
def test_gather_nd_on_anything(ops, rng, shape, dtype, data):
    x = maybe_broadcast(rng, relaid(rng, values(rng, shape, dtype)))
    check(ops, "gather_nd", rng, x, *data.draw(nd_indices(rng, shape)))


@seeded
@given(generators, shapes(min_rank=1, max_rank=5), st.sampled_from(DTYPES), st.data())
def test_gather_elements_on_anything(ops, rng, shape, dtype, data):
    x = maybe_broadcast(rng, relaid(rng, values(rng, shape, dtype)))
    check(ops, "gather_elements", rng, x, *data.draw(element_indices(rng, shape)))


OPENVINO_SHAPES = [
    *itertools.product([(2, 2), (2, 3, 4)], [(2, 1), (2, 1, 1)], [0, 1]),
    *itertools.product(
        [(15, 12, 20, 15, 2), (15, 12, 18, 7, 17)], [(15, 12, 2), (15, 12, 5, 9, 1, 3)], [0, 1, 2]
    ),
]


@pytest.mark.parametrize(("shape", "index_shape", "batch_dims"), OPENVINO_SHAPES)
def test_shapes_that_openvino_tests(ops, rng, shape, index_shape, batch_dims):
    indices = rng.integers(0, shape[batch_dims : batch_dims + index_shape[-1]], index_shape)
    batches = np.indices(index_shape[:-1], sparse=True)[:batch_dims]
    for dtype in ("float32", "float16", "int64", "int32", "int16", "int8", "uint8"):
        x = values(rng, shape, dtype)
        expected = x[(*batches, *np.moveaxis(indices, -1, 0))]
        for index_dtype in ("int32", "int64"):
            assert_same(
                ops.gather_nd(x, indices.astype(index_dtype), batch_dims=batch_dims), expected
            )


@pytest.mark.parametrize("width", [*range(1, 18), 31, 32, 33, 64, 65, 255, 256, 257, 1025, 40_001])
def test_every_row_width_across_tiles(ops, rng, width):
    x, ids = values(rng, (50, width), "uint8"), rng.integers(0, 50, 3 + 60_000 // width)
    out = guarded(np.zeros((ids.size, width), "uint8"), 16 * (width % 2))
    assert_same(ops.gather_nd(x, (ids,), out=out), x[ids])


@pytest.mark.parametrize("width", [1023, 1024, 2047, 2049, 5003])
@pytest.mark.parametrize("dtype", ["int64", "complex128"])
def test_rows_of_wide_words_about_as_long_as_a_tile(ops, rng, width, dtype):
    x, ids = values(rng, (5, width), dtype), rng.integers(0, 5, 9)
    assert_same(ops.gather_nd(x, (ids,)), x[ids])


def test_negative_indices_count_from_the_end(ops):
    assert ops.gather_nd(np.array([7, 8, 9]), ([-3, -1, 0, 2],)).tolist() == [7, 9, 7, 9]


def test_an_unsigned_index_is_never_negative(ops):
    x, huge = np.array([7, 8, 9]), np.array([[2], [2**64 - 1]], np.uint64)
    assert ops.gather_nd(x, huge[:1]).tolist() == [9]
    assert ops.gather_nd(x, huge, mode="clip").tolist() == [9, 9]
    assert ops.gather_nd(x, huge, mode="wrap").tolist() == [9, 7]
    with pytest.raises(IndexError, match=f"index {2**64 - 1} "):
        ops.gather_nd(x, huge)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("mode", ["clip", "wrap", "fill"])
def test_extreme_indices_do_not_overflow(ops, dtype, mode):
    x, limits = np.arange(300 * 7).reshape(300, 7), np.iinfo(dtype)
    indices = np.array(list(itertools.product([limits.min, -1, 100, limits.max], repeat=2)), dtype)
    assert_same(ops.gather_nd(x, indices, mode=mode), oracles.gather_nd(x, indices, mode=mode))


def test_each_coordinate_is_checked_not_the_flat_offset(ops):
    with pytest.raises(IndexError, match=r"index 3 .* axis 1 of size 3 \(at indices\[0, 1\]\)"):
        ops.gather_nd(np.zeros((2, 3), int), np.array([[0, 3]]))


def test_the_error_names_the_first_bad_index(ops, rng):
    x, indices = np.zeros((64, 64), "float32"), rng.integers(0, 64, (30_000, 2))
    indices[[12_345, 12_346, 29_999], [1, 0, 0]] = 70, -65, 99
    message = "index 70 is out of range for axis 1 of size 64 "
    with pytest.raises(IndexError, match=message + r"\(at indices\[12345, 1\]\)"):
        ops.gather_nd(x, indices, out=np.ones(30_000, "float32"))
    with pytest.raises(IndexError, match=message + r"\(at indices\[1\]\[12345\]\)"):
        ops.gather_nd(x, tuple(indices.T))


def test_more_coordinates_and_axes_than_one_pass_takes(ops, rng):
    x = values(rng, (2, 3) * 4, "int16").transpose(rng.permutation(8))
    indices = rng.integers(-3, 4, (2, 3, 2, 3, 2, 7)).transpose(4, 3, 2, 1, 0, 5)
    expected = oracles.gather_nd(x, indices, mode="fill")
    assert_same(ops.gather_nd(x, indices, mode="fill"), expected)
    assert_same(ops.gather_nd(x, indices, mode="wrap"), oracles.gather_nd(x, indices, mode="wrap"))


def test_out_may_overlap_the_data_or_the_indices(ops, rng):
    x, ids = rng.permutation(5000), rng.permutation(5000)
    expected = x[ids]
    assert_same(ops.gather_nd(x.copy(), (ids.copy(),)), expected)
    own_x, own_ids = x.copy(), ids.copy()
    assert_same(ops.gather_nd(own_x, (ids,), out=own_x), expected)
    assert_same(ops.gather_nd(x, (own_ids,), out=own_ids[::-1]), expected)
