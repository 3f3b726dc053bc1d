"""Ordinary input in any ordinary form gives the same result, on the right queue and memory."""

import copy
import itertools
import pickle

import dpctl
import dpnp
import numpy as np
import pytest
import skimage.data

import dpops
from dpops._core.layout import contiguous_strides
from dpops._sycl import compat, layouts
from dpops._sycl.compat import tensor
from dpops._sycl.executor import SyclExecutor
from tests.support.data import DTYPES
from tests.support.mirror import assert_same


class Foreign:
    """Another library's array."""

    def __init__(self, array):
        self.array = array
        self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__


def test_a_photograph_through_all_four_operations(profile):
    photo = skimage.data.astronaut()
    is_orange = photo[..., 0] // 2 > photo[..., 2]
    expected = np.concatenate([photo, photo * is_orange[..., None]], axis=1)
    assert 0.1 < is_orange.mean() < 0.9

    image = tensor.asarray(photo)
    where = dpops.nonzero(dpnp.asarray(is_orange)).T
    cutout = dpops.scatter(image.shape, where, dpops.gather_nd(image, where))
    assert_same(dpnp.asnumpy(dpops.concat([image, cutout], axis=1)), expected)


def foreign_without_a_queue(array):
    foreign = Foreign(array)
    foreign.__sycl_usm_array_interface__["syclobj"] = array.sycl_context
    return foreign


@pytest.mark.parametrize(
    "form", [lambda a: a, lambda a: a.get_array(), Foreign, foreign_without_a_queue]
)
def test_every_kind_of_device_array(form):
    host = np.arange(24, dtype="int32").reshape(4, 6)
    x, ids = form(dpnp.asarray(host)[::-1, 1::2]), form(dpnp.asarray([3, 0]))
    out = form(target := dpnp.zeros((2, 3), dtype="int32"))
    assert dpops.gather_nd(x, (ids,), out=out) is out
    assert_same(dpnp.asnumpy(target), host[::-1, 1::2][[3, 0]])
    joined = dpops.concat([target, x, out])
    assert isinstance(joined, dpnp.ndarray)
    assert_same(dpnp.asnumpy(joined)[2:6], host[::-1, 1::2])


@pytest.mark.parametrize(
    "indices",
    [
        [[1, 2], [0, 1]],
        [(1, 2), (0, 1)],
        [np.array([1, 2]), np.array([0, 1])],
        ([1, 0], [2, 1]),
        ((1, 0), range(2, 0, -1)),
        np.array([[1, 2], [0, 1]], ">i2"),
        np.array([[1, 0], [2, 1]], "uint8").T,
        np.array([[-1, -1], [-2, -2]], "longlong"),
    ],
)
def test_every_form_of_host_indices(indices):
    x = dpnp.asarray([[0, 1, 2], [3, 4, 5]])
    assert dpnp.asnumpy(dpops.gather_nd(x, indices)).tolist() == [5, 1]


def test_scalars_and_empty_lists_as_indices():
    x = dpnp.asarray([[0, 1, 2], [3, 4, 5]])
    assert dpnp.asnumpy(dpops.gather_nd(x, (1, np.int8(2)))).tolist() == 5
    assert dpops.gather_nd(x, ([],)).shape == dpops.gather_nd(x, (range(0),)).shape == (0, 3)
    assert_same(dpnp.asnumpy(dpops.scatter(x, ([], []), [])), dpnp.asnumpy(x))


def test_lists_of_integers_past_int64():
    x = tensor.zeros(2, dtype="uint64")
    result = dpops.scatter(x, ([2**64 - 1, np.int8(0)],), [2**63 + 1, 5], mode="clip")
    assert dpnp.asnumpy(result).tolist() == [5, 2**63 + 1]


def test_a_list_of_device_arrays_is_an_array():
    x, pair = dpnp.asarray([[0, 1, 2], [3, 4, 5]]), dpnp.asarray([1, 2])
    assert dpnp.asnumpy(dpops.gather_nd(x, [pair, pair - 1])).tolist() == [5, 1]
    assert dpnp.asnumpy(dpops.scatter(pair, ([1, 0],), [x[1, 1], 9])).tolist() == [9, 4]


def test_settings_may_be_numpy_or_device_scalars():
    x = dpnp.asarray([0, 4, 0, 6], dtype="int32")
    _, count = dpops.nonzero(x, return_count=True)
    assert dpops.nonzero(x, size=count, dtype=dpnp.int32).shape == (1, 2)
    filled = dpops.gather_nd(x, ([9],), axis=np.int64(0), mode="fill", fill_value=x[1])
    assert dpnp.asnumpy(filled).tolist() == [4]
    scaled = dpops.concat_quantized([x[:2], x[2:]], dpnp.asarray([1, 2]), out_scale=np.float32(2))
    assert dpnp.asnumpy(scaled).tolist() == [0, 2, 0, 6]


def test_host_updates_may_change_once_the_call_returns():
    updates = np.ones(100_000, "float32")
    result = dpops.scatter((updates.size,), (np.arange(updates.size),), updates, mode="drop")
    updates[:] = 0
    assert dpnp.asnumpy(result).all()


