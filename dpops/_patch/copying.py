"""Adapters for joins, repeats, copies and casts."""

from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np

import dpops
import dpops.numpy as dp
from dpops._patch.declining import ARRAYS, axis_of, data, data_or_host, is_plain_cast, require
from dpops._sycl.compat import as_tensor

# dpnp makes a smaller copy sooner than dpops makes a new plan. Measured on an AMD EPYC.
LEAST_ELEMENTS = 1 << 17
# These are the options of `astype(copy=False)`, as the function and as the method pass them.
_NO_COPY_OPTIONS = [
    {"copy": False},
    *({"order": "K", "casting": "unsafe", "copy": False} | more for more in ({}, {"device": None})),
]


def _joined(
    join: Callable[..., Any], arrays: Any, axis: Any, out: Any, dtype: Any, casting: Any
) -> Any:
    require(type(arrays) in (list, tuple) and arrays, "the arrays are not in a list")
    require(all(isinstance(array, ARRAYS) for array in arrays), "an argument is not a dpnp array")
    dtypes = {array.dtype for array in arrays}
    require(len(dtypes) < 3, "the order of promotion could matter")
    if out is not None:
        is_plain = type(out) is dpnp.ndarray and dtypes == {out.dtype} and casting == "same_kind"
        require(is_plain and dtype is None, "out needs a cast")
    result = join(arrays, axis, out=out)
    return result if dtype is None else result.astype(dtype, casting=casting, copy=False)


def concatenate(
    arrays: Any, *, axis: Any = 0, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return _joined(dpops.concat, arrays, axis, out, dtype, casting)


def stack(
    arrays: Any, *, axis: Any = 0, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return _joined(dp.stack, arrays, axis, out, dtype, casting)


def repeat(a: Any, repeats: Any, *, axis: Any = None) -> Any:
    if type(repeats) is not int:
        require(not isinstance(repeats, np.ndarray), "the counts are a NumPy array")
        repeats = data_or_host(repeats)
        require(repeats.dtype.kind in "iu" and repeats.dtype != "uint64", "the counts need a cast")
    return dp.repeat(data(a), repeats, axis)


def _in_order(a: Any, order: Any, copy: Callable[[Any], Any]) -> Any:
    """`copy` gives a row-major result, so it is given the axes in the order that is asked for."""
    require(order in ("C", "F", "A", "K"), "the order is not in capitals")
    axes = [*range(a.ndim)]
    if order == "F" or (order == "A" and a.flags.f_contiguous):
        axes.reverse()
    elif order == "K" and not a.flags.c_contiguous:
        require(min(a.strides) > 0, "dpnp keeps the direction of a reversed axis")
        axes.sort(key=lambda axis: -a.strides[axis] * (a.shape[axis] > 1))
    if axes == sorted(axes):
        return copy(a)
    return copy(a.transpose(axes)).transpose(sorted(range(a.ndim), key=axes.__getitem__))


def _packed(a: Any) -> Any:
    return dpops.at(a)[...].get()


def copy(a: Any, *, order: Any = "K") -> Any:
    return _in_order(data(a), order, _packed)


def ascontiguousarray(a: Any) -> Any:
    return a if data(a) is a and a.flags.c_contiguous else _packed(a)


def astype(
    x: Any, dtype: Any, *, order: Any = "K", casting: Any = "unsafe", copy: Any = True
) -> Any:
    is_python_type = dtype is float or dtype is complex or dtype is None
    require(not is_python_type and isinstance(dtype, np.dtype | type | str), "dpnp picks the dtype")
    x, dtype = data(x), np.dtype(dtype)
    require(
        casting in ("unsafe", "same_kind") and is_plain_cast(x.dtype, dtype), "the cast is unsafe"
    )
    require(copy or dtype != x.dtype, "no copy may be needed")
    return _in_order(x, order, lambda ordered: dpops.concat([ordered], dtype=dtype))


def skipping_idle_casts(served: Callable[..., Any]) -> Callable[..., Any]:
    """Make `astype`. A cast that does nothing is so quick that the checks would double its time."""

    def cast(*args: Any, **options: Any) -> Any:
        is_plain = options in _NO_COPY_OPTIONS and len(args) == 2 and type(args[0]) is dpnp.ndarray
        if is_plain and args[1] is not None and as_tensor(args[0]).dtype == args[1]:
            return args[0]
        return served(*args, **options)

    return cast


def tile(a: Any, reps: Any) -> Any:
    a, reps = data(a), (reps,) if type(reps) is int else reps
    require(type(reps) is tuple and all(type(n) is int and n > 0 for n in reps), "reps are unusual")
    rank = max(a.ndim, len(reps))
    require(max(reps, default=1) > 1 and rank <= 16, "reps are unusual")
    pairs = [*zip((1,) * (rank - len(reps)) + reps, (1,) * (rank - a.ndim) + a.shape, strict=True)]
    spread = a[(None,) * (rank - a.ndim)][(None, slice(None)) * rank]
    tiled = _packed(dpnp.broadcast_to(spread, sum(pairs, ())))
    return tiled.reshape([count * length for count, length in pairs])


def roll(x: Any, shift: Any, *, axis: Any = None) -> Any:
    require(data(x).flags.c_contiguous and type(shift) is int, "the roll is not a plain one")
    rows, axis = (x.reshape(-1), 0) if axis is None else (x, axis_of(axis, x.ndim))
    before, cut = (slice(None),) * axis, -shift % rows.shape[axis]
    parts = rows[(*before, slice(cut, None))], rows[(*before, slice(cut))]
    return dpops.concat(parts, axis).reshape(x.shape)
