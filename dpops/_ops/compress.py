"""compress: nonzero of the condition, then a gather."""

from typing import Any

from dpops._ops import checks
from dpops._ops.arrays import INT32, INT64, flattened
from dpops._ops.gather import gather
from dpops._ops.indexing import nd_indexing
from dpops._ops.nonzero import count_nonzero, nonzero
from dpops._ops.stream import Stream
from dpops._ops.view import View


def compress(
    stream: Stream,
    condition: View,
    x: View,
    axis: Any = None,
    *,
    size: Any = None,
    fill_value: Any = 0,
    return_count: bool = False,
) -> tuple[View, View | None]:
    if len(condition.shape) != 1 and (axis is not None or condition.shape != x.shape):
        raise ValueError(
            f"condition must have one axis or, with axis=None, the shape of x: "
            f"got condition of shape {condition.shape} for x of shape {x.shape}"
        )
    if axis is None:
        condition, x, axis = flattened(stream, condition), flattened(stream, x), 0
    axis = checks.axis_number(axis, len(x.shape))

    length, extra = x.shape[axis], condition.size - x.shape[axis]
    if extra > 0:
        strides = condition.strides
        if count_nonzero(stream, condition.at(length * strides[0], (extra,), strides)):
            raise IndexError(
                f"condition of length {condition.size} is true past the end "
                f"of axis {axis} of size {length}"
            )
        condition = condition.at(0, (length,), strides)

    dtype = INT32 if length < 1 << 31 else INT64
    kept, count = nonzero(
        stream, condition, size=size, fill_value=length, dtype=dtype, return_count=return_count
    )
    indexing = nd_indexing(x.shape, (kept.reshaped(kept.size),), 0, axis)
    mode = "clip" if size is None else "fill"  # neither waits; without size all are in range
    return gather(stream, x, indexing, mode=mode, fill_value=fill_value, ascending=True), count
