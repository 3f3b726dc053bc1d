"""Adapters for the nonzero, take, put, extract and place families."""

import sys
from typing import Any

import dpnp
import numpy as np

import dpops
import dpops.numpy as dp
from dpops._patch.declining import (
    ARRAYS,
    axis_of,
    check_out,
    data,
    data_or_host,
    require,
    values_for,
)
from dpops._patch.settings import index_rules
from dpops._patch.versions import check_mask_memory


def nonzero(a: Any) -> Any:
    return dp.nonzero(data(a))


def flatnonzero(a: Any) -> Any:
    return dp.flatnonzero(data(a))


def argwhere(a: Any) -> Any:
    return dp.argwhere(data(a))


def _integers(indices: Any) -> Any:
    require(indices.dtype.kind in "iu", "the indices are not integers")
    return indices


def _any_indices(indices: Any) -> Any:
    """They may be on the host, or be a single integer."""
    if type(indices) is int or isinstance(indices, np.integer):
        return _integers(np.asarray(indices))
    return _integers(
        indices if type(indices) is dpnp.ndarray and not indices.ndim else data_or_host(indices)
    )


def _along(a: Any, axis: Any) -> tuple[Any, int]:
    """No axis means the flattened array."""
    if axis is None:
        return (a if a.ndim == 1 else a.reshape(-1)), 0
    return a, axis_of(axis, a.ndim)


def take(a: Any, indices: Any, *, axis: Any = None, out: Any = None, mode: Any = "wrap") -> Any:
    check_out(out)
    indices, rules = _any_indices(indices), index_rules(mode)
    a, axis = _along(data(a), axis)
    return dpops.gather_nd(a, (indices,), axis=axis, out=out, **rules)


def _broadcast_off(axis: int, array: Any, other: Any) -> Any:
    """Stretch the array to the other's lengths, but for this axis."""
    require(array.ndim == other.ndim, "the ranks differ")
    pairs = [*zip(array.shape, other.shape, strict=True)]
    pairs[axis] = (array.shape[axis],) * 2
    require(all(1 in pair or pair[0] == pair[1] for pair in pairs), "the shapes do not broadcast")
    shape = tuple(map(max, pairs))
    return array if shape == array.shape else dpnp.broadcast_to(array, shape)


def take_along_axis(a: Any, indices: Any, *, axis: Any = -1, mode: Any = "wrap") -> Any:
    indices, rules = _integers(data(indices)), index_rules(mode)
    a, axis = _along(data(a), axis)
    a, indices = _broadcast_off(axis, a, indices), _broadcast_off(axis, indices, a)
    return dpops.gather_elements(a, indices, axis=axis, **rules)


def put(a: Any, ind: Any, v: Any, *, axis: Any = None, mode: Any = "wrap") -> None:
    require(axis is None or type(axis) is int, "the axis is not valid")
    require(
        axis is not None or data(a).ndim == 1 or a.flags.c_contiguous, "no view flattens the array"
    )
    (a, axis), ind = _along(data(a), axis), _any_indices(ind)
    index = (*[slice(None)] * axis, ind if ind.ndim == 1 else ind.reshape(-1))
    dpops.at(a)[index].set(values_for(a, v, a.ndim), copy=False, **index_rules(mode))


def put_along_axis(a: Any, ind: Any, values: Any, *, axis: Any = -1, mode: Any = "wrap") -> None:
    require(axis is not None or data(a).flags.c_contiguous, "no view flattens the array")
    (a, axis), ind = _along(data(a), axis), _integers(data(ind))
    require(_broadcast_off(axis, a, ind) is a, "the array would be broadcast")
    ind, values = _broadcast_off(axis, ind, a), values_for(a, values, a.ndim)
    dpops.scatter_elements(a, ind, values, axis=axis, out=a, **index_rules(mode))


def compress(condition: Any, a: Any, *, axis: Any = None, out: Any = None) -> Any:
    check_out(out)
    a, condition = data(a), data_or_host(condition)
    length = a.size if axis is None else a.shape[axis_of(axis, a.ndim)]
    require(condition.size <= length, "the condition is longer than the axis")
    return dp.compress(condition, a, axis, out)


def extract(condition: Any, a: Any) -> Any:
    a, condition = data(a), data_or_host(condition)
    require(condition.shape == a.shape, "the shapes differ")
    check_mask_memory(a, condition)
    return dpops.compress(condition, a)


def _mask_of(a: Any, mask: Any) -> Any:
    mask = data_or_host(mask)
    require(mask.shape == a.shape, "the shapes differ")
    return mask if mask.dtype.kind == "b" else mask != 0


def _flat_values(a: Any, values: Any) -> Any:
    is_safe = not isinstance(values, ARRAYS) or dpnp.can_cast(values.dtype, a.dtype, "safe")
    require(is_safe, "the cast is unsafe")
    values = values_for(a, values, rank=sys.maxsize)
    return values if values.ndim == 1 else values.reshape(-1)


def place(a: Any, mask: Any, vals: Any) -> None:
    """The values repeat until every hit has one."""
    mask, vals = _mask_of(a := data(a), mask), _flat_values(a, vals)
    if vals.size == 1:
        dpops.at(a)[mask].set(vals, copy=False)
        return
    hits = dp.nonzero(
        dpnp.asarray(mask, sycl_queue=a.sycl_queue) if isinstance(mask, np.ndarray) else mask
    )
    count = hits[0].size
    if vals.size < count and isinstance(vals, np.ndarray):
        vals = np.resize(vals, count)
    elif vals.size < count:
        vals = dp.take(vals, dpnp.arange(count, sycl_queue=vals.sycl_queue), mode="wrap")
    dpops.at(a)[hits].set(vals[:count], mode="drop", copy=False)


def putmask(a: Any, mask: Any, values: Any) -> None:
    mask, values = _mask_of(a := data(a), data(mask)), _flat_values(a, data(values))
    require(values.size in (1, a.size), "the values repeat")
    if values.size > 1:
        values = dpops.compress(mask, values.reshape(a.shape))
    dpops.at(a)[mask].set(values, mode="drop", copy=False)
