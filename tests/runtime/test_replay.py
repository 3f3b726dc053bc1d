"""A stale plan is a silent wrong answer, so each call here differs from the last in one way."""

import sys

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl.compat import ExecutionPlacementError, tensor
from dpops._sycl.queues import executor_for, queue_with
from tests.support import oracles
from tests.support.mirror import PROFILES, assert_same

REGION = 1024  # elements, of which each operand has its own
CHOICES = {
    "queue": range(3),
    "usm_type": ["device", "shared", "host"],
    "dtype": ["float32", "int32", "uint32", "float16", "int16", "uint8", "complex64"],
    "index_dtype": ["int64", "uint64", "int32"],
    "rows": [6, 7],
    "width": [4, 3, 1],
    **{f"{name}_offset": [0, 1, 2, 4] for name in ("x", "ids", "updates", "out")},
    **{f"{name}_order": ["C", "F", "stepped", "reversed"] for name in ("x", "updates", "out")},
    "out": [None, "apart", "x", "over x", "over updates"],
    "mode": ["raise", "clip", "wrap", "drop"],
    "wrap_negative": [True, False, 1, 0],
    "value": [1, 1.0, True, 0, 0.0, -0.0, False, 2, np.float32(2), np.int8(1)],
    "scalar_updates": [False, True],
    "reduce": ["set", "add", "sub", "mean"],
    "include_self": [True, False],
    "size": [None, 1, 9],
    "axis": [0, 1, -1, None],
    "segment_ids": ["in order", "shuffled", "some dropped"],
}


def carve(memory, region, shape, offset, order="C"):
    """The same view of a NumPy array or a usm_ndarray."""
    reshape = np.reshape if isinstance(memory, np.ndarray) else tensor.reshape
    size, flat = int(np.prod(shape)), memory[region * REGION + offset :]
    if order == "F" and len(shape) == 2:
        return reshape(flat[:size], shape[::-1]).T
    view = reshape(flat[: 2 * size : 2] if order == "stepped" else flat[:size], shape)
    return view[::-1] if order == "reversed" else view


def operands(memory, index_memory, state):
    shape = (state["rows"], state["width"])
    x, updates = (
        carve(memory, region, shape, state[f"{name}_offset"], state[f"{name}_order"])
        for region, name in enumerate(("x", "updates"))
    )

    def out(shape):
        if state["out"] is None or (state["out"] == "x" and shape == x.shape):
            return state["out"] and x
        region = {"apart": 2, "over updates": 1}.get(state["out"], 0)
        return carve(memory, region, shape, state["out_offset"], state["out_order"])

    return x, carve(index_memory, 0, shape[:1], state["ids_offset"]), updates, out


def call_of(name, x, ids, updates, out, state):
    """The arguments, the options and `out`."""
    rules = {key: state[key] for key in ("mode", "wrap_negative")}
    value = state["value"]
    if np.dtype(state["dtype"]).kind in "iu" and isinstance(value, float | np.floating):
        value = int(value)
    if name == "gather_nd":
        return (x, (ids,)), rules | {"fill_value": value}, out(x.shape)
    if name == "scatter":
        options = rules | {key: state[key] for key in ("reduce", "include_self")}
        value = value.item() if isinstance(value, np.generic) else value
        return (x, (ids,), value if state["scalar_updates"] else updates), options, out(x.shape)
    if name == "concat":
        shape = np.concatenate([np.empty(x.shape)] * 2, state["axis"]).shape
        return ([x, updates], state["axis"]), {}, out(shape)
    if name == "segment_reduce":
        ids = {"in order": [0, 0, 1, 3, 3, 3, 5], "shuffled": [3, 0, 5, 3, 1, 0, 3]}
        ids = ids.get(state["segment_ids"], [3, 9, 5, 3, 9, 0, 3])[: state["rows"]]
        own = (np.array(ids), state["rows"])
        if not isinstance(x, np.ndarray):
            own = dpops.Segments(
                dpnp.asarray(ids, sycl_queue=x.sycl_queue, usm_type=x.usm_type), own[1], mode="drop"
            )
        options = {"reduce": state["reduce"], "fill_value": value, "dtype": state["dtype"]}
        return (updates, own), options, out(x.shape)
    if name == "nonzero":
        return (x,), {"size": state["size"], "fill_value": int(value)}, None
    return (updates[:, 0], x, 0), {"size": state["size"], "fill_value": value}, None


def padded(found, axis, size, fill_value):
    if size is None:
        return found
    shape = (*found.shape[:axis], size, *found.shape[axis + 1 :])
    padding = np.full(shape, fill_value, found.dtype)
    return np.concatenate([found, padding], axis).take(range(size), axis)


def reduced_segments(x, segments, reduce, fill_value, dtype):
    ids, size = segments
    start = np.full((size, *x.shape[1:]), fill_value, dtype)
    return oracles.scatter(start, (ids,), x, reduce=reduce, include_self=False, mode="drop")


EXPECTED = {
    "segment_reduce": reduced_segments,
    "gather_nd": oracles.gather_nd,
    "scatter": oracles.scatter,
    "concat": np.concatenate,
    "nonzero": lambda x, **sizing: padded(oracles.nonzero(x), 1, **sizing),
    "compress": lambda *call, **sizing: padded(np.compress(*call), 0, **sizing),
}


