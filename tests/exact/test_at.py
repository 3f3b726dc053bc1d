"""`at(x)[index]` against NumPy: values, dtypes and the types of errors."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tests.support.data import DTYPES, generators, is_defined, relaid, seeded, shapes, values
from tests.support.mirror import OnHost, assert_as_numpy, assert_same

UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}
REDUCE = {"subtract": "sub", "multiply": "mul"}
many = settings(seeded, max_examples=300)


def drawn_entry(rng, lengths, points):
    """An entry for the next axes, now and then a wrong one, and how many axes it takes."""
    kind, is_wrong, length = rng.integers(8), rng.random() < 0.03, lengths[0] if lengths else 1
    if kind == 0:
        return [None, None, ..., True, False, np.array(True)][rng.integers(6)], 0
    if kind == 1:
        return int(length if is_wrong or not length else rng.integers(-length, length)), 1
    if kind <= 3:
        start, stop = (None if rng.random() < 0.6 else int(rng.integers(-6, 7)) for _ in "ab")
        return slice(start, stop, [None, None, 2, -1, -3][rng.integers(5)]), 1
    if kind <= 5:
        shape = [n if rng.random() < 0.8 else 1 + is_wrong for n in points[rng.integers(2) :]]
        drawn = np.asarray(rng.integers(-length, max(length, 1) + is_wrong, shape))
        return relaid(rng, drawn.astype(rng.choice(["int64", "int32", "int8"]))), 1
    shape = [n + is_wrong for n in lengths[: rng.integers(1, 4)]]
    mask = np.zeros(shape, bool)
    mask.flat[rng.permutation(mask.size)[: points[-1] if rng.random() < 0.8 else 1]] = True
    return relaid(rng, mask), len(shape)


@st.composite
def indices(draw, rng, shape):
    kind = draw(st.integers(0, 7))
    if kind == 0:
        return draw(arrays.basic_indices(shape, allow_newaxis=True))
    if kind == 1 and shape and 0 not in shape:
        return draw(arrays.integer_array_indices(shape, result_shape=shapes(max_rank=2)))
    if kind == 2:
        return relaid(rng, np.asarray(rng.random(shape[: rng.integers(len(shape) + 1)]) < 0.5))
    entries, axis, points = [], 0, draw(shapes(1, 2))
    while (axis < len(shape) and rng.random() < 0.9) or rng.random() < 0.1:
        entry, taken = drawn_entry(rng, shape[axis:], points)
        entries.append(entry)
        axis += rng.integers(len(shape) + 1) if entry is ... else taken
    return tuple(entries)


def anywhere(rng, index):
    """With some of its arrays on the host, as they are or as lists."""
    if isinstance(index, tuple):
        return tuple(anywhere(rng, entry) for entry in index)
    if isinstance(index, np.ndarray) and rng.random() < 0.3:
        return index.tolist() if index.size and rng.random() < 0.5 else OnHost(index)
    return index


def indexed(x, index):
    """Where the result is empty, NumPy 1 only warns of an index out of range."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Out of bound index", DeprecationWarning)
        try:
            return np.asarray(x[index])
        except DeprecationWarning as warning:
            raise IndexError from warning


def updated(x, index, method, new):
    """float16 is rounded once, not at each update."""
    result = x.astype("float32" if x.dtype == "float16" else x.dtype)
    entries = index if isinstance(index, tuple) else (index,)  # NumPy's last is the last in memory
    index = tuple(own.copy() if isinstance(own, np.ndarray) else own for own in entries)
    with np.errstate(all="ignore"):
        if method == "set":
            result[index] = np.array(new, order="C")
        else:
            UFUNCS[method].at(result, index, np.broadcast_to(new, result[index].shape))
    return result.astype(x.dtype)


