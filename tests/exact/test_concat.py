import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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

QUANTIZED = ["int8", "uint8", "int32", "float16", "float32"]


@st.composite
def joinable_shapes(draw):
    shape = draw(st.sampled_from([(), (), (40,)])) + draw(shapes(min_rank=1, max_rank=3))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    at = axis % len(shape)
    lengths = draw(st.lists(st.integers(0, 20), min_size=1, max_size=7))
    return [(*shape[:at], n, *shape[at + 1 :]) for n in lengths], draw(
        st.sampled_from([axis] * 5 + [None])
    )


@seeded
@given(generators, joinable_shapes(), st.sampled_from(DTYPES))
def test_concat_on_anything(ops, rng, joinable, dtype):
    own_shapes, axis = joinable
    arrays = [maybe_broadcast(rng, relaid(rng, values(rng, shape, dtype))) for shape in own_shapes]
    expected = np.concatenate(arrays, axis)
    out = relaid(rng, np.zeros_like(expected)) if rng.random() < 0.5 else None
    assert_same(ops.concat(arrays, axis, out=out), expected)


@seeded
@given(generators, joinable_shapes(), st.sampled_from(QUANTIZED), st.sampled_from(["onnx", "acl"]))
def test_concat_quantized_on_anything(ops, rng, joinable, dtype, rounding):
    own_shapes, axis = joinable
    arrays = [relaid(rng, values(rng, shape, rng.choice(QUANTIZED))) for shape in own_shapes]
    scales = rng.choice([0.5, 0.1, 0.037, 3.0, -0.25, 1e-7], len(arrays)).tolist()
    zero_points = rng.integers(-5, 130, len(arrays)).tolist()
    options = {"axis": axis, "dtype": dtype, "rounding": rounding}
    options |= {
        "out_scale": float(rng.choice([1, 0.3, 0.07, 2])),
        "out_zero_point": int(rng.integers(100)),
    }
    expected = oracles.concat_quantized(arrays, scales, zero_points, **options)
    out = relaid(rng, np.zeros_like(expected)) if rng.random() < 0.5 else None
    assert_same(ops.concat_quantized(arrays, scales, zero_points, out=out, **options), expected)


@pytest.mark.parametrize("count", [1, 2, 4, 5, 16, 17, 64, 65, 1100])
@pytest.mark.parametrize("rows", [1, 3, 50])
def test_any_number_of_inputs_each_with_its_own_scale(ops, rng, count, rows):
    whole = values(rng, (rows, 9 * count), "int8")
    arrays = [whole[:, 9 * n : 9 * n + 1 + n % 9] for n in range(count)]
    scales = rng.uniform(0.01, 2, count).tolist()
    assert_same(ops.concat(arrays, 1), np.concatenate(arrays, 1))
    expected = oracles.concat_quantized(arrays, scales, axis=1, out_scale=0.7)
    assert_same(ops.concat_quantized(arrays, scales, axis=1, out_scale=0.7), expected)


@pytest.mark.parametrize(("dtype", "rows"), [("uint8", 3), ("uint8", 300), ("float32", 70)])
def test_every_width_beside_every_other(ops, rng, dtype, rows):
    arrays = [values(rng, (rows, width), dtype) for width in range(1, 18)]
    for left in arrays:
        for right in arrays:
            expected = np.concatenate([left, right], 1)
            out = guarded(np.zeros_like(expected), 16)
            assert_same(ops.concat([left, right], 1, out=out), expected)


@pytest.mark.parametrize(
    ("rows", "widths"), [(1, [300_001, 7, 123_456]), (20_000, [3, 5, 7, 2]), (77, [700, 1, 333])]
)
def test_across_tiles_and_cores(ops, rng, rows, widths):
    arrays = [values(rng, (rows, width), "int32") for width in widths]
    assert_same(ops.concat(arrays, 1), np.concatenate(arrays, 1))


@pytest.mark.parametrize("dtype", QUANTIZED)
@pytest.mark.parametrize("rows", [2, 50])
def test_every_quantized_dtype_to_every_other(ops, rng, dtype, rows):
    arrays = [values(rng, (rows, 11), source) for source in QUANTIZED]
    options = {"axis": 1, "out_scale": 0.3, "out_zero_point": 3, "dtype": dtype}
    for inputs in (arrays, arrays[:2], arrays[2:]):
        expected = oracles.concat_quantized(inputs, 0.7, 2, **options)
        assert_same(ops.concat_quantized(inputs, 0.7, 2, **options), expected)


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex64"])
def test_narrow_columns_of_any_dtype_and_strides(ops, rng, dtype):
    rows, kinds = 20_011, [dtype, "bool", "int16", dtype, "uint8", dtype]
    arrays = [relaid(rng, values(rng, (rows, 1 + n % 2), own)) for n, own in enumerate(kinds)]
    for own in (arrays, arrays + arrays[1:3], [*arrays, np.broadcast_to(arrays[0][:1], (rows, 2))]):
        assert_same(ops.concat(own, axis=1), np.concatenate(own, 1))


def test_dtype_casts_directly_not_through_the_promoted_one(ops):
    arrays = [np.array([2**53 + 1], dtype) for dtype in ("int64", "uint64")]
    assert ops.concat(arrays, dtype="int64").tolist() == [2**53 + 1] * 2


def test_out_is_not_broadcast_to(ops):
    with pytest.raises(ValueError, match=r"shape \(2,\), got \(3, 2\)"):
        ops.concat([np.ones(1, int)] * 2, out=np.zeros((3, 2), int))


def test_out_may_overlap_the_inputs(ops):
    x = np.arange(9000)
    assert_same(ops.concat([x[5000:], x[:5000]], out=x), np.roll(np.arange(9000), 4000))


@pytest.mark.parametrize(("rounding", "expected"), [("onnx", [1, 3, 3, 5]), ("acl", [2, 2, 4, 4])])
def test_the_two_roundings(ops, rounding, expected):
    codes = np.array([1, 3, 5, 7], "uint8")
    result = ops.concat_quantized([codes], 0.5, out_zero_point=1, rounding=rounding)
    assert result.tolist() == expected


@pytest.mark.parametrize("out_scale", [0.3, 1e-3, 7.0, 3e38])
def test_division_is_correctly_rounded(ops, rng, out_scale):
    """A ratio of the scales, or an approximate division, is often off in the last bit."""
    x = rng.standard_normal(50_000, "float32")
    expected = oracles.concat_quantized([x], 0.7, 3, out_scale=out_scale)
    assert_same(ops.concat_quantized([x], 0.7, 3, out_scale=out_scale), expected)
