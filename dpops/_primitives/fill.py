"""Arrays of one value."""

from typing import Any

import numpy as np

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.launch import launch
from dpops._core.layout import DType, Shape, View, widest_word
from dpops._core.replay import RESIDENT_BYTES
from dpops._primitives.copy import copy


def fill(builder: Builder, out: View, value: Any) -> View:
    if not out.is_contiguous or out.low_bits % out.dtype.itemsize:
        copy(builder, out, builder.constant(np.asarray(value, out.dtype)).broadcast_to(out.shape))
        return out
    word_bytes = widest_word(out.low_bits, out.nbytes)
    halves = np.full(16 // out.dtype.itemsize, value, out.dtype).view(INT64).tolist()
    words = out.nbytes // word_bytes
    launch(builder, f"fill_{word_bytes}", words, unit_bytes=word_bytes, out=out, halves=halves)
    return out


def full(builder: Builder, shape: Shape, dtype: DType, value: Any, *, result: bool = False) -> View:
    return fill(builder, builder.empty(shape, dtype, result=result), value)


def constant_row(builder: Builder, width: int, dtype: DType, value: Any) -> View:
    """A read-only row of one value. A short one is a constant of the plan, and needs no launch."""
    if width * dtype.itemsize <= RESIDENT_BYTES:
        return builder.constant(np.full(width, value, dtype))
    return full(builder, (width,), dtype, value)
