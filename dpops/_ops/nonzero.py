"""nonzero: the coordinates of each hit."""

from math import prod
from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.dtypes import INT32, INT64
from dpops._core.layout import DType, Shape, View
from dpops._core.manifest import CONSTANTS
from dpops._ops.hits import Hits

_AXES: int = CONSTANTS["axes_per_launch"]


def _for_launch(values: Shape, first: int) -> Shape:
    """The values for one launch's axes, which start at `first`, padded with ones."""
    return (values[first : first + _AXES] + (1,) * _AXES)[:_AXES]


def _index_dtype(dtype: Any, largest: int) -> DType:
    checked: DType = np.dtype(dtype)
    if checked not in (INT64, INT32):
        raise TypeError(f"dtype must be int64 or int32, got {checked}")
    if largest >= 1 << (8 * checked.itemsize - 1):
        raise ValueError(f"dtype {checked} cannot hold the coordinate {largest}: use int64")
    return checked


def nonzero(
    builder: Builder,
    x: View,
    size: Any,
    fill_value: Any,
    dtype: Any,
    return_count: bool,
    *,
    is_flat: bool = False,
) -> tuple[View, View | None]:
    """The coordinates and, if asked for, the count. `is_flat` treats `x` as having one axis."""
    shape = (x.size,) if is_flat else x.shape
    rank = len(shape)
    pads_with_lengths = size is not None and fill_value is None
    dtype = _index_dtype(dtype, max(shape, default=0) - (not pads_with_lengths))
    pads = shape
    if fill_value is not None:
        pads = (int(dtypes.scalar("fill_value", fill_value, dtype)),) * rank
    if size is not None:
        size = checks.non_negative("size", size)
    if not (x.size or size or return_count):
        return builder.empty((rank, 0), dtype, result=True), None

    hits = Hits(builder, x, (rank,), (), dtype, size, return_count)
    results = []
    for first in range(0, rank or 1, _AXES):
        lengths = _for_launch(shape, first)
        coordinates = {
            "start": hits.out,
            "first_axis": first,
            "axes": min(_AXES, rank - first),
            "lengths": lengths,
            "reciprocals": [0xFFFFFFFF // (length or 1) for length in lengths],
            "inner": prod(shape[first + _AXES :]),
            "pads": _for_launch(pads, first),
            "needs_64_bits": x.size + 64 >= builder.tuning.narrow_elements,
            "past_cache_columns": hits.past_cache_columns,
        }
        results.append(coordinates)
    hits.write(f"nonzero_int{8 * dtype.itemsize}", results, splits_tiles=False)
    return hits.out, hits.count


def flat_nonzero(builder: Builder, x: View, size: int | None = None) -> View:
    """The hits' flat indices in row-major order. With `size`, they are padded with `x.size`."""
    hits, _ = nonzero(builder, x, size, None, INT64, return_count=False, is_flat=True)
    return hits.at(0, hits.shape[1:], (1,))
