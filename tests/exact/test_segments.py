"""Making a Segments, and the calls that take one in place of indices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exact.test_scatter import DEFINED
from tests.support import oracles
from tests.support.data import INTEGERS, ORDERING, generators, relaid, seeded, shapes, values
from tests.support.mirror import Made, assert_same
from tests.support.segments import SKEWS, drawn_segments, reduced

NAMES = ("ids", "order", "counts", "offsets")


def attributes_of(ids, size):
    counts = np.bincount(ids, minlength=size + 1)[:size]
    return ids, np.argsort(ids, kind="stable"), counts, np.cumsum([0, *counts])


@pytest.mark.parametrize("skew", SKEWS)
@pytest.mark.parametrize(
    ("count", "size"), [(0, 3), (1, 1), (2, 2), (700, 9), (5000, 70_000), (600_000, 3000)]
)
def test_attributes(ops, rng, count, size, skew):
    segments, ids = drawn_segments(rng, count, size, skew)
    assert_same(ops.attributes(segments, *NAMES), attributes_of(ids, size))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "drop"}, [4, 4, 0, 4, 4]),
        ({"mode": "drop", "wrap_negative": True}, [4, 3, 0, 4, 4]),
        ({"mode": "clip"}, [3, 0, 0, 0, 3]),
        ({"mode": "wrap"}, [1, 3, 0, 3, 0]),
    ],
)
def test_modes(ops, options, expected):
    segments = Made("Segments", np.array([9, -1, 0, -5, 4]), 4, **options)
    assert_same(ops.attributes(segments, *NAMES), attributes_of(np.array(expected), 4))


def test_padding_is_in_no_segment_or_raises(ops):
    ids = np.array([0, -1, 1])
    assert ops.attributes(Made("Segments", ids, 2, mode="drop"), "counts")[0].tolist() == [1, 1]
    with pytest.raises(IndexError, match=r"index -1 is out of range .* \(at ids\[1\]\)"):
        ops.attributes(Made("Segments", ids, 2), "counts")


@pytest.mark.parametrize("dtype", INTEGERS)
def test_any_integer_dtype(ops, dtype):
    expected = attributes_of(np.array([0, 0, 2]), 3)
    for name, args in (("Segments", ([0, 0, 2], 3)), ("Segments.from_offsets", ([0, 2, 2, 3],))):
        segments = Made(name, np.array(args[0], dtype), *args[1:])
        assert_same(ops.attributes(segments, *NAMES), expected)


def test_no_segments(ops):
    for segments, count in (
        (Made("Segments", np.array([0, 5]), 0, mode="drop"), 2),
        (Made("Segments.from_offsets", np.array([0])), 0),
    ):
        x = np.ones((count, 2), "float32")
        assert_same(ops.attributes(segments, *NAMES), attributes_of(np.zeros(count, int), 0))
        assert ops.segment_reduce(x, segments).shape == (0, 2)
        assert_same(ops.segment_softmax(x, segments), x * 0)


@pytest.mark.parametrize(("reduce", "dtype"), DEFINED)
def test_segment_reduce_has_scatters_rules(ops, rng, reduce, dtype):
    for count, row in ((2100, ()), (90, (2, 4))):
        segments, ids = drawn_segments(rng, count, 12, rng.choice(SKEWS))
        x, fill_value = relaid(rng, values(rng, (count, *row), dtype, reduce)), int(count < 100)
        options = {
            "reduce": reduce,
            "return_arg": reduce in ("set", *ORDERING) and rng.random() < 0.5,
        }
        start = np.full((12, *row), fill_value, dtype)
        expected = oracles.scatter(start, (ids,), x, mode="drop", include_self=False, **options)
        options |= {"fill_value": fill_value, "dtype": dtype}
        assert_same(ops.segment_reduce(x, segments, **options), expected)


@settings(seeded, max_examples=60)
@given(generators, shapes(max_rank=2), shapes(max_rank=1), st.sampled_from(SKEWS), st.data())
def test_scatter_and_gather_take_segments_on_any_axis(ops, rng, before, after, skew, data):
    segments, ids = drawn_segments(rng, int(rng.choice([0, 1, 30, 200])), 7, skew)
    reduce, dtype = data.draw(st.sampled_from(DEFINED))
    x = relaid(rng, values(rng, (*before, 7, *after), dtype, reduce))
    updates = relaid(rng, values(rng, (*before, len(ids), *after), dtype, reduce))
    axis = len(before)
    expected = oracles.gather_nd(x, (ids,), 1, axis=axis, mode="drop")
    assert_same(ops.gather_nd(x, segments, axis=axis, fill_value=1), expected)
    options = {"reduce": reduce, "axis": axis, "include_self": rng.random() < 0.5}
    expected = oracles.scatter(x, (ids,), updates, mode="drop", **options)
    out = x if rng.random() < 0.5 else None
    assert_same(ops.scatter(x, segments, updates, out=out, **options), expected)


@pytest.mark.parametrize("skew", SKEWS)
@pytest.mark.parametrize(("count", "size", "width"), [(150_000, 900, 1), (9000, 40_000, 20)])
def test_runs_of_any_length_cross_every_share(ops, rng, count, size, width, skew):
    segments, ids = drawn_segments(rng, count, size, skew)
    x = values(rng, (count, width), "float32", "add")
    for reduce in ("add", "mean", "max"):
        expected, arg = reduced(x, ids, size, reduce, 7)
        assert_same(ops.segment_reduce(x, segments, reduce=reduce, fill_value=7), expected)
    assert_same(ops.segment_reduce(x, segments, reduce="max", return_arg=True)[1], arg)


@pytest.mark.parametrize("width", [1, 8, 33])
@pytest.mark.parametrize("reduce", ["min", "max"])
def test_the_first_of_equal_zeros_wins_in_a_run_of_any_length(ops, rng, reduce, width):
    offsets = np.cumsum([0, 1, 3, 5000, 2, 70, 30_000, 9])
    x = rng.choice(np.array([0.0, -0.0], "float32"), (offsets[-1], width))
    segments, firsts = Made("Segments.from_offsets", offsets), offsets[:-1]
    assert_same(ops.segment_reduce(x, segments, reduce=reduce), x[firsts])
    result, arg = ops.segment_reduce(x, segments, reduce=reduce, return_arg=True)
    assert_same((result, arg), (x[firsts], np.repeat(firsts[:, None], width, 1)))


def test_segment_reduce_into_an_out_that_overlaps_x(ops):
    x, segments = (
        np.arange(8, dtype="float32"),
        Made("Segments.from_offsets", np.array([0, 1, 1, 8])),
    )
    assert_same(ops.segment_reduce(x, segments, fill_value=9, out=x[5:]), np.float32([0, 9, 28]))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("dropped", [0, 0.7])
def test_runs_of_a_segments_need_not_rise_from_one_line_to_the_next(ops, rng, dropped, step):
    """A reversed axis, or dropped positions, put the cells of many tiles out of order."""
    ids = np.where(rng.random(20_000) < dropped, 40, rng.integers(0, 40, 20_000))
    segments = Made("Segments", ids, 40, mode="drop")
    x, updates = np.zeros((8, 40, 9), "int8")[:, ::step], rng.integers(0, 9, (8, 20_000, 9), "int8")
    expected = np.zeros((8, 41, 9), "int8")
    np.add.at(expected, (slice(None), ids), updates)
    assert_same(ops.scatter(x, segments, updates, reduce="add", axis=1, out=x), expected[:, :40])
