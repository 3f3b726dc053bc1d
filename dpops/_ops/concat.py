"""concat and concat_quantized."""

from typing import Any

import numpy as np

from dpops._ops import checks
from dpops._ops.arrays import deliver, destination, flattened, packed
from dpops._ops.manifest import CONSTANTS
from dpops._ops.pieces import as_pieces, copy_pieces, move_pieces
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Shape, View

_QUANTIZED = {np.dtype(name): code for code, name in enumerate(CONSTANTS["quantized_dtypes"])}


def _joined(stream: Stream, views: list[View], axis: Any) -> tuple[list[View], int, Shape]:
    """The inputs, the axis and the result's shape."""
    if axis is None:
        views, axis = [flattened(stream, view) for view in views], 0
    first = views[0].shape
    if not first:
        raise ValueError("arrays of rank 0 have no axis to join along: pass axis=None")
    axis = checks.axis_number(axis, len(first))
    shapes = [view.shape for view in views]
    before, after = first[:axis], first[axis + 1 :]
    for shape in dict.fromkeys(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"arrays must have the same shape but for axis {axis}, "
                f"got {first} at arrays[0] and {shape} at arrays[{shapes.index(shape)}]"
            )
    return views, axis, (*before, sum([shape[axis] for shape in shapes]), *after)


def concat(
    stream: Stream, views: list[View], axis: Any, dtype: DType, out: View | None = None
) -> View:
    """For at least one input."""
    others = {view.dtype for view in views} - {dtype}
    for other in others:
        checks.castable("an array", other, dtype)
    views, axis, shape = _joined(stream, views, axis)
    checks.output(out, shape, dtype)
    written = destination(stream, shape, dtype, out, views)
    if written.size:
        views = [view for view in views if view.shape[axis]]
        if others:
            views = [view if view.dtype == dtype else packed(stream, view, dtype) for view in views]
        copy_pieces(stream, written, as_pieces(stream, views, axis))
    return deliver(stream, written, out)


def _float32s(name: str, values: Any, count: int) -> np.ndarray[Any, Any]:
    array = checks.numbers(name, values)
    if array.dtype.kind == "c" or array.size not in (1, count) or array.ndim > 1:
        amount = (
            "one real number"
            if count == 1
            else f"one real number, or one for each of {count} arrays"
        )
        raise ValueError(f"{name} must be {amount}, got {array.dtype} of shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite in float32, got {values!r}")
    return np.broadcast_to(array, (count,))


def _quantized_dtype(name: str, dtype: DType) -> None:
    if dtype not in _QUANTIZED:
        raise TypeError(f"{name} must be one of {', '.join(map(str, _QUANTIZED))}, got {dtype}")


def concat_quantized(
    stream: Stream,
    views: list[View],
    scales: Any,
    zero_points: Any = 0,
    *,
    axis: Any = 0,
    out_scale: Any = 1.0,
    out_zero_point: Any = 0,
    dtype: Any = None,
    rounding: Any = "onnx",
    out: View | None = None,
) -> View:
    """For at least one input."""
    dtypes = {view.dtype for view in views}
    for source_dtype in dtypes:
        _quantized_dtype("the dtype of each array", source_dtype)
    if dtype is None and len(dtypes) > 1:
        raise TypeError(f"dtype is needed for arrays of several dtypes: {sorted(map(str, dtypes))}")
    dtype = views[0].dtype if dtype is None else np.dtype(dtype)
    _quantized_dtype("dtype", dtype)
    zero_first = checks.choice("rounding", rounding, ("onnx", "acl")) == "acl"
    settings = [
        _float32s("scales", scales, len(views)),
        _float32s("zero_points", zero_points, len(views)),
        np.array([_QUANTIZED[view.dtype] for view in views], np.float32),
    ]
    divisor = _float32s("out_scale", out_scale, 1)[0]
    if divisor == 0:
        raise ValueError(f"out_scale must not be zero in float32, got {out_scale!r}")
    zero = checks.scalar("out_zero_point", out_zero_point, dtype).item() if dtype.kind != "f" else 0

    views, axis, shape = _joined(stream, views, axis)
    checks.output(out, shape, dtype)
    written = destination(stream, shape, dtype, out, views)
    if written.size:
        kept = [number for number, view in enumerate(views) if view.shape[axis]]
        table = stream.upload(np.stack(settings, axis=1)[kept])
        options = (table, divisor, zero if zero_first else 0, 0 if zero_first else zero)
        pieces = as_pieces(stream, [views[number] for number in kept], axis)
        move_pieces(stream, written, pieces, dtype.name, dtype.itemsize, options)
    return deliver(stream, written, out)