def check_call(name, state, queue, rng):
    dtype = np.dtype(state["dtype"])
    lowest = 0 if state["index_dtype"] == "uint64" else -2
    highest = state["rows"] + (rng.random() < 0.3)
    hosts = (
        rng.integers(0, 4, 3 * REGION).astype(dtype),
        rng.integers(lowest, highest, REGION).astype(state["index_dtype"]),
    )
    placed = [tensor.asarray(own, sycl_queue=queue, usm_type=state["usm_type"]) for own in hosts]
    args, options, out = call_of(name, *operands(*placed, state), state)
    host_args, _, host_out = call_of(name, *operands(*hosts, state), state)
    call = getattr(dpops, name)
    try:
        expected = EXPECTED[name](*host_args, **options)
    except IndexError:
        with pytest.raises(IndexError):
            call(*args, **options, out=out)
    else:
        if out is None:
            result = call(*args, **options)
            assert (result.sycl_queue, result.usm_type) == (queue, state["usm_type"])
            assert_same(dpnp.asnumpy(result), expected)
            if name in ("gather_nd", "compress"):  # a fill value of -0.0 keeps its sign
                assert dpnp.asnumpy(result).tobytes() == expected.tobytes()
        else:
            call(*args, **options, out=out)
            host_out[...] = expected
    assert_same(tensor.asnumpy(placed[0]), hosts[0])


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("seed", range(2))
def test_long_sequences_of_nearly_equal_calls(queue, name, seed):
    rng = np.random.default_rng(seed)
    queues = [queue, dpctl.SyclQueue(queue.sycl_device), queue_with(queue, tuning=PROFILES["gpu"])]
    base = {key: choices[0] for key, choices in CHOICES.items()}
    for _ in range(250):
        key = str(rng.choice(list(CHOICES)))
        changed = base | {key: CHOICES[key][rng.integers(len(CHOICES[key]))]}
        for state in (base, changed):
            check_call(name, state, queues[state["queue"]], rng)
        base = changed if rng.random() < 0.5 else base


def test_indices_that_are_nearly_equal_are_other_calls():
    host = np.arange(24).reshape(4, 6)
    x, s = dpnp.asarray(host), np.s_
    indices = [1, True, np.True_, [1], [True] * 4, s[1:], s[:1], s[::1], s[::-1], (1,), s[1, ...]]
    for index in [*indices, s[..., 1], s[None, 1], s[1, None], s[1, 1], [1, 1], -1, -2] * 2:
        assert_same(dpops.at(x)[index].get().asnumpy(), np.asarray(host[index]))
    for index in (1.0, s[1.0:]):
        with pytest.raises((IndexError, TypeError)):
            dpops.at(x)[index].get()


def test_many_inputs_that_differ_in_one(queue):
    hosts = [np.full((2, 4), n, "int32") for n in range(150)]
    arrays = [dpnp.asarray(host, usm_type="host") for host in hosts]
    for change in (
        lambda a: a,
        lambda a: a[:1],
        lambda a: a[1:],
        lambda a: a[:, ::-1],
        lambda a: a.astype("float32"),
        lambda a: a.reshape(8),
        lambda a: a.reshape(8)[1:5].reshape(1, 4),
    ):
        for at in (0, 77):
            own, expected = arrays.copy(), hosts.copy()
            expected[at] = np.arange(8, dtype="int32").reshape(2, 4)
            own[at] = change(dpnp.asarray(expected[at], usm_type="host"))
            expected[at] = change(expected[at])
            for _ in range(2):
                assert_same(dpnp.asnumpy(dpops.concat(own, None)), np.concatenate(expected, None))
    assert dpops.concat(arrays).usm_type == "host"
    assert dpops.concat([*arrays[1:], dpnp.asarray(hosts[0])]).usm_type == "device"
    elsewhere = dpnp.asarray(hosts[0], sycl_queue=dpctl.SyclQueue(queue.sycl_device))
    with pytest.raises(ExecutionPlacementError):
        dpops.concat([*arrays[1:], elsewhere])


@pytest.mark.parametrize("order", [(1, 1.0, True), (True, 1.0, 1), (1.0, True, 1)])
def test_equal_values_of_other_types_are_other_calls(order):
    x, ids = dpnp.arange(6).reshape(2, 3), dpnp.asarray([1])
    for one in order:
        assert dpops.scatter((2,), (ids,), one).dtype == np.asarray(one).dtype
        if type(one) is float:
            with pytest.raises(TypeError, match="axis"):
                dpops.concat([x, x], one)
        elif type(one) is int:
            assert dpops.concat([x, x], one).shape == (2, 6)


def python_calls(call):
    """Of Python functions, not of dpctl's compiled ones, which report to a profiler too."""
    events = []
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_filename)))
    try:
        call()
    finally:
        sys.setprofile(None)
    return sum(event == "call" and not name.endswith((".pyx", ".pxi")) for event, name in events)


@pytest.mark.unpoisoned
def test_a_warm_call_plans_nothing(profile, queue):
    x, ids = dpnp.ones(1000, dtype="float32"), dpnp.arange(1000)
    cache, step = dpnp.zeros((4096, 128), dtype="float16"), dpnp.ones((32, 128), dtype="float16")
    mask, slots, segments = x > 0, ids[:32], dpops.Segments(ids // 3, 400)
    for call in (
        lambda: dpops.nonzero(mask),
        lambda: dpops.compress(mask, x),
        lambda: dpops.gather_nd(x, (ids,)),
        lambda: dpops.scatter(x, (ids,), x, reduce="add"),
        lambda: dpops.scatter(x, (ids,), 2.0, out=x),
        lambda: dpops.scatter(cache, (slots,), step, out=cache),
        lambda: dpops.concat([x, x, x]),
        lambda: dpops.gather_reduce(x, ids, segments, weights=x),
        lambda: dpops.segment_softmax(x, segments),
        lambda: dpops.at(cache)[slots, :64].get(),
        lambda: dpops.at(x)[ids].add(1, copy=False),
        lambda: dpops.numpy.take(x, ids),
    ):
        call()
        executor_for(queue).in_flight.finish()
        assert python_calls(call) <= 70  # Planning takes over 150.
