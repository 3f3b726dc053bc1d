"""Whole-array steps that the operations share: fill, repack, and stand in for `out`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dpops._ops.launch import launch
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Shape, View, overlaps, single_stride, widest_word

INT32, INT64, BYTE = np.dtype("int32"), np.dtype("int64"), np.dtype("uint8")


def fill(stream: Stream, out: View, value: Any) -> View:
    if not out.is_contiguous or out.address % out.dtype.itemsize:
        stream.copy(out, stream.upload(np.asarray(value, out.dtype)).broadcast_to(out.shape))
        return out
    word_bytes = widest_word(out.address, out.nbytes)
    halves = np.full(16 // out.dtype.itemsize, value, out.dtype).view(INT64).tolist()
    words = out.nbytes // word_bytes
    launch(stream, f"fill_{word_bytes}", words, unit_bytes=word_bytes, out=out, halves=halves)
    return out


def full(stream: Stream, shape: Shape, dtype: DType, value: Any, *, result: bool = False) -> View:
    return fill(stream, stream.empty(shape, dtype, result=result), value)


def packed(stream: Stream, view: View, dtype: DType | None = None) -> View:
    """A contiguous copy."""
    copy = stream.empty(view.shape, view.dtype if dtype is None else dtype)
    stream.copy(copy, view)
    return copy


def flattened(stream: Stream, view: View) -> View:
    stride = single_stride(view.shape, view.strides)
    if stride is None:
        view, stride = packed(stream, view), 1
    return view.at(0, (view.size,), (stride,))


def destination(
    stream: Stream, shape: Shape, dtype: DType, out: View | None, inputs: Iterable[View]
) -> View:
    """Where to write a result: `out` if it is contiguous and clear of the inputs. See `deliver`."""
    if out is not None and out.is_contiguous and not any(overlaps(out, view) for view in inputs):
        return out
    return stream.empty(shape, dtype, result=out is None)


def deliver(stream: Stream, written: View, out: View | None) -> View:
    if out is None:
        return written
    if written is not out:
        stream.copy(out, written)
    return out
