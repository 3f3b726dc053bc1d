"""Adapters for `x[key]`, for `x[key] = values` and for the ufuncs' `at`."""

from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np

import dpops
from dpops._patch.copying import LEAST_ELEMENTS
from dpops._patch.declining import ARRAYS, data, data_or_host, require, values_for
from dpops._patch.settings import index_rules
from dpops._patch.versions import check_mask_memory, has_newer_indexing
from dpops._sycl.compat import as_dpnp, as_tensor

_INTEGERS = frozenset({int, np.int32, np.int64})
_BASIC = _INTEGERS | {slice, type(None), type(...)}
_ALL = slice(None)


def _index_array(x: Any, item: Any) -> Any:
    if not isinstance(item, ARRAYS):
        is_known = type(item) is np.ndarray and has_newer_indexing(x.sycl_device)
        require(is_known, f"an index holds a {type(item).__name__}")
    return data_or_host(item)


def _split(x: Any, key: Any) -> tuple[Any, Any, int]:
    """Return the view that the key's basic part selects, the key for that, and the result's rank.

    So `x[3, 1:, ids]` becomes `x[3, 1:, :]` and then `[:, ids]`. As dpnp makes the view, its rule
    for integers beside arrays holds, and one plan serves every value of those integers.
    """
    if type(key) is not tuple:
        array = _index_array(x := data(x), key)
        return x, array, x.ndim + (1 - array.ndim if array.dtype.kind == "b" else array.ndim - 1)
    basic: list[Any] = []
    rest, arrays, has_gap = [], list[Any](), False
    for item in key:
        if type(item) not in _BASIC:
            require(not has_gap, "the arrays of an index are not adjacent")
            arrays.append(array := _index_array(x, item))
            basic += [_ALL] * (array.ndim if array.dtype.kind == "b" else 1)
            rest.append(array)
            continue
        basic.append(item)
        if type(item) not in _INTEGERS:
            has_gap = bool(arrays)
            rest.append(... if item is ... else _ALL)
        elif arrays and not has_newer_indexing(x.sycl_device):
            has_gap = True
    kinds = {array.dtype.kind + "64" * (array.dtype.itemsize == 8) for array in arrays}
    require(
        "u64" not in kinds or all("u" in kind for kind in kinds), "indices have no common dtype"
    )
    if any(item is not _ALL for item in basic):
        try:
            x = as_dpnp(as_tensor(x)[tuple(basic)])
        except IndexError as error:
            raise IndexError(*error.args) from None
    axes = [array.ndim if array.dtype.kind == "b" else 1 for array in arrays]
    ranks = [1 if array.dtype.kind == "b" else array.ndim for array in arrays]
    return data(x), tuple(rest), x.ndim - sum(axes) + max(ranks)


def get_item(x: Any, key: Any) -> Any:
    view, rest, _ = _split(x, key)
    for item in rest if type(rest) is tuple else (rest,):
        if item is not _ALL and item is not ... and item.dtype.kind == "b":
            check_mask_memory(view, item)
    result = dpops.at(view)[rest].get(**index_rules())
    if not as_tensor(view).flags.writable:
        result.flags.writable = False  # dpnp passes this on, even to a copy.
    return result


def set_item(x: Any, key: Any, values: Any) -> None:
    if type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key))):
        view, rest, rank = (view := as_dpnp(as_tensor(x)[key])), ..., view.ndim
    else:
        view, rest, rank = _split(x, key)
    dpops.at(view)[rest].set(values_for(view, values, rank), copy=False, **index_rules())


def skipping_views(served: Callable[..., Any]) -> Callable[..., Any]:
    """Make `__getitem__`. It makes a view itself, as one more call would slow that by a fifth."""

    def get(self: Any, key: Any, /) -> Any:
        if type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key))):
            return as_dpnp(as_tensor(self)[key])
        return served(self, key)

    return get


def skipping_small_slices(served: Callable[..., Any]) -> Callable[..., Any]:
    """Make `__setitem__`, in the same way."""

    def set_(self: Any, key: Any, value: Any, /) -> None:
        if type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key))):
            array = as_tensor(self)
            if array.size < LEAST_ELEMENTS or array[key].size < LEAST_ELEMENTS:
                array[key] = as_tensor(value) if isinstance(value, dpnp.ndarray) else value
                return
        served(self, key, value)

    return set_


def _coordinates(a: Any, index: Any) -> tuple[Any, ...]:
    """For each axis, the coordinate of every element that the index selects."""
    coordinates = []
    for axis, length in enumerate(a.shape):
        along = dpnp.arange(length, sycl_queue=a.sycl_queue).reshape(-1, *[1] * (a.ndim - axis - 1))
        coordinates.append(dpops.at(dpnp.broadcast_to(along, a.shape))[index].get(**index_rules()))
    return tuple(coordinates)


def ufunc_at(method: str) -> Callable[[Any, Any, Any], None]:
    """`method` is one of `dpops.at`, or a bitwise reduction of `dpops.scatter`."""

    def at(a: Any, indices: Any, b: Any, /) -> None:
        """Apply the operation in place, once for each index, as `numpy.ufunc.at` does."""
        if method not in ("and", "or", "xor"):
            getattr(dpops.at(a)[indices], method)(b, copy=False, **index_rules())
            return
        if not isinstance(a, ARRAYS):
            raise TypeError(f"at: a must be a dpnp array, got {type(a).__name__}")
        reduce: Any = method
        dpops.scatter(a, _coordinates(dpnp.asarray(a), indices), b, reduce=reduce, out=a)

    at.__qualname__ = "at"
    return at
