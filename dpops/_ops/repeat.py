"""repeat: counts become offsets, and each element or row fills the result up to the next one."""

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


def _along_axis(builder: Builder, x: View, axis: Any, most: int | None = None) -> tuple[View, int]:
    """The array and the axis to repeat along. Only the first `most` entries of it are kept."""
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
    """The running sums of the counts, from 0 to their total.

    With `waits`, a count that is negative or could overflow the sum is refused, and the total is
    reported to the host. Otherwise such a count is clamped.
    """
    if repeats.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, got dtype {repeats.dtype}")
    if repeats.shape not in ((), (1,), (length,)):
        raise ValueError(f"repeats must be one number or {length}, got shape {repeats.shape}")
    wide = repeats if repeats.dtype.itemsize == 8 else packed_once(builder, repeats, INT64)
    offsets = builder.empty((length + 1,), INT64, result=True)
    most = np.iinfo(INT64).max // offsets.size
    stride = wide.strides[0] if wide.size > 1 else 0
    counts = {"start": wide, "stride": stride, "size": length, "most": most}
    clamped = MAILBOX if waits else builder.empty((), INT64)
    size = offsets.size
    launch(
        builder, "clamp_counts", size, unit_bytes=16, counts=counts, out=offsets, clamped=clamped
    )
    if waits:
        builder.wait(Refusal((repeats.slot,), partial(_first_outside, most), ValueError))
    starts = scan(builder, offsets, builder.empty((), INT64), MAILBOX if waits else None)
    if size > CONSTANTS["scan_tile"]:
        launch(builder, "join_levels", size, unit_bytes=16, starts=starts)
    return offsets


def _spread_elements(builder: Builder, out: View, x: View, offsets: View | None, each: int) -> None:
    stride = single_stride(x.shape, x.strides)
    repeats = {"offsets": offsets, "size": x.size, "each": each, "stride": stride}
    launch(builder, f"spread_{x.dtype.itemsize}", out.size, out=out, source=x, repeats=repeats)


def _can_spread_elements(builder: Builder, x: View, axis: int) -> bool:
    """Only a CPU has this kernel, which needs rows of one element that are evenly spaced."""
    is_even = single_stride(x.shape, x.strides) is not None and not x.low_bits % x.dtype.itemsize
    return (
        is_even
        and prod(x.shape[axis + 1 :]) == 1
        and can_run(builder, f"spread_{x.dtype.itemsize}")
    )


def _spread(builder: Builder, x: View, axis: int, offsets: View, size: int) -> View:
    if x.size == x.shape[axis] and _can_spread_elements(builder, x, axis):
        out = builder.empty((*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype, result=True)
        _spread_elements(builder, out, x, offsets, each=0)
        return out
    ids = count_below(builder, offsets.at(1, (offsets.size - 1,), (1,)), range(1, size + 1))
    return gather(builder, x, nd_indexing(x.shape, (ids,), 0, axis), "drop", wrap_negative=False)


def evenly(builder: Builder, axis: Any, each: int) -> tuple[View]:
    """Repeat by one count, which the host knows."""
    x, axis = _along_axis(builder, builder.operands[0], axis, None if each else 0)
    checks.non_negative("repeats", each)
    before, after = x.shape[: axis + 1], x.shape[axis + 1 :]
    out = builder.empty((*before[:-1], before[-1] * each, *after), x.dtype, result=True)
    if _can_spread_elements(builder, x, axis):
        _spread_elements(builder, out, x, None, each)
    else:
        shape = (*before, each, *after)
        strides = (*x.strides[: axis + 1], 0, *x.strides[axis + 1 :])
        copy(builder, out.reshaped(*shape), x.at(0, shape, strides))
    return (out,)


def measure(builder: Builder, axis: Any) -> tuple[View, View]:
    """The offsets and the result's length, which `by_offsets` takes in a second plan."""
    x, repeats = builder.operands
    shape = (x.size,) if axis is None or not x.shape else x.shape
    length = shape[checks.axis_number(axis or 0, len(shape))]
    offsets = _offsets(builder, repeats, length, waits=True)
    builder.wait()
    return offsets, MAILBOX


def by_offsets(builder: Builder, axis: Any, size: int) -> tuple[View]:
    x, offsets = builder.operands
    return (_spread(builder, *_along_axis(builder, x, axis), offsets, size),)


def to_size(builder: Builder, axis: Any, size: Any) -> tuple[View]:
    """Repeat into a result of a given length, so that the host need not wait."""
    (x, repeats), size = builder.operands, checks.non_negative("size", size)
    # With one count for all, no entry past the first `size` can reach the result.
    x, axis = _along_axis(builder, x, axis, size if repeats.size == 1 else None)
    offsets = _offsets(builder, repeats, x.shape[axis], waits=False)
    return (_spread(builder, x, axis, offsets, size),)
