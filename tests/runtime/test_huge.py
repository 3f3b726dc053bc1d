"""Each operation past 2^31 elements, and addresses past 4 GB. Run with `pytest -m huge`."""

import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl.compat import tensor

pytestmark = [pytest.mark.huge, pytest.mark.unpoisoned]
PAST_31, PAST_32 = 2**31 + 4099, 2**32 + 4099
MARKS = [5, 2**31 - 1, 2**31, PAST_31 - 1]


@pytest.fixture(autouse=True)
def release_memory(row):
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