@many
@given(generators, shapes(), st.sampled_from(DTYPES), st.data())
def test_get_on_anything(ops, rng, shape, dtype, data):
    x, index = relaid(rng, values(rng, shape, dtype)), data.draw(indices(rng, shape))
    assert_as_numpy(lambda: ops.at(x, anywhere(rng, index), "get"), lambda: indexed(x, index))


@many
@given(
    generators,
    shapes(),
    st.sampled_from(DTYPES),
    st.sampled_from(["set"] * 3 + [*UFUNCS]),
    st.data(),
)
def test_updates_on_anything(ops, rng, shape, dtype, method, data):
    reduce = REDUCE.get(method, method)
    if not is_defined(reduce, dtype):
        method = reduce = "set"
    x, index = relaid(rng, values(rng, shape, dtype, reduce)), data.draw(indices(rng, shape))
    try:
        selected = indexed(x, index).shape
    except IndexError:
        with pytest.raises(TypeError if (method, dtype) == ("subtract", "bool") else IndexError):
            ops.at(x, index, method, x.dtype.type(1))
        return
    own_shape = [
        n if rng.random() < 0.9 else 1 for n in selected[rng.integers(len(selected) + 1) :]
    ]
    new = relaid(rng, values(rng, own_shape, dtype, reduce))
    if method in ("min", "max") and x.dtype.kind == "f":  # NumPy leaves open which zero wins
        x[x == 0], new[new == 0] = 0, 0
    options = {"copy": rng.random() < 0.5}
    assert_as_numpy(
        lambda: ops.at(x, anywhere(rng, index), method, anywhere(rng, new), **options),
        lambda: updated(x, index, method, new),
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["set", *UFUNCS])
def test_every_update_of_slices_and_under_masks(ops, rng, method, dtype):
    reduce = REDUCE.get(method, method)
    x, new = (values(rng, (37, 61), dtype, reduce) for _ in range(2))
    if not is_defined(reduce, dtype):
        with pytest.raises(TypeError, match="not defined"):
            ops.at(x, ..., method, new)
        return
    if x.dtype.kind == "f":
        x[x == 0], new[new == 0] = 1, 2
    mask, one = rng.random(x.shape) < 0.05, new[0, :1]
    for (index, own), copy in itertools.product(
        ((..., new), (np.s_[1:, ::2], one), (mask, one)), (True, False)
    ):
        ours, numpys = (
            partial(ops.at, x, index, method, own, copy=copy),
            partial(updated, x, index, method, own),
        )
        assert_as_numpy(ours, numpys)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DTYPES)
def test_set_casts_as_assignment_does_and_add_as_same_kind(ops, source):
    new = np.array([0, 1.75, 100, 0.5, -0.0] * 4).astype(source)
    for dtype in ops.among(DTYPES):
        x, ids = np.ones(40, dtype), np.arange(20) * 2
        for index, own in ((ids, new), (np.s_[:20], new), (ids, OnHost(new))):
            expected = x.copy()
            expected[index] = new
            assert_same(ops.at(x, index, "set", own), expected)
        if not np.can_cast(source, dtype, "same_kind"):
            with pytest.raises(TypeError, match="same_kind"):
                ops.at(x, ids, "add", new)


def test_the_top_half_of_uint64_takes_floats(ops):
    assert ops.at(np.zeros(1, "uint64"), ..., "set", np.float32([1.5 * 2**63])).tolist() == [
        3 << 62
    ]


def test_values_and_masks_that_overlap_x_act_as_if_copied(ops, rng):
    for method in ("set", "add"):
        x = np.arange(5000)
        expected = updated(x, np.s_[1:], method, x[:-1].copy())
        assert_same(ops.at(x, np.s_[1:], method, x[:-1], copy=False), expected)
    x = rng.random(5000) < 0.5
    expected = x & ~x[::-1]
    assert_same(ops.at(x, x[::-1], "set", False, copy=False), expected)


