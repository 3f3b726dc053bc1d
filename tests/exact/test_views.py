"""Masks and flat indices on views that are large enough for tiles, vectors and bands."""

import numpy as np
import pytest

from tests.support.data import guarded, values
from tests.support.mirror import OnHost, assert_same

# The memory's shape, the view of it, and the axes of the view that a mask covers.
VIEWS = {
    "cropped": ((6, 9, 37), lambda x: x[1:-1, 1:-1, 1:-1], slice(0, 3)),
    "transposed": ((83, 45), lambda x: x.T, slice(0, 2)),
    "transposed backwards": ((19, 70), lambda x: x.T[::-1], slice(0, 2)),
    "planar": ((11, 23, 3), lambda x: x.transpose(2, 0, 1), slice(0, 3)),
    "stepped": ((7, 301), lambda x: x[:, ::2], slice(0, 2)),
    "reversed": ((8300,), lambda x: x[::-1], slice(0, 1)),
    "five axes": ((3, 4, 3, 5, 4), lambda x: x[:, 1:, ::-1, ::2, 1:], slice(0, 5)),
    "pixels": ((53, 57, 3), lambda x: x, slice(0, 2)),
    "pixels without alpha": ((21, 19, 4), lambda x: x[..., :3], slice(0, 2)),
    "transposed pixels": ((70, 20, 3), lambda x: x.transpose(1, 0, 2), slice(0, 2)),
    "rows": ((43, 35), lambda x: x, slice(0, 1)),
    "strided rows": ((30, 5, 8), lambda x: x[:, ::2, ::3], slice(0, 1)),
    "short last axis": ((1700, 5), lambda x: x, slice(1, 2)),
    "middle axis": ((3, 4, 40, 6), lambda x: x[:, 1:], slice(2, 3)),
}
CALLS = [
    ("uint8", "set"),
    ("int16", "max"),
    ("float32", "subtract"),
    ("int64", "multiply"),
    ("complex64", "multiply"),
]
UFUNCS = {"subtract": np.subtract, "multiply": np.multiply, "max": np.maximum}


def drawn(rng, name, dtype):
    shape, view, axes = VIEWS[name]
    x = view(guarded(values(rng, shape, dtype, "add")))
    # Any byte but 0 is true.
    mask = (rng.integers(0, 256, x.shape[axes]) * (rng.random(x.shape[axes]) < 0.4)).astype("uint8")
    return x, (*[slice(None)] * axes.start, mask.view(bool)), axes


def updated(x, index, method, new):
    result = x.copy()
    result[index] = new if method == "set" else UFUNCS[method](x[index], new)
    return result


@pytest.mark.parametrize(("dtype", "method"), CALLS)
@pytest.mark.parametrize("name", VIEWS)
def test_masked_updates(ops, rng, name, dtype, method):
    x, index, axes = drawn(rng, name, dtype)
    selected = x[index].shape
    shared = (*selected[: axes.start], 1, *selected[axes.start + 1 :])
    for shape, copy in (((), False), (shared, True), (selected, False)):
        new = values(rng, shape, dtype, "add") + np.dtype(dtype).type(dtype == "complex64")
        expected = updated(x, index, method, new)
        assert_same(ops.at(x, index, method, np.asarray(new), copy=copy), expected)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex64"])
@pytest.mark.parametrize("name", VIEWS)
def test_updates_of_every_element_and_masked_reads(ops, rng, name, dtype):
    x, index, _ = drawn(rng, name, dtype)
    assert_same(ops.at(x, index, "get"), x[index])
    whole = values(rng, x.shape, dtype, "add")
    for new in (np.asfortranarray(whole), whole[..., :1], whole[(0,) * (x.ndim - 1)][::-1]):
        expected = x - new
        assert_same(ops.at(x, ..., "subtract", new, copy=False), expected)


@pytest.mark.parametrize("shape", [(3, 16_385), (3, 16_386), (9000, 4)])
def test_masked_reads_of_long_and_short_lines(ops, rng, shape):
    x = values(rng, shape, "int8")[:, 1:]
    mask = rng.random(x.shape) < 0.6
    assert_same(ops.at(x, mask, "get"), x[mask])


@pytest.mark.parametrize("name", VIEWS)
def test_a_mask_may_be_any_view(ops, rng, name):
    shape, view, _ = VIEWS[name]
    mask = view(guarded(rng.random(shape) < 0.3))
    x = values(rng, mask.shape, "int16")
    assert_same(ops.at(x, mask, "max", 7), updated(x, mask, "max", 7))
    assert_same(ops.compress(mask, x), x[mask])


@pytest.mark.parametrize(
    "view", [lambda x: x[1:, 1:-1, ::2], lambda x: x.transpose(1, 2, 0), lambda x: x[::-1, :, 1:]]
)
@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_a_strided_array_is_searched_in_bands(ops, rng, view, dtype):
    x = view((rng.random((9, 101, 87)) < 0.01).astype(dtype))
    assert_same(ops.numpy("flatnonzero", x), np.flatnonzero(x))


@pytest.mark.parametrize(
    "index",
    [
        lambda mask: (mask,),
        lambda mask: (mask, None),
        lambda mask: (mask, 1),
        lambda mask: (mask, ..., 1),
        lambda mask: (..., mask, slice(None)),
        lambda mask: (0, slice(None), mask),
        lambda mask: (..., mask, None, 0),
        lambda mask: (None, 1, mask),
    ],
)
def test_values_may_differ_along_any_one_axis(ops, index):
    x, index = np.zeros((3, 3, 3, 3), "int32"), index(np.array([True, False, True]))
    selected = x[index].shape
    for axis, length in enumerate(selected):
        new = np.arange(1, length + 1, dtype="int32").reshape(-1, *[1] * (len(selected) - axis - 1))
        assert_same(ops.at(x, index, "set", new.tolist()), updated(x, index, "set", new))


@pytest.mark.parametrize("name", ["cropped", "transposed", "five axes", "planar"])
def test_flat_indices_into_a_view(ops, rng, name):
    x = drawn(rng, name, "int64")[0]
    ids, far = rng.integers(-x.size, x.size, (2, 3)), rng.integers(-3 * x.size, 3 * x.size, 6)
    assert_same(ops.numpy("take", x, ids.astype("int16")), np.take(x, ids))
    assert_same(ops.numpy("take_along_axis", x, ids[0], None), np.take(x, ids[0]))
    for mode in ("wrap", "clip"):
        assert_same(ops.numpy("take", x, far, mode=mode), np.take(x, far, mode=mode))
    expected, new = x.copy(), np.arange(6)
    expected.flat[ids[0]] = new[3:]
    put = ops.numpy("put_along_axis", x, np.tile(ids[0], 2), new, None, changes=x)
    assert_same(put, expected)
    with pytest.raises(IndexError, match=f"index {x.size} is out of range .* size {x.size}"):
        ops.numpy("put_along_axis", x, OnHost(np.array([0, x.size])), 1, None, changes=x)


def test_one_count_repeats_only_the_start_of_a_view(ops):
    x = np.arange(60).reshape(6, 10).T
    assert_same(ops.numpy("repeat", x, 2, size=15), np.repeat(x, 2)[:15])
    assert_same(ops.numpy("repeat", x, [1], 1, size=4), x[:, :4])
    assert_same(ops.numpy("repeat", x, 0, size=3), np.zeros(3, x.dtype))
    assert_same(ops.numpy("repeat", x, 0), np.repeat(x, 0))
