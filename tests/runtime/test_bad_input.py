"""Bad input gets a clear error and changes nothing."""

import re
from types import SimpleNamespace

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl.compat import ExecutionPlacementError, tensor
from dpops._sycl.executor import SyclExecutor

AxisError = np.exceptions.AxisError

# The call, its error, and what the message says after the function's name.
BAD_CALLS = [
    ("nonzero(np.ones(3))", TypeError, "x must be on a device, got ndarray: .* dpnp.asarray"),
    ("nonzero(None)", TypeError, "x must be on a device, got NoneType"),
    ("nonzero(x, size=-1)", ValueError, "size must not be negative, got -1"),
    ("nonzero(x, size=2.0)", TypeError, "size must be an integer, got 2.0"),
    ("nonzero(x, size=2**62)", ValueError, "the size of .* overflows 64 bits"),
    ("nonzero(x, size=2**50)", MemoryError, r"an array of .* needs [\d,]+ bytes, but"),
    ("nonzero(x, dtype='uint8')", TypeError, "dtype must be int64 or int32, got uint8"),
    ("nonzero(x, size=3, fill_value=0.5)", TypeError, "fill_value of dtype float64"),
    (
        "nonzero(x, size=3, fill_value=2**31, dtype='i4')",
        OverflowError,
        "fill_value holds 2147483648",
    ),
    (
        "nonzero(vast(2**31 + 1), dtype='int32')",
        ValueError,
        "dtype int32 cannot hold .* 2147483648",
    ),
    ("nonzero(vast(2**50))", MemoryError, "an array of"),
    ("compress([[1]], x)", ValueError, r"condition must .* shape \(1, 1\) for x of shape \(4, 6\)"),
    ("compress([1], x, 2)", AxisError, "axis 2 is out of range for an array of rank 2"),
    ("compress([0, 0, 0, 0, 1], x, 0)", IndexError, "condition of length 5 is true past the end"),
    ("compress(['a'], x)", TypeError, "condition must hold numbers"),
    ("numpy.lexsort(())", TypeError, r"keys must hold at least one key, got \(\)"),
    ("numpy.lexsort(np.ones((2, 3)))", TypeError, "keys must be .* got ndarray: .* dpnp.asarray"),
    ("numpy.argmin(x[:0], 0)", ValueError, r"an empty axis .* axis 0 of shape \(0, 6\)"),
    ("numpy.partition(x, 2**70)", TypeError, "kth must be integers of at most 64 bits"),
    ("gather_nd([1, 2], [[0]])", TypeError, "x must be on a device, got list"),
    ("gather_nd(x, [[0.0]])", TypeError, "indices must be integers, got dtype float64"),
    (
        "gather_nd(x, (x > 0,))",
        TypeError,
        r"indices .* dtype bool; for a mask, pass nonzero\(mask\).T",
    ),
    ("gather_nd(x, [[2**70]])", OverflowError, f"indices holds {2**70}, which"),
    ("gather_nd(x, [[0], [0, 1]])", ValueError, "indices must be rectangular"),
    ("gather_nd(x, 1)", ValueError, r"indices must have shape \(..., k\)"),
    ("gather_nd(x, ids)", ValueError, r"indices have 3 coordinates, .* pass \(indices,\)"),
    ("gather_nd(x, (ids, [0, 1]))", ValueError, r"index arrays must broadcast .*\(3,\), \(2,\)"),
    ("gather_nd(x, (ids,), batch_dims=1)", ValueError, r"batch_dims=1 needs .*\(4, 6\).*\(3,\)"),
    ("gather_nd(x, (ids,), batch_dims=-1)", ValueError, "batch_dims must not be negative"),
    (
        "gather_nd(x, ([0] * 4,), batch_dims=1, axis=0)",
        ValueError,
        "axis must not be below batch_dims=1",
    ),
    ("gather_nd(x, (ids,), axis=-3)", AxisError, "axis -3 is out of range"),
    (
        "gather_nd(x, (ids,), mode='clamp')",
        ValueError,
        "mode must be one of 'raise', .*got 'clamp'",
    ),
    (
        "gather_nd(x, (ids,), mode='fill', fill_value=1j)",
        TypeError,
        "fill_value of dtype complex128",
    ),
    (
        "gather_nd(x, (ids,), mode='fill', fill_value=[1, 2])",
        ValueError,
        "fill_value must be a single",
    ),
    (
        "gather_nd(x, [[0, 1], [3, 70]])",
        IndexError,
        r"index 70 .* axis 1 of size 6 \(at indices\[1, 1\]\)$",
    ),
    ("gather_nd(x, ([0, 0, 0, -1],), wrap_negative=False, out=out)", IndexError, "index -1 is out"),
    ("gather_nd(x, (ids[:, None], 9))", IndexError, r"index 9 .* \(at indices\[1\]\)$"),
    (
        "gather_nd(x[:0], (ids,), mode='clip')",
        IndexError,
        "index 0 is out of range for axis 0 of size 0",
    ),
    ("gather_nd(x[:, :0], ([4],))", IndexError, "index 4 is out of range"),
    (
        "gather_nd(x, (ids,), out=out)",
        ValueError,
        r"out must have the result's shape \(3, 6\), got \(4, 6\)",
    ),
    (
        "gather_nd(ids, (ids,), out=out[0, :3])",
        TypeError,
        "out must have the result's dtype int64, got float32",
    ),
    ("gather_nd(x, (ids,), out=np.zeros((3, 6), 'f4'))", TypeError, "out must be on a device"),
    ("gather_nd(x, (ids,), out=read_only[:3])", ValueError, "out is read-only"),
    (
        "gather_nd(x, (ids,), out=repeating(out, (3, 6), (0, 1)))",
        ValueError,
        "the array to be written",
    ),
    (
        "gather_nd(x, (ids,), out=repeating(out, (3, 6), (5, 1)))",
        ValueError,
        "the array to be written",
    ),
    (
        "gather_nd(x, (elsewhere,))",
        ExecutionPlacementError,
        r"indices\[0\] and x are on different queues: move",
    ),
    ("gather_nd(x, (vast(2**59),))", ValueError, "the size of .* overflows 64 bits"),
    ("gather_nd(x, (vast(2**45),))", MemoryError, "an array of"),
    ("top_k(x, 7)", ValueError, "k must be from 0 to the axis's length 6, got 7"),
    ("top_k(x, -1)", ValueError, "k must be from 0"),
    ("top_k(x, 2.0)", TypeError, "k must be an integer"),
    ("top_k(x, 1, axis=2)", np.exceptions.AxisError, "axis 2"),
    ("top_k(x * 1j, 1)", TypeError, "x must be real"),
    ("top_k([3, 1], 1)", TypeError, "x must be on a device"),
    ("gather_elements(x, ids)", ValueError, "indices must have the rank of x"),
    (
        "gather_elements(x, [[0] * 7])",
        ValueError,
        r"indices .* shape \(1, 7\) for x of shape \(4, 6\)",
    ),
    ("gather_elements(x, [[0, 6]], axis=1)", IndexError, r"index 6 .* \(at indices\[0, 1\]\)$"),
    ("scatter(5, (ids,), 1)", TypeError, r"x must be an array or a shape, got 5: .* pass \(5,\)"),
    (
        "scatter(x, ids[:2], x[:2])",
        ValueError,
        r"updates must .*; to index one axis, pass \(indices,\)",
    ),
    (
        "gather_nd(x, (slice(None), ids))",
        TypeError,
        r"indices\[0\] must be integers, got slice.* axis=",
    ),
    ("gather_nd(x, None)", TypeError, "indices must hold numbers of at most 64 bits, got None"),
    (
        "concat(x, x)",
        TypeError,
        "axis must be an integer, got an array: pass the arrays as one list",
    ),
    ("nonzero(Foreign(1))", TypeError, r"x must .*dpnp.asarray\(numpy.from_dlpack\(x\)\)"),
    ("nonzero(Foreign(14))", TypeError, r"x must .*dpnp.from_dlpack\(x\)"),
    ("gather_nd(x, Foreign(2))", TypeError, "indices must .* copy it to the host first"),
    ("nonzero(Foreign(1, 'torch.bfloat16'))", TypeError, "x must .* dpnp has no bfloat16"),
    (
        "scatter(x, (ids,), Foreign(1, 'bfloat16'))",
        TypeError,
        "updates has dtype bfloat16: dpnp has no",
    ),
    ("scatter(np.ones(3), (ids,), 1)", TypeError, "x must be on a device"),
    ("scatter((3, -1), (ids,), 1)", ValueError, "each length in the shape x must not be negative"),
    ("scatter((2**32, 2**32), (ids,), 1)", ValueError, "the size of .* overflows 64 bits"),
    ("scatter((0, 2**62, 4), ([],), 1)", ValueError, "the size of .* overflows 64 bits"),
    ("scatter((2**50,), (ids,), 1)", MemoryError, "an array of"),
    ("scatter(out, (vast(2**50),), 1, out=out)", MemoryError, "indices select"),
    (
        "scatter(x, (ids,), x, out=out)",
        ValueError,
        r"updates must broadcast to shape \(3, 6\), got shape \(4, 6\)",
    ),
    (
        "scatter(ids, (ids,), x[0, :3])",
        TypeError,
        "updates of dtype float32 cannot be cast to int64",
    ),
    ("scatter(ids, (ids,), 1.5)", TypeError, "updates of dtype float64 cannot be cast to int64"),
    ("scatter(codes, (ids,), 256)", OverflowError, "updates holds 256, which does not fit uint8"),
    (
        "scatter(codes, (ids,), np.int64(1))",
        TypeError,
        "updates of dtype int64 cannot be cast to uint8",
    ),
    ("scatter(x, (ids,), None)", TypeError, "updates must hold numbers"),
    (
        "scatter(x, (ids,), 1, reduce='sum')",
        ValueError,
        "reduce must be one of 'set', 'add', .*got 'sum'; did you mean 'add'",
    ),
    (
        "scatter(x > 0, (ids,), True, reduce='mean')",
        TypeError,
        "reduce='mean' is not defined for dtype bool",
    ),
    (
        "scatter((3,), (ids,), 1j, reduce='max')",
        TypeError,
        "reduce='max' is not defined for dtype complex",
    ),
    ("scatter(x, (ids,), 1, reduce='add', return_arg=True)", ValueError, "return_arg needs"),
    ("scatter(x, ([0, 4],), 1, out=out)", IndexError, r"index 4 .* \(at indices\[0\]\[1\]\)$"),
    (
        "scatter(out, ([0, 4],), 1, reduce='mean', include_self=False, out=out)",
        IndexError,
        "index 4",
    ),
    ("scatter((4, 6), ([0, 4],), 1, out=out)", IndexError, "index 4"),
    ("scatter(x, (ids,), 1, out=read_only)", ValueError, "out is read-only"),
    (
        "scatter(ids, (ids,), elsewhere)",
        ExecutionPlacementError,
        "updates and x are on different queues",
    ),
    (
        "scatter_elements(out, [[0, -5]], 1, out=out)",
        IndexError,
        "index -5 is out of range for axis 0",
    ),
    ("scatter_elements(x, [[0]], 1, axis=None)", TypeError, "axis must be an integer, got None"),
    ("concat([])", ValueError, "arrays must hold at least one array"),
    ("concat(3)", TypeError, "arrays must be a sequence of arrays, got int"),
    ("concat([x, np.ones(3)])", TypeError, r"arrays\[1\] must be on a device"),
    (
        "concat([x, x[:0, :5]])",
        ValueError,
        r"arrays must .* \(4, 6\) at arrays\[0\] and \(0, 5\) at arrays\[1\]",
    ),
    ("concat([x, ids])", ValueError, "arrays must have the same shape but for axis 0"),
    ("concat([x[0, 0]])", ValueError, "arrays of rank 0"),
    ("concat([x], 2)", AxisError, "axis 2 is out of range"),
    (
        "concat([ids, x[0]], dtype='int32')",
        TypeError,
        r"arrays\[1\] of dtype float32 cannot be cast to int32",
    ),
    ("concat([x], dtype=object)", TypeError, "dtype must hold numbers"),
    ("concat([x, x], out=out)", ValueError, "out must have the result's shape"),
    (
        "concat([ids, elsewhere])",
        ExecutionPlacementError,
        r"arrays\[1\] and arrays\[0\] are on different",
    ),
    ("concat([vast(2**59)] * 16)", ValueError, "the size of .* overflows 64 bits"),
    (
        "concat_quantized([ids], 1)",
        TypeError,
        "the dtype of each array must be one of int8, .*got int64",
    ),
    ("concat_quantized([x[0], codes], 1)", TypeError, "dtype is needed"),
    ("concat_quantized([x], 1, dtype='int16')", TypeError, "dtype must be one of"),
    ("concat_quantized([x, x], [1, 2, 3])", ValueError, "scales must be .* each of 2 arrays"),
    ("concat_quantized([x], np.nan, out=out)", ValueError, "scales must be finite"),
    ("concat_quantized([x], 1, out_scale=1e-60)", ValueError, "out_scale must not be zero"),
    ("concat_quantized([codes], 1, out_zero_point=-1)", OverflowError, "out_zero_point holds -1"),
    (
        "concat_quantized([x], 1, rounding='up')",
        ValueError,
        "rounding must be one of 'onnx', 'acl'",
    ),
    ("concat_quantized([x], 1, out_zero_point='a')", TypeError, "out_zero_point must hold numbers"),
    ("Segments([0, 3], 3)", IndexError, r"index 3 is out of range .*ids\[1\]"),
    ("Segments([[0]], 3)", ValueError, "ids must have one axis"),
    ("Segments(x[0], 3)", TypeError, "ids must be integers"),
    ("Segments(ids, -1)", ValueError, "size must not be negative"),
    ("Segments(ids, 2.5)", TypeError, "size must be an integer"),
    ("Segments(ids, 2**50)", MemoryError, "an array of"),
    ("Segments.from_offsets([1, 2])", ValueError, "offsets must start at 0"),
    ("Segments.from_offsets([])", ValueError, "offsets must start at 0"),
    ("Segments.from_offsets([0, 3, 2, 1])", ValueError, r"offsets must never fall, .*\[2\] = 2"),
    ("segment_reduce(x, ids)", TypeError, "segments must be a Segments.*from_offsets"),
    ("segment_reduce(x[:3], four)", ValueError, "x must have a row for each of the segments' 4"),
    ("segment_reduce(x, four, reduce='sum', out=out)", ValueError, "reduce .*did you mean 'add'"),
    ("segment_reduce(x.astype(int), four, reduce='logsumexp')", TypeError, "x must be float16"),
    ("segment_reduce(x, four, reduce='logsumexp', return_arg=True)", ValueError, "return_arg"),
    ("segment_reduce(x, four, reduce='logsumexp', dtype='c8')", TypeError, ".*not defined for"),
    ("segment_reduce(x, four, dtype='int32')", TypeError, "x of dtype float32 cannot be cast"),
    ("segment_reduce(x, four, dtype='f2', out=out)", TypeError, "out must have the result's dtype"),
    ("segment_reduce(x, four, reduce='xor', out=out)", TypeError, ".*float32"),
    ("segment_reduce(x, four, return_arg=True, out=out)", ValueError, "return_arg"),
    ("segment_reduce(x[:, :5], four, out=out)", ValueError, "out must have the result's shape"),
    ("segment_softmax(x.astype(int), four)", TypeError, "x must be float16, float32 or float64"),
    ("gather_reduce(x, [0, 1, 2, 4], four, out=out)", IndexError, "index 4 is out of range"),
    ("gather_reduce(x, ([0] * 4,), four)", ValueError, "indices must have one .*not in a tuple"),
    ("gather_reduce(x, ids, four, out=out)", ValueError, "indices must have a row for each"),
    ("gather_reduce(x, [0] * 4, four, weights=[1, 2])", ValueError, "weights must have shape"),
    ("gather_reduce(x, [0] * 4, four, reduce='mul')", ValueError, "reduce must be one of"),
    ("gather_dot(x, ids, x[:, :5], ids)", ValueError, "a and b must share all axes but the first"),
    ("gather_dot(x, ids, x.astype('f2'), ids)", TypeError, "a and b must share a dtype"),
    ("gather_dot(x, ids, x, [0, 1, 9])", IndexError, r"index 9 .*b_indices\[2\]"),
    ("gather_nd(x, (four,))", TypeError, "a Segments is not an array"),
    ("segment_reduce(elsewhere, four)", ExecutionPlacementError, ".*make the Segments from"),
    ("gather_nd(x, four, axis=1)", ValueError, "axis 1 of x must have the segments' size 4"),
    ("scatter(x, (ids,), 1, dtype='int32', out=out)", TypeError, "dtype"),
    ("at(out)[[0, 4]].set(1, copy=False)", IndexError, "index 4 is out of range"),
    ("at(out)[:, ids].add([1, 2], copy=False)", ValueError, "values must broadcast"),
    ("at(out)[ids > 0].set(1, copy=False)", IndexError, ".*mask"),
    ("at(read_only)[0].set(1, copy=False)", ValueError, "x is read-only"),
    ("at(repeating(out, (2, 3), (0, 1)))[:].add(1, copy=False)", ValueError, ".*overlap"),
    ("at(x)[Foreign(14)].get()", TypeError, r"index must .* dpnp.from_dlpack\(index\)"),
    ("at(x)[0] + 1", TypeError, r"at\(x\)\[index\] needs a method"),
    ("at(out).__setitem__(0, 1)", TypeError, r"at\(x\)\[index\] needs a method"),
    ("at(x).add(1)", AttributeError, r"there is no .add here: write at\(x\)\[index\]"),
    ("at(x)[0].mul(2)", AttributeError, "there is no .mul here: .* .multiply"),
    ("at(np.ones(3))[0].get()", TypeError, "x must be on a device"),
    ("set_pool_limit(-1)", ValueError, "nbytes must not be negative"),
    ("pool_size('gpu')", TypeError, "queue must be a dpctl.SyclQueue"),
]


