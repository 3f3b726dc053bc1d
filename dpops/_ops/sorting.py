"""sort, partition, lexsort and argmin with their kin, under NumPy's rules for shapes and errors."""

from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import Shape, View, inverse
from dpops._core.limits import check_readable
from dpops._ops.ordering import order_by_keys, order_of_rows, taken_along
from dpops._ops.output import deliver
from dpops._primitives.best import Best, find_best, lines_along
from dpops._primitives.copy import copy, flattened
from dpops._primitives.fill import full
from dpops._primitives.ranks import order_of
from dpops._primitives.sort import sort_rows


def axis_last(rank: int, axis: Any) -> Shape:
    """The order of axes that moves this one to the end."""
    number = checks.axis_number(axis, rank)
    return (*range(number), *range(number + 1, rank), number)


def axis_back(builder: Builder, moved: View, order: Shape) -> View:
    """Undo `axis_last`, and return a result of the plan."""
    view = moved.transposed(inverse(order))
    if view.is_contiguous:
        return deliver(builder, view)
    out = builder.empty(view.shape, view.dtype, result=True)
    copy(builder, out, view)
    return out


def _wanted_places(kth: Any, x: View) -> range:
    places, length = np.asarray(kth), x.shape[-1]
    if places.dtype.kind == "b":
        raise ValueError(f"kth must not be bools, got {kth!r}")
    if places.dtype.kind not in "iu":
        raise TypeError(
            f"kth must be integers of at most 64 bits, got {kth!r} as dtype {places.dtype}"
        )
    if places.ndim > 1:
        raise ValueError(f"kth must have at most one axis, got shape {places.shape}")
    if not (x.size and places.size):
        return range(1)
    if outside := [k for k in (int(places.min()), int(places.max())) if not -length <= k < length]:
        raise ValueError(f"kth {outside[0]} is out of range for an axis of size {length}")
    places = places.astype(INT64) % length
    return range(places.min(), places.max() + 1)


def sort(builder: Builder, by_index: bool, axis: Any, descending: bool, *kth: Any) -> tuple[View]:
    """With `kth`, this is a partition."""
    (x,) = builder.operands
    check_readable(builder.device, x.size)
    if axis is None or (by_index and not x.shape):
        x, axis = flattened(builder, x), 0 if axis is None else axis
    order = axis_last(len(x.shape), axis)
    x = x.transposed(order)
    wanted = _wanted_places(kth[0], x) if kth else None
    if by_index:
        moved = order_by_keys(builder, [x], descending, wanted)
    elif x.dtype.kind == "c":
        moved = taken_along(builder, x, order_by_keys(builder, [x], descending, wanted))
    else:
        moved = sort_rows(builder, x, descending, values=True, wanted=wanted, result=True).values
    return (axis_back(builder, moved, order),)


def lexsort(builder: Builder, axis: Any, is_stacked: bool) -> tuple[View]:
    """If `is_stacked`, the keys lie along the first axis of the only operand."""
    keys, first = builder.operands, builder.operands[0]
    check_readable(builder.device, first.size)
    if is_stacked and (not first.shape or not first.shape[0]):
        raise TypeError(f"keys must hold at least one key, got shape {first.shape}")
    shape = first.shape[is_stacked:]
    for number, key in enumerate(keys):
        if key.shape != first.shape:
            raise ValueError(
                f"keys must have one shape, got {shape} at keys[0] "
                f"and {key.shape} at keys[{number}]"
            )
    order = axis_last(len(shape) or 1, axis)
    if not (shape and first.size):
        return (full(builder, shape, INT64, 0, result=True),)
    if is_stacked:
        count, stride = first.shape[0], first.strides[0]
        if len(shape) == 1:
            rows = first.at((count - 1) * stride, (*shape, count), (first.strides[1], -stride))
            return (order_of_rows(builder, rows),)
        keys = [first.at(number * stride, shape, first.strides[1:]) for number in range(count)]
    positions = order_by_keys(builder, [key.transposed(order) for key in keys])
    return (axis_back(builder, positions, order),)


def check_real(name: str, x: View) -> None:
    if x.dtype.kind == "c":
        raise TypeError(f"{name} must be real, got dtype {x.dtype}: sort orders complex numbers")


def arg_extreme(builder: Builder, is_max: bool, axis: Any, keepdims: bool) -> tuple[View]:
    """argmin or argmax. A NaN wins either."""
    (x,), out = builder.operands, builder.out
    check_real("a", x)
    check_readable(builder.device, x.size)
    if axis is None or not x.shape:
        shape = (1,) * len(x.shape) * keepdims
        x, along = flattened(builder, x), checks.axis_number(0 if axis is None else axis, 1)
    else:
        along = checks.axis_number(axis, len(x.shape))
        shape = (*x.shape[:along], *[1] * keepdims, *x.shape[along + 1 :])
    if not x.shape[along]:
        raise ValueError(f"an empty axis has no extreme, got axis {along} of shape {x.shape}")
    if out:
        checks.output(out, shape, out.dtype)
        if out.dtype.kind not in "iu":
            raise TypeError(f"out must be integers, got dtype {out.dtype}")
        dtypes.castable("out", out.dtype, INT64, "safe")
    positions = builder.empty(shape, INT64, result=out is None)
    if x.size:
        order = order_of(x.dtype, is_max).with_nan_first()
        find_best(builder, lines_along(builder, x, along), order, Best(positions=positions))
    return (deliver(builder, positions),)
