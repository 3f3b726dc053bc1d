"""Every route of `at` follows the rule for dtypes: compute in the promoted type, and cast once."""

import operator
import zlib

import numpy as np
import pytest

from tests.support.data import DTYPES, FLOATS, guarded
from tests.support.mirror import OnHost, assert_same

ON_INTEGERS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "min": min,
    "max": max,
}
ON_FLOATS = ON_INTEGERS | {"min": np.minimum, "max": np.maximum}
SIZE = 21  # a vector and a ragged end


def far_values(rng, size, dtype):
    """Each dtype's ends, and what lies just outside those of the narrower ones."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = (far_values(rng, size, dtype.char.lower()) for _ in range(2))
        return np.stack([*parts], -1).view(dtype)[:, 0]
    if dtype.kind == "f":
        limits = [np.finfo(own) for own in FLOATS if np.can_cast(own, dtype)]
        ends = [float(end) for own in limits for end in (own.max, own.tiny, own.smallest_subnormal)]
        sizes = [0, 0.1, 1, 3, *ends, *(end / 3 for end in ends)]
        return (rng.choice(sizes, size) * rng.choice([1, -1], size)).astype(dtype)
    near = [
        (sign << bits) + step
        for bits in (0, 7, 8, 15, 31, 32, 63)
        for sign in (1, -1)
        for step in (-1, 0)
    ]
    drawn = np.array([number % 2**64 for number in near], "uint64")
    return rng.choice(drawn, size).astype(dtype)


def assert_updated(result, old, new, method):
    """Each element met one value."""
    if old.dtype.kind in "biu":
        exact = list(map(ON_INTEGERS[method], old.tolist(), new.tolist()))
        assert_same(result, np.array([own % 2**64 for own in exact], "uint64").astype(old.dtype))
        return
    working = np.promote_types(old.dtype, new.dtype)
    old, new = old.astype(working), new.astype(working)
    expected = ON_FLOATS[method](old, new).astype(result.dtype)
    limits, scale = np.finfo(result.dtype), 0
    if method in ("add", "subtract"):  # the bound for sums
        scale = 1e-5 * np.abs(old.astype("complex128")) + 1e-5 * np.abs(new.astype("complex128"))
    elif result.dtype.kind == "c":  # a part may cancel, and NumPy may fuse its two products
        scale = 4 * float(limits.eps) * np.abs(old.astype("complex128")) * np.abs(new)
        is_in_range = scale < float(limits.eps) * float(np.finfo(working).max)
        result, expected, scale = result[is_in_range], expected[is_in_range], scale[is_in_range]
    for part in (np.real, np.imag):
        ours, numpys = part(result).astype("float64"), part(expected).astype("float64")
        last_place = float(limits.eps) * np.abs(numpys) + float(limits.smallest_subnormal)
        slack = (scale + last_place) * (method not in ("min", "max"))
        is_close = np.isfinite(numpys) & (np.abs(ours - numpys) <= slack)
        assert ((ours == numpys) | is_close).all(), (old, new, result, expected)


def routes(rng):
    """An index into 2 * SIZE elements, and whether it may take a value for each that it selects."""
    mask = rng.permutation(2 * SIZE) < SIZE
    ids = rng.permutation(2 * SIZE)[:SIZE]
    return [(ids, True), (np.s_[:SIZE], True), (np.s_[::-2], True), (mask, True), (mask, False)]


@pytest.mark.parametrize("method", ON_INTEGERS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_values_of_every_dtype(ops, request, dtype, method):
    rng = np.random.default_rng(zlib.crc32(request.node.name.encode()))
    is_refused = (dtype, method) == ("bool", "subtract") or (
        "complex" in dtype and method in ("min", "max")
    )
    for values_dtype in ops.among(DTYPES):
        for index, takes_many in routes(rng):
            x = guarded(far_values(rng, 2 * SIZE, dtype))
            old, new = x.copy(), far_values(rng, SIZE if takes_many else 1, values_dtype)
            given, copy = OnHost(new) if rng.random() < 0.3 else new, bool(rng.random() < 0.5)
            if is_refused or not np.can_cast(values_dtype, dtype, "same_kind"):
                with pytest.raises(TypeError), np.errstate(over="ignore"):
                    ops.at(x, index, method, given, copy=copy)
                continue
            with np.errstate(all="ignore"):
                result = ops.at(x, index, method, given, copy=copy)
                assert_updated(result[index], old[index], np.broadcast_to(new, SIZE), method)
            result[index] = old[index]
            assert_same(result, old)


@pytest.mark.parametrize("index", [[0, 1], np.s_[:], np.array([True, True])])
def test_python_floats_are_not_narrowed_first(ops, index):
    halves = np.float16([0, 0.001])
    assert_same(ops.at(halves, index, "multiply", 65536.0), np.float16([0, 65.56]))
    assert_same(ops.at(np.float16([-6e4, 0]), index, "add", 7e4), np.float16([1e4, np.inf]))


@pytest.mark.parametrize("index", [[0, 1], np.s_[:], np.array([True, True])])
def test_a_float64_factor_may_lie_outside_float32(ops, index):
    for factor in (np.array(1e50), 1e50):
        result = ops.at(np.float32([0, 1e-30]), index, "multiply", factor)
        assert_same(result, np.float32([0, 1e20]))


@pytest.mark.parametrize("index", [[0, 1], np.s_[:], np.array([True, True])])
@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_signed_and_unsigned_are_compared_by_value(ops, dtype, index):
    x = np.array([5, -5], dtype)
    assert ops.at(x, index, "min", np.uint64([2**64 - 1])).tolist() == [5, -5]
    assert ops.at(x, index, "max", np.uint64([3])).tolist() == [5, 3]


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("working", ["float32", "float64"])
def test_float16_is_rounded_once_to_even_and_misses_keep_their_bits(ops, working, step):
    """The kernels convert it by its bits. The factors make ties, and near ties, at every scale."""
    bits = np.arange(0, 1 << 16, 61, dtype="uint16")
    x = (
        np.append(bits, np.uint16([1, 0x3FF, 0x7BFF, 0x7C00, 0xFC00]))
        .repeat(step)
        .view("float16")[::step]
    )
    mask = np.arange(x.size) % 7 > 0
    for factor in np.array([0.5, 1.5, 1.5 + np.finfo(working).eps, 1 + 2**-11], working):
        with np.errstate(all="ignore"):
            expected = np.where(mask, (x.astype(working) * factor).astype("float16"), x)
        missed = x[~mask].view("uint16")
        result = ops.at(x, mask, "multiply", np.array(factor), copy=False)
        assert_same(result, expected)
        assert_same(result[~mask].view("uint16"), missed)
