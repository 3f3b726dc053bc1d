"""repeat: counts become offsets, and each element or row is spread over its part of them."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import can_run, launch
from dpops._core.layout import View, single_stride
from dpops._core.manifest import CONSTANTS
from dpops._core.plan import MAILBOX, Refusal
from dpops._indices.shapes import nd_indexing
from dpops._ops.gather import gather
from dpops._primitives.copy import copy, flattened, packed_once
from dpops._primitives.rising import count_below
from dpops._primitives.scan import scan


def _oriented(builder: Builder, x: View, axis: Any, most: int | None = None) -> tuple[View, int]:
    """`most` is how many places along the axis the result can draw on."""
    if axis is None or not x.shape:
        x = flattened(builder, x, most)
    axis = checks.axis_number(0 if axis is None else axis, len(x.shape))
    if most is not None and most < x.shape[axis]:
        x = x.at(0, (*x.shape[:axis], most, *x.shape[axis + 1 :]), x.strides)
    return x, axis


def _first_outside(most: int, repeats: np.ndarray[Any, Any]) -> str:
    first = repeats[repeats.astype("uint64") > most][0]
    return f"repeats must be from 0 to {most:,}, got {first}"


def _offsets(builder: Builder, repeats: View, length: int, waits: bool) -> View:
    """With `waits`, a count that is negative or could overflow the sum is refused.

    The last launch then reports the total.
    """
    if repeats.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, got dtype {repeats.dtype}")
    if repeats.shape not in ((), (1,), (length,)):
        raise ValueError(f"repeats must be one number or {length}, got shape {repeats.shape}")
    own = repeats if repeats.dtype.itemsize == 8 else packed_once(builder, repeats, INT64)
    offsets = builder.empty((length + 1,), INT64, result=True)
    most = np.iinfo(INT64).max // offsets.size
    counts = (own, own.strides[0] if own.size > 1 else 0, length, most)
    clamped = MAILBOX if waits else builder.empty((), INT64)
    launch(
        builder,
        "clamp_counts",
        offsets.size,
        unit_bytes=16,
        counts=counts,
        out=offsets,
        clamped=clamped,
    )
    if waits:
        builder.wait(Refusal((repeats.slot,), partial(_first_outside, most), ValueError))
    starts = scan(builder, offsets, builder.empty((), INT64), MAILBOX if waits else None)
    if offsets.size > CONSTANTS["scan_tile"]:
        launch(builder, "join_levels", offsets.size, unit_bytes=16, starts=starts)
    return offsets


def _spread_elements(builder: Builder, out: View, x: View, offsets: View, each: int) -> None:
    repeats = (offsets, x.size, each, single_stride(x.shape, x.strides))
    launch(builder, f"spread_{x.dtype.itemsize}", out.size, out=out, source=x, repeats=repeats)


def _has_elements(builder: Builder, x: View, axis: int) -> bool:
    """Whether a CPU's kernel for single numbers applies."""
    is_even = single_stride(x.shape, x.strides) is not None and not x.low_bits % x.dtype.itemsize
    return (
        is_even
        and prod(x.shape[axis + 1 :]) == 1
        and can_run(builder, f"spread_{x.dtype.itemsize}")
    )


def _spread(builder: Builder, x: View, axis: int, offsets: View, size: int) -> View:
    if x.size == x.shape[axis] and _has_elements(builder, x, axis):
        out = builder.empty((*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype, result=True)
        _spread_elements(builder, out, x, offsets, 0)
        return out
    ids = count_below(builder, offsets.at(1, (offsets.size - 1,), (1,)), range(1, size + 1))
    return gather(builder, x, nd_indexing(x.shape, (ids,), 0, axis), "drop", False, 0)


def evenly(builder: Builder, axis: Any, each: int) -> tuple[View]:
    x, axis = _oriented(builder, builder.operands[0], axis, None if each else 0)
    checks.non_negative("repeats", each)
    before, after = x.shape[: axis + 1], x.shape[axis + 1 :]
    out = builder.empty((*before[:-1], before[-1] * each, *after), x.dtype, result=True)
    if _has_elements(builder, x, axis):
        _spread_elements(builder, out, x, None, each)
    else:
        shape, strides = (
            (*before, each, *after),
            (*x.strides[: axis + 1], 0, *x.strides[axis + 1 :]),
        )
        copy(builder, out.reshaped(*shape), x.at(0, shape, strides))
    return (out,)


def measure(builder: Builder, axis: Any) -> tuple[View, View]:
    """The offsets, and the result's length."""
    x, repeats = builder.operands
    shape = (x.size,) if axis is None or not x.shape else x.shape
    offsets = _offsets(
        builder, repeats, shape[checks.axis_number(axis or 0, len(shape))], waits=True
    )
    builder.wait()
    return offsets, MAILBOX


def by_offsets(builder: Builder, axis: Any, size: int) -> tuple[View]:
    x, offsets = builder.operands
    return (_spread(builder, *_oriented(builder, x, axis), offsets, size),)


def to_size(builder: Builder, axis: Any, size: Any) -> tuple[View]:
    (x, repeats), size = builder.operands, checks.non_negative("size", size)
    # With one count for all, the result ends within `size` places, or holds none of them.
    x, axis = _oriented(builder, x, axis, size if repeats.size == 1 else None)
    return (
        _spread(builder, x, axis, _offsets(builder, repeats, x.shape[axis], waits=False), size),
    )
