"""concat and concat_quantized."""

from itertools import compress
from typing import Any

import numpy as np

from dpops._ops import checks
from dpops._ops.arrays import deliver, destination, flattened, packed
from dpops._ops.manifest import CONSTANTS
from dpops._ops.pieces import as_pieces, copy_pieces, move_pieces
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Shape, View, Views

_QUANTIZED = {np.dtype(name): code for code, name in enumerate(CONSTANTS["quantized_dtypes"])}


def _joined(stream: Stream, inputs: Views, axis: Any) -> tuple[Views, int, Shape, list[int]]:
    """The inputs, the axis, the result's shape, and each input's length along the axis."""
    if axis is None:
        inputs, axis = Views.of([flattened(stream, view) for view in inputs.each()]), 0
    shapes, first = inputs.shapes, inputs.shapes[0]
    if not first:
        raise ValueError("arrays of rank 0 have no axis to join along: pass axis=None")
    axis = checks.axis_number(axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    for shape in dict.fromkeys(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"arrays must have the same shape but for axis {axis}, "
                f"got {first} at arrays[0] and {shape} at arrays[{shapes.index(shape)}]"
            )
    lengths = [shape[axis] for shape in shapes]
    return inputs, axis, (*before, sum(lengths), *after), lengths


def _without_empty(inputs: Views, lengths: list[int]) -> Views:
    return inputs if all(lengths) else Views.of(list(compress(inputs.each(), lengths)))


def concat(stream: Stream, inputs: Views, axis: Any, dtype: DType, out: View | None = None) -> View:
    """For at least one input."""
    others = inputs.distinct_dtypes() - {dtype}
    for other in others:
        checks.castable("an array", other, dtype)
    inputs, axis, shape, lengths = _joined(stream, inputs, axis)
    checks.output(out, shape, dtype)
    written = destination(stream, shape, dtype, out, inputs.each())
    if written.size:
        inputs = _without_empty(inputs, lengths)
        if others:
            inputs = Views.of(
                [v if v.dtype == dtype else packed(stream, v, dtype) for v in inputs.each()]
            )
        copy_pieces(stream, written, as_pieces(stream, inputs, axis))
    return deliver(stream, written, out)


def _float32s(name: str, values: Any, count: int) -> np.ndarray[Any, Any]:
    array = checks.numbers(name, values)
    if array.dtype.kind == "c" or array.size not in (1, count) or array.ndim > 1:
        amount = "one real number" + (f", or one for each of {count} arrays" if count > 1 else "")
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
    inputs: Views,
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
    dtypes, count = inputs.distinct_dtypes(), len(inputs.dtypes)
    for source_dtype in dtypes:
        _quantized_dtype("the dtype of each array", source_dtype)
    if dtype is None and len(dtypes) > 1:
        raise TypeError(f"dtype is needed for arrays of several dtypes: {sorted(map(str, dtypes))}")
    dtype = inputs.dtypes[0] if dtype is None else np.dtype(dtype)
    _quantized_dtype("dtype", dtype)
    zero_first = checks.choice("rounding", rounding, ("onnx", "acl")) == "acl"
    settings = [
        _float32s("scales", scales, count),
        _float32s("zero_points", zero_points, count),
        np.array([_QUANTIZED[own] for own in inputs.dtypes], np.float32),
    ]
    divisor = _float32s("out_scale", out_scale, 1)[0]
    if divisor == 0:
        raise ValueError(f"out_scale must not be zero in float32, got {out_scale!r}")
    _float32s("out_zero_point", out_zero_point, 1)
    zero = 0  # a float result has none
    if dtype.kind != "f":
        zero = checks.scalar("out_zero_point", np.ravel(out_zero_point)[0], dtype).item()

    inputs, axis, shape, lengths = _joined(stream, inputs, axis)
    checks.output(out, shape, dtype)
    written = destination(stream, shape, dtype, out, inputs.each())
    if written.size:
        table = stream.upload(np.stack(settings, axis=1).compress(lengths, axis=0))
        options = (table, divisor, zero if zero_first else 0, 0 if zero_first else zero)
        pieces = as_pieces(stream, _without_empty(inputs, lengths), axis)
        move_pieces(stream, written, pieces, dtype.name, dtype.itemsize, options)
    return deliver(stream, written, out)
