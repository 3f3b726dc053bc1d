"""Adapters for sorting, partitioning, searching and counting."""

from collections.abc import Callable
from typing import Any

import dpnp

import dpops.numpy as dp
from dpops._patch.declining import axis_of, check_out, data, require

# With fewer test elements, the sort is a small part of `isin`. Measured on an AMD EPYC.
_LEAST_TEST_ELEMENTS = 1 << 13


def _along_last(a: Any, axis: Any, order: Any, function: Callable[[Any, Any], Any]) -> Any:
    """dpnp's result is contiguous along the sorted axis."""
    require(order is None, "order is given")
    if axis is None or axis_of(axis, a.ndim) == a.ndim - 1:
        return function(a, axis)
    return dpnp.moveaxis(function(dpnp.moveaxis(a, axis, -1), -1), -1, axis)


def _sorter(function: Callable[..., Any]) -> Callable[..., Any]:
    def sort(
        a: Any,
        *,
        axis: Any = -1,
        kind: Any = None,
        order: Any = None,
        descending: Any = False,
        stable: Any = None,
    ) -> Any:
        a = data(a)
        kinds = ("stable", "mergesort", *["radixsort"] * (a.dtype.kind != "c"))
        is_valid = (
            stable in (None, True, False) if kind is None else kind in kinds and stable is None
        )
        require(is_valid, "the kind is not valid")
        return _along_last(a, axis, order, lambda a, axis: function(a, axis, descending=descending))

    return sort


sort, argsort = _sorter(dp.sort), _sorter(dp.argsort)


def partition(
    a: Any, kth: Any, *, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    places = kth if type(kth) in (list, tuple) else (kth,)
    require(places and all(type(place) is int for place in places), "kth is not Python integers")
    return _along_last(data(a), axis, order, lambda a, axis: dp.partition(a, kth, axis, kind))


def _searcher(function: Callable[..., Any]) -> Callable[..., Any]:
    def search(a: Any, *, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        check_out(out)
        require(axis is None or type(axis) is int, "the axis is not a Python integer")
        return function(data(a), axis, out, keepdims=keepdims)

    return search


argmin, argmax = _searcher(dp.argmin), _searcher(dp.argmax)


def unique(
    ar: Any,
    *,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    equal_nan: Any = True,
) -> Any:
    """dpnp's values are contiguous with `axis` as their first."""
    ar, wanted = data(ar), (return_index, return_inverse, return_counts)
    if axis is None or axis_of(axis, ar.ndim) == 0:
        return dp.unique(ar, *wanted, axis, equal_nan=equal_nan)
    found = dp.unique(dpnp.moveaxis(ar, axis, 0), *wanted, 0)
    if any(wanted):
        return dpnp.moveaxis(found[0], 0, axis), *found[1:]
    return dpnp.moveaxis(found, 0, axis)


def bincount(x: Any, *, weights: Any = None, minlength: Any = 0) -> Any:
    return dp.bincount(data(x), None if weights is None else data(weights), minlength)


def isin(
    element: Any, test_elements: Any, *, assume_unique: Any = False, invert: Any = False
) -> Any:
    element, test_elements = data(element), data(test_elements)
    require(test_elements.size >= _LEAST_TEST_ELEMENTS, "there are few test elements")
    require(element.dtype == test_elements.dtype and type(invert) is bool, "a cast is needed")
    require(element.flags.c_contiguous and element.dtype.kind != "c", "the elements are not plain")
    distinct = dp.unique(test_elements)
    nearest = dp.take(distinct, dpnp.searchsorted(distinct, element), mode="clip")
    return nearest != element if invert else nearest == element
