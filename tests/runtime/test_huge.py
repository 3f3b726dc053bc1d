"""Each operation past 2^31 elements, and addresses past 4 GB. Run with `pytest tests -m huge`."""

import dpnp
import numpy as np
import pytest

import dpops
import dpops.numpy as dp
from dpops._sycl.compat import tensor

pytestmark = [pytest.mark.huge, pytest.mark.unpoisoned]
PAST_31, PAST_32 = 2**31 + 4099, 2**32 + 4099
MARKS = [5, 2**31 - 1, 2**31, PAST_31 - 1]


@pytest.fixture(autouse=True)
def release_memory(profile):
    yield
    dpops.release_pool()


def marked(size, places, dtype="uint8"):
    """Zeros, with 1, 2, 3... at these places. Written by dpnp, so dpops is not its own witness."""
    x = tensor.empty(size, dtype=dtype)
    x.usm_data.memset(0)
    for number, place in enumerate(places, 1):
        x[place] = number
    return x


def marks_of(array):
    flat = tensor.asnumpy(array.get_array() if isinstance(array, dpnp.ndarray) else array).ravel()
    places = np.flatnonzero(flat)
    return dict(zip(places.tolist(), flat[places].tolist(), strict=True))


def numbered(places):
    return {place: number for number, place in enumerate(places, 1)}


def repeated(value, count):
    return tensor.broadcast_to(tensor.asarray(value), (count,))


def test_nonzero_and_compress():
    places = [*MARKS, 2**32 - 1, 2**32, PAST_32 - 1]
    x = marked(PAST_32, places)
    assert dpnp.asnumpy(dpops.nonzero(x)).tolist() == [places]
    found = dpnp.asnumpy(dpops.nonzero(tensor.reshape(x, (5, -1))))
    assert found.tolist() == np.array(np.unravel_index(places, (5, PAST_32 // 5))).tolist()
    assert dpnp.asnumpy(dpops.compress(x, x)).tolist() == list(range(1, 8))


def test_nonzero_counts_past_31_bits():
    x = tensor.empty(PAST_31, dtype="uint8")
    x.usm_data.memset(1)
    assert int(dpops.nonzero(x, size=3, return_count=True)[1]) == PAST_31


def test_gather_from_a_huge_array():
    x = marked(PAST_32, [*MARKS, PAST_32 - 1])
    assert dpnp.asnumpy(dpops.gather_nd(x, ([*MARKS, -1, 6],))).tolist() == [1, 2, 3, 4, 5, 0]


def test_gather_a_huge_result():
    rows = tensor.reshape(marked(2**31 + 2, [7, 2**31 + 1]), (2, -1))
    assert marks_of(dpops.gather_nd(rows, ([1, 0],))) == {2**30: 2, 2**30 + 8: 1}


def test_gather_at_huge_indices():
    x = tensor.reshape(marked(PAST_31, MARKS), (-1, 1))
    indices = tensor.reshape(repeated(0, PAST_31), (-1, 1))
    assert marks_of(dpops.gather_elements(x, indices, axis=1)) == numbered(MARKS)


@pytest.mark.parametrize("reduce", ["set", "add", "max"])
def test_scatter_into_a_huge_array(reduce):
    places = [*MARKS, PAST_32 - 1]
    result = dpops.scatter((PAST_32,), (places,), np.arange(1, 6, dtype="uint8"), reduce=reduce)
    assert marks_of(result) == numbered(places)


def test_scatter_huge_updates():
    rows = tensor.reshape(marked(2**31 + 2, [7, 2**31 + 1]), (2, -1))
    assert marks_of(dpops.scatter(rows.shape, ([1, 0],), rows)) == {2**30: 2, 2**30 + 8: 1}


def test_scatter_at_huge_indices():
    total = dpops.scatter((2,), (repeated(1, PAST_31),), 1, reduce="add")
    assert dpnp.asnumpy(total).tolist() == [0, PAST_31]


def test_concat():
    x = marked(PAST_31, MARKS)
    assert marks_of(dpops.concat([x, x])) == numbered(MARKS) | numbered(
        np.add(MARKS, PAST_31).tolist()
    )
    assert marks_of(dpops.concat_quantized([x], 1)) == numbered(MARKS)
    column = tensor.reshape(x, (-1, 1))
    assert sorted(marks_of(dpops.concat([column, column], 1)))[-2:] == [
        2 * PAST_31 - 2,
        2 * PAST_31 - 1,
    ]


def tall_floats():
    """Rows of 64 float16, past 2^31 elements and 4 GB. The last two are 1 and 2, the others 0."""
    rows = 2**25 + 3
    x = tensor.empty((rows, 64), dtype="float16")
    x.usm_data.memset(0)
    x[-2], x[-1] = 1, 2
    return x


def test_fused_gathers_from_a_huge_array():
    x, picks = tall_floats(), [-1, -2, 0, -1]
    bags = dpops.gather_reduce(x, picks, dpops.Segments([1, 0, 0, 1], 2), weights=[1, 2, 3, 4])
    assert dpnp.asnumpy(bags).tolist() == [[2] * 64, [10] * 64]
    assert dpnp.asnumpy(dpops.gather_dot(x, picks, x, [-1] * 4)).tolist() == [256, 128, 0, 256]


def test_segments_of_a_huge_array():
    x = tall_floats()
    segments = dpops.Segments.from_offsets([0, 5, len(x) - 2, len(x)])
    assert dpnp.asnumpy(dpops.segment_reduce(x, segments)).tolist() == [[0] * 64] * 2 + [[3] * 64]
    shares = dpops.segment_softmax(x, segments).get_array()
    assert np.allclose(tensor.asnumpy(shares[:5]), 0.2, 1e-3)
    assert np.allclose(tensor.asnumpy(shares[-2:]).T, np.array([1, np.e]) / (1 + np.e), 1e-3)


def test_at_through_a_huge_mask():
    x = marked(PAST_31, MARKS)
    mask = tensor.usm_ndarray(x.shape, "bool", buffer=x.usm_data)
    assert marks_of(dpops.at(x)[mask].add(10)) == {at: n + 10 for at, n in numbered(MARKS).items()}
    assert dpnp.asnumpy(dpops.at(x)[mask].get()).tolist() == [1, 2, 3, 4]


def test_repeat_rows_into_a_huge_result():
    rows = tensor.reshape(marked(3 * 64, [64 + 7]), (3, 64))
    assert marks_of(dp.repeat(rows, [2**25, 2, 1], 0)) == {2**31 + 7: 1, 2**31 + 71: 1}


@pytest.mark.parametrize("profile", ["cpu"], indirect=True)
def test_repeat_numbers_into_a_huge_result(profile):
    """On a GPU this takes 16 GB of scratch, which is past a test machine's largest allocation."""
    result = dp.repeat(dpnp.asarray([0, 1, 0, 2], dtype="uint8"), [2**31 - 1, 2, 4000, 1])
    assert marks_of(result) == {2**31 - 1: 1, 2**31: 1, 2**31 + 4001: 2}


def test_bincount_of_a_huge_array():
    assert dpnp.asnumpy(dp.bincount(marked(PAST_31, MARKS))).tolist() == [PAST_31 - 4, 1, 1, 1, 1]
