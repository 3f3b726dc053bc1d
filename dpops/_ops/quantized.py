"""concat_quantized: concat's pieces, with a conversion on the way."""

from typing import Any

import numpy as np

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.layout import DType, View
from dpops._core.manifest import CONSTANTS
from dpops._ops.concat import Joined, join
from dpops._ops.output import deliver, destination
from dpops._ops.pieces import Pieces, as_pieces, common_word, move_pieces, row_stride
from dpops._primitives.copy import packed_all

_QUANTIZED = {np.dtype(name): code for code, name in enumerate(CONSTANTS["quantized_dtypes"])}


def _float32s(name: str, values: Any, count: int) -> np.ndarray[Any, Any]:
    array = dtypes.numbers(name, values)
    if array.dtype.kind == "c" or array.size not in (1, count) or array.ndim > 1:
        amount = "one real number" + (f", or one for each of {count} arrays" if count > 1 else "")
        raise ValueError(f"{name} must be {amount}, got {array.dtype} of shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite in float32, got {values!r}")
    return np.broadcast_to(array, (count,))


def _check_quantized(name: str, dtype: DType) -> None:
    if dtype not in _QUANTIZED:
        raise TypeError(f"{name} must be one of {', '.join(map(str, _QUANTIZED))}, got {dtype}")


def _as_pieces(builder: Builder, joined: Joined) -> Pieces:
    """Inputs whose rows are not contiguous and evenly spaced are packed first."""
    inputs, axis = joined.inputs, joined.axis
    if axis is not None and (pieces := as_pieces(inputs, axis)):
        return pieces
    irregular = [
        v
        for v in inputs
        if (not v.is_contiguous if axis is None else row_stride(v.shape, v.strides, axis) is None)
    ]
    copies = dict(zip(irregular, packed_all(builder, irregular), strict=True))
    return _as_pieces(builder, join([copies.get(view, view) for view in inputs], axis))


def _byte_tables(
    settings: np.ndarray[Any, Any], divisor: Any, zeros: tuple[int, int], dtype: DType
) -> np.ndarray[Any, Any]:
    """Each input's result for every byte, by the steps of kernels/ops/requantize.py."""
    (scales, zero_points, dtype_codes), bits = settings.T[..., None], np.arange(256, dtype=np.uint8)
    codes = np.where(dtype_codes == _QUANTIZED[np.dtype(np.int8)], bits.view(np.int8), bits)
    with np.errstate(all="ignore"):
        real = (codes.astype(np.float32) - zero_points) * scales / divisor
    rounded = np.rint(np.where(real == real, real, np.float32(0)) + np.float32(zeros[0]))
    tables: np.ndarray[Any, Any] = np.clip(
        rounded + zeros[1], np.iinfo(dtype).min, np.iinfo(dtype).max
    )
    return tables.astype(dtype)


def concat_quantized(
    builder: Builder,
    inputs: list[View],
    scales: Any,
    zero_points: Any,
    axis: Any,
    out_scale: Any,
    out_zero_point: Any,
    dtype: Any,
    rounding: Any,
) -> View:
    input_dtypes, count = {view.dtype for view in inputs}, len(inputs)
    for source_dtype in input_dtypes:
        _check_quantized("the dtype of each array", source_dtype)
    if dtype is None and len(input_dtypes) > 1:
        raise TypeError(
            f"dtype is needed for arrays of several dtypes: {sorted(map(str, input_dtypes))}"
        )
    dtype = inputs[0].dtype if dtype is None else dtypes.supported("dtype", dtype, builder.device)
    _check_quantized("dtype", dtype)
    zero_first = checks.choice("rounding", rounding, ("onnx", "acl")) == "acl"
    settings = [
        _float32s("scales", scales, count),
        _float32s("zero_points", zero_points, count),
        np.array([_QUANTIZED[view.dtype] for view in inputs], np.float32),
    ]
    divisor = _float32s("out_scale", out_scale, 1)[0]
    if divisor == 0:
        raise ValueError(f"out_scale must not be zero in float32, got {out_scale!r}")
    _float32s("out_zero_point", out_zero_point, 1)
    zero = 0  # A float result has no zero point.
    if dtype.kind != "f":
        zero = dtypes.scalar("out_zero_point", np.ravel(out_zero_point)[0], dtype).item()

    joined = join(inputs, axis)
    checks.output(builder.out, joined.shape, dtype)
    written = destination(builder, joined.shape, dtype)
    if not written.size:
        return deliver(builder, written)
    table = np.stack(settings, axis=1)[[0 not in view.shape for view in inputs]]
    zeros = (zero, 0) if zero_first else (0, zero)
    pieces = _as_pieces(builder, joined)
    if builder.on_gpu and all(each.itemsize == 1 for each in (dtype, *input_dtypes)):
        aligned_bytes = common_word(written, pieces)
        word_bytes = max(width for width in CONSTANTS["table_widths"] if width <= aligned_bytes)
        tables = {"tables": builder.constant(_byte_tables(table, divisor, zeros, dtype))}
        move_pieces(builder, written, pieces, f"table_{word_bytes}", word_bytes, tables)
    else:
        options = {
            "table": builder.constant(table),
            "out_scale": divisor,
            "zero_before_rounding": zeros[0],
            "zero_after_rounding": zeros[1],
        }
        move_pieces(builder, written, pieces, dtype.name, dtype.itemsize, options)
    return deliver(builder, written)
