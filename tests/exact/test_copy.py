"""Strided copies and casts, through a concat of one input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DTYPES, generators, maybe_broadcast, relaid, seeded, shapes, values
from tests.support.mirror import assert_same


def cast(array, dtype):
    with np.errstate(all="ignore"):
        return array.astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_cast_in_vectors_and_singly(ops, rng, dtype):
    for source in ops.among(own for own in DTYPES if np.can_cast(own, dtype, "same_kind")):
        x = values(rng, (3, 21), source)
        if x.dtype.kind in "fc":
            x = x * x.dtype.type(1.001)
        for view in (x, x[::-1, ::2]):
            assert_same(ops.concat([view], dtype=dtype), cast(view, dtype))


@seeded
@given(
    generators,
    shapes(min_rank=1, max_rank=5),
    st.lists(st.sampled_from(DTYPES), min_size=1, max_size=6),
)
def test_inputs_of_any_dtypes_and_strides_into_any_out(ops, rng, shape, dtypes):
    arrays = [maybe_broadcast(rng, relaid(rng, values(rng, shape, dtype))) for dtype in dtypes]
    dtype, axis = np.result_type(*dtypes), [None, *range(len(shape))][rng.integers(len(shape) + 1)]
    expected = np.concatenate([cast(array, dtype) for array in arrays], axis)
    assert_same(
        ops.concat(arrays, axis, dtype=dtype, out=relaid(rng, np.zeros_like(expected))), expected
    )


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((97, 130), (1, 0)),
        ((64, 64), (1, 0)),
        ((5, 3, 1100), (0, 2, 1)),
        ((5, 1100, 3), (0, 2, 1)),
        ((2, 2100), (1, 0)),
        ((4, 45, 7, 70), (3, 1, 0, 2)),
        ((70, 67, 3), (1, 0, 2)),
        ((2,) * 12, range(11, -1, -1)),
    ],
)
def test_transpositions_with_whole_and_ragged_tiles(ops, rng, shape, order, dtype):
    x = values(rng, shape, dtype).transpose(order)
    assert_same(ops.concat([x]), x)


@pytest.mark.parametrize("shape", [(5000, 1), (1500, 2), (700, 3), (9, 1025), (2, 4099)])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_strided_inputs_that_take_turns_along_the_rows(ops, rng, shape, dtype):
    rows, width = shape
    arrays = [
        values(rng, (rows, 2 * width), dtype)[:, ::2],
        values(rng, (width + 1, rows), dtype).T,
        values(rng, (rows, width), "uint8")[::-1],
    ]
    assert_same(ops.concat(arrays, 1), np.concatenate(arrays, 1))


def test_a_bool_is_copied_as_it_is_and_cast_as_one(ops):
    raw = np.array([0, 2, 255, 128, 1] * 8, "uint8")
    assert_same(ops.concat([raw.view(bool)[::-1]]).view("uint8"), raw[::-1])
    for dtype in ("int8", "uint8", "float32"):
        assert_same(ops.concat([raw.view(bool)], dtype=dtype), (raw != 0).astype(dtype))


def test_a_copy_keeps_the_payload_of_a_nan(ops):
    bits = np.arange(0x7F80_0001, 0x7F80_0041, dtype="uint32")
    assert_same(ops.concat([bits.view("float32")[::2]]).view("uint32"), bits[::2])


@pytest.mark.parametrize("count", [1, 64])
def test_float64_is_rounded_once_to_float16(ops, count):
    just_over_a_tie = np.full(count, 1 + 2**-11 + 2**-30)
    expected = np.full(count, 1 + 2**-10, "float16")
    assert_same(ops.concat([just_over_a_tie], dtype="float16"), expected)
    assert_same(
        ops.scatter(np.zeros(count, "float16"), (np.arange(count),), just_over_a_tie), expected
    )