def repeating(array, shape, strides):
    memory = array.get_array().usm_data
    return tensor.usm_ndarray(shape, array.dtype, strides=strides, buffer=memory)


class Foreign:
    """Another library's tensor, on this kind of DLPack device."""

    def __init__(self, device_kind, dtype="float32"):
        self.device_kind, self.dtype = device_kind, dtype

    def __dlpack_device__(self):
        return self.device_kind, 0


@pytest.fixture
def names(queue):
    x, ids = dpnp.arange(24, dtype="float32").reshape(4, 6), dpnp.arange(3)
    read_only = tensor.zeros((4, 6), dtype="float32")
    read_only.flags.writable = False
    return SimpleNamespace(
        np=np,
        x=x,
        ids=ids,
        out=dpnp.full((4, 6), 7, dtype="float32"),
        codes=tensor.zeros(3, dtype="uint8"),
        read_only=read_only,
        Foreign=Foreign,
        four=dpops.Segments([3, 0, 0, 1], 4),
        elsewhere=dpnp.arange(3, sycl_queue=dpctl.SyclQueue(queue.sycl_device)),
        repeating=repeating,
        vast=lambda length: repeating(ids, (length,), (0,)),
    )


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS, ids=[bad[0] for bad in BAD_CALLS])
def test_bad_call(names, profile, call, error, message):
    function = re.split("[(.]", call.removeprefix("numpy."))[0]
    with pytest.raises(error, match=f"^{function}: {message}"):
        eval(f"dpops.{call}", {"dpops": dpops, **vars(names)})
    assert (dpnp.asnumpy(names.out) == 7).all()
    assert dpnp.asnumpy(dpops.concat([names.x], None)).tolist() == list(range(24))