def test_mode_applies_to_arrays_alone(ops):
    x = np.arange(6).reshape(2, 3)
    assert ops.at(x, (1, [0, 7]), "get", mode="fill", fill_value=-1).tolist() == [3, -1]
    assert ops.at(x, (1, [0, 7]), "add", 10, mode="clip")[1].tolist() == [13, 4, 15]
    with pytest.raises(IndexError, match="index 2 is out of range for axis 0 of size 2"):
        ops.at(x, (2, [0]), "get", mode="clip")


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ((0, 0, 0), "too many indices"),
        ((..., ...), "only one ellipsis"),
        (1.0, "got 1.0"),
        ("a", "got 'a'"),
        ([0.5], "an array of float64"),
        (np.zeros(1, "float32"), "integers or bools, got float32"),
        (np.ones(3, bool), r"mask of shape \(3,\) does not match axis 0 of size 2"),
        ((0, np.ones(2, bool)), "does not match axis 1 of size 3"),
        (([0, 1], [0, 1, 2]), "must broadcast together"),
        ((None, slice(None), [1, 3]), r"index 3 .* axis 1 of size 3 \(at index\[2\]\[1\]\)"),
    ],
)
def test_a_refusal_names_its_cause(ops, index, cause):
    x = np.zeros((2, 3), "float32")
    with pytest.raises(IndexError):
        x[index]
    for call in (("get",), ("set", 1), ("add", np.ones(2, "float32"))):
        with pytest.raises(IndexError, match=f"^at: .*{cause}"):
            ops.at(x, index, *call)


def test_an_array_of_rank_0_is_checked_even_where_nothing_is_selected(ops):
    with pytest.raises(IndexError, match="index 5 is out of range"):
        ops.at(np.zeros((2, 3), "int32"), (np.array(5), np.zeros(0, "int64")), "get")


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("place", [np.asarray, OnHost])
@pytest.mark.parametrize("index", [[1, 2], slice(1, None)])
def test_wider_integers_are_compared_before_they_are_cast(ops, index, place, copy):
    x, far = np.array([0, 5, 7], "int32"), np.array([2**63 - 1, 2**32])
    assert ops.at(x, index, "min", place(far), copy=copy).tolist() == [0, 5, 7]
    assert ops.at(x, index, "max", place(np.array([-(2**32) + 9, 8])), copy=copy).tolist() == [
        0,
        5,
        8,
    ]


def test_without_wrap_negative_an_array_does_not_count_from_the_end(ops):
    x, ids = np.arange(6).reshape(3, 2), np.array([0, -1])
    options = {"wrap_negative": False, "mode": "drop"}
    assert ops.at(x, (ids, -1), "get", fill_value=9, **options).tolist() == [1, 9]
    for method in ("set", *UFUNCS):
        assert_same(ops.at(x, ids, method, 2, **options), updated(x, [0], method, 2))
        with pytest.raises(IndexError, match="index -1 is out of range"):
            ops.at(x, ids, method, 2, wrap_negative=False, copy=False)


@pytest.mark.parametrize("index", [0, [0], np.array([True, False]), slice(1)])
@pytest.mark.parametrize(
    ("value", "error"),
    [
        (np.float64("nan"), ValueError),
        (OnHost(np.array(np.nan, "float32")), ValueError),
        (np.float16("inf"), OverflowError),
        (np.float32(1e10), OverflowError),
        (np.int64(2**40), OverflowError),
    ],
)
def test_set_refuses_a_numpy_scalar_that_an_integer_cannot_hold(ops, index, value, error):
    with pytest.raises(error, match=r"^at: values holds .* does not fit int32"):
        ops.at(np.zeros(2, "int32"), index, "set", value, copy=False)


@pytest.mark.parametrize("index", [range(0), range(3), range(2, -4, -2), range(1, 2, 10**30)])
def test_a_range_is_an_array(ops, index):
    x = np.arange(3)
    assert_same(ops.at(x, index, "get"), x[list(index)])