@pytest.mark.parametrize(
    ("updates", "dtype"),
    [(True, "bool"), (2, "int64"), (np.float32(2), "float32"), ([2j], "complex128")],
)
def test_a_shape_for_x_takes_the_dtype_of_the_updates(updates, dtype):
    assert dpops.scatter((3,), ([1],), updates).dtype == dtype


@pytest.mark.parametrize("is_struct_known", [True, False])
def test_an_array_is_described_as_its_attributes_say(monkeypatch, is_struct_known):
    dpops.nonzero(dpnp.ones(1))  # a first call checks the struct
    assert layouts._is_struct_known
    monkeypatch.setattr(layouts, "_is_struct_known", is_struct_known)
    for dtype, usm_type in itertools.product("?bBhHiIlLqQefdFD", ("device", "shared", "host")):
        x = compat.tensor.empty((4, 6), dtype=dtype, usm_type=usm_type)
        for view in (x, x.T, x[1:], x[::-1, ::2], x[2, 3]):
            _, _, (address,), ((shape, strides, *others),) = layouts.describe([view])
            assert (address, shape) == (view._pointer, view.shape)
            assert (strides or contiguous_strides(shape)) == view.strides
            assert others == [view.dtype, address % 16, usm_type]


def test_concat_takes_any_iterable():
    x = dpnp.arange(6).reshape(3, 2)
    for arrays in (x, tuple(x), (row for row in x)):
        assert dpnp.asnumpy(dpops.concat(arrays)).tolist() == list(range(6))


def test_concat_promotes_as_dpnp_does():
    ones = [tensor.ones(2, dtype=dtype) for dtype in DTYPES]
    for arrays in (*itertools.product(ones, repeat=2), *itertools.permutations(ones[1::4])):
        joined = dpnp.asnumpy(dpops.concat(arrays))
        assert_same(joined, np.ones(2 * len(arrays), tensor.result_type(*arrays)))


@pytest.mark.parametrize("as_indices", [lambda found: found.T, tuple])
def test_the_result_of_nonzero_indexes_without_a_copy(profile, monkeypatch, as_indices):
    x = dpnp.arange(60).reshape(3, 4, 5)
    indices = as_indices(dpops.nonzero(x > 56))
    allocate, allocated = SyclExecutor.allocate, []
    monkeypatch.setattr(
        SyclExecutor, "allocate", lambda *call: allocated.append(call[1:3]) or allocate(*call)
    )
    assert dpnp.asnumpy(dpops.gather_nd(x, indices)).tolist() == [57, 58, 59]
    assert allocated == [(24, "device")]


@pytest.mark.parametrize("size", [5, 300_000])
@pytest.mark.parametrize("usm_types", [*itertools.product(["device", "shared", "host"], repeat=2)])
def test_results_take_the_strongest_usm_type(profile, usm_types, size):
    x, ids = (dpnp.arange(size, usm_type=usm_type) for usm_type in usm_types)
    strongest = min(usm_types, key=["device", "shared", "host"].index)
    for result, usm_type, expected in [
        (dpops.nonzero(x), x.usm_type, np.arange(1, size)[None]),
        (dpops.gather_nd(x, (ids,)), strongest, np.arange(size)),
        (dpops.scatter(x, (ids,), 1, reduce="add"), strongest, np.arange(size) + 1),
        (dpops.concat([x, ids]), strongest, np.tile(np.arange(size), 2)),
    ]:
        assert result.usm_type == usm_type
        assert_same(dpnp.asnumpy(result), expected)


@pytest.mark.parametrize("in_order", [False, True])
def test_results_stay_on_their_inputs_queue(queue, in_order):
    other = dpctl.SyclQueue(queue.sycl_device, property="in_order" if in_order else 0)
    for size in (5, 300_000):
        for own in (queue, other):
            x = dpnp.arange(size, sycl_queue=own)
            result = dpops.gather_nd(x, (np.arange(size),)) + x
            assert result.sycl_queue == own
            assert_same(dpnp.asnumpy(result), 2 * np.arange(size))


@pytest.mark.parametrize("code", "iIlLqQ")
def test_every_c_name_of_an_integer(code):
    x = dpnp.asarray(np.array([2, 0, 1], code))
    assert_same(dpops.gather_nd(x, (x,)).asnumpy(), np.array([1, 2, 0], code))


def test_a_model_that_holds_a_segments_can_be_copied_and_is_told_how_to_be_saved():
    model = {"graph": dpops.Segments([1, 0], 2)}
    assert copy.deepcopy(model)["graph"] is copy.copy(model["graph"]) is model["graph"]
    with pytest.raises(TypeError, match="pickle ids = ") as caught:
        pickle.dumps(model)
    padded = dpops.Segments([1, -1, 0], 2, mode="drop")
    names = {"dpops": dpops, "ids": padded.ids.asnumpy(), "size": padded.size}
    restored = eval(str(caught.value).partition("restore it with ")[2], names)
    assert restored.order.asnumpy().tolist() == [2, 0, 1]
    assert restored.counts.asnumpy().tolist() == [1, 1]