@pytest.mark.parametrize("reduce", ["set", "add", "mean"])
def test_running_out_of_memory_at_any_step_leaves_out_alone(profile, rng, monkeypatch, reduce):
    x, out = dpnp.zeros((50, 8), dtype="float32"), dpnp.full((50, 8), 7, dtype="float32")
    ids, allocate = rng.integers(0, 50, 5000, "int16"), SyclExecutor.allocate
    updates = np.ones((5000, 8), "float32")
    for allowed in range(50):
        budget = iter(range(allowed))

        def allocate_within_budget(executor, *need, budget=budget):
            if next(budget, None) is None:
                raise MemoryError("full")
            return allocate(executor, *need)

        monkeypatch.setattr(SyclExecutor, "allocate", allocate_within_budget)
        try:
            dpops.scatter(x, (ids,), updates, reduce=reduce, out=out)
            break
        except MemoryError:
            assert (dpnp.asnumpy(out) == 7).all()
    assert allowed >= 2
    assert (dpnp.asnumpy(out) != 7).all()


def test_an_error_is_raised_once_and_names_one_function(names):
    with pytest.raises(AxisError) as caught:
        dpops.concat(dpops.compress([1], names.x, 5) for _ in range(2))
    assert str(caught.value) == "compress: axis 5 is out of range for an array of rank 2"
    assert (type(caught.value), caught.value.__context__) == (AxisError, None)
    assert caught.traceback[-1].name == "axis_number"
