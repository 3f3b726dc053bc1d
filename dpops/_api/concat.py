from collections.abc import Iterable
from typing import Any

import dpnp
import numpy as np

from dpops._api.errors import public
from dpops._api.operands import AnyArray, DeviceArray, Operands, on_host, wrap
from dpops._ops import checks
from dpops._ops import concat as concat_op
from dpops._ops.stream import Stream
from dpops._ops.view import DType, Views
from dpops._sycl.compat import tensor
from dpops._sycl.stream import as_tensor

_NEEDS = {"e": "fp16", "d": "fp64", "D": "fp64"}


def _result_dtype(stream: Stream, inputs: Views, asked: Any) -> DType:
    if asked is None:
        if len(inputs.distinct_dtypes()) == 1:
            return inputs.dtypes[0]
        in_order = dict.fromkeys(inputs.dtypes)  # promotion is not associative
        samples = [as_tensor(inputs.view(inputs.dtypes.index(dtype))) for dtype in in_order]
        asked = tensor.result_type(*samples)  # given arrays, it knows which dtypes the device has
    dtype: DType = checks.numbers("dtype", np.empty(0, asked)).dtype
    if _NEEDS.get(dtype.char) in stream.device.lacks:
        raise TypeError(
            f"dtype {dtype} needs {_NEEDS[dtype.char]}, which {stream.device.name} lacks"
        )
    return dtype


@public
def concat(
    arrays: Iterable[DeviceArray],
    axis: int | None = 0,
    *,
    dtype: Any = None,
    out: DeviceArray | None = None,
) -> dpnp.ndarray:
    """Join arrays along an existing axis, as `numpy.concatenate` does.

    Parameters
    ----------
    arrays : sequence of dpnp.ndarray
        Any number of arrays, of the same shape but for `axis`.
    axis : int or None
        None flattens the arrays first.
    dtype : dtype, optional
        Each array is cast straight to it, under "same_kind". By default, dpnp's promotion.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray

    Examples
    --------
    >>> left, right = dpnp.asarray([[1], [4]]), dpnp.asarray([[2, 3], [5, 6]])
    >>> print(dpops.concat([left, right], axis=1))
    [[1 2 3]
     [4 5 6]]
    """
    operands = Operands()
    inputs, target = operands.data_list("arrays", arrays), operands.out(out)
    with operands.stream() as stream:
        result = concat_op.concat(
            stream, inputs, axis, _result_dtype(stream, inputs, dtype), target
        )
    return wrap(result, out)


@public
def concat_quantized(
    arrays: Iterable[DeviceArray],
    scales: AnyArray,
    zero_points: AnyArray = 0,
    *,
    axis: int | None = 0,
    out_scale: float = 1.0,
    out_zero_point: int = 0,
    dtype: Any = None,
    rounding: str = "onnx",
    out: DeviceArray | None = None,
) -> dpnp.ndarray:
    """Join quantized arrays, bringing each to one scale and zero point in the same pass.

    With ``t = ((q - zero_point) * scale) / out_scale``, each step rounded to float32, a float
    result is ``t``. An integer result is rounded half to even and saturated; NaN gives
    `out_zero_point`.

    Parameters
    ----------
    arrays : sequence of dpnp.ndarray
        Of int8, uint8, int32, float16 or float32, and the same shape but for `axis`.
    scales, zero_points : scalar or sequence
        One for each array, or one for all.
    axis : int or None
        None flattens the arrays first.
    out_scale : float
    out_zero_point : int
        Those of the result.
    dtype : dtype, optional
        One of the five above. By default, that of the arrays.
    rounding : {"onnx", "acl"}
        ``round(t) + out_zero_point``, or ``round(t + out_zero_point)`` as Arm Compute Library.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray

    Examples
    --------
    >>> codes = dpnp.asarray([1, 3, 5, 7], dtype="uint8")
    >>> print(dpops.concat_quantized([codes, codes], [0.5, 2], out_zero_point=1))
    [ 1  3  3  5  3  7 11 15]
    """
    operands = Operands()
    inputs, target = operands.data_list("arrays", arrays), operands.out(out)
    with operands.stream() as stream:
        result = concat_op.concat_quantized(
            stream,
            inputs,
            on_host(scales),
            on_host(zero_points),
            axis=axis,
            out_scale=on_host(out_scale),
            out_zero_point=on_host(out_zero_point),
            dtype=dtype,
            rounding=rounding,
            out=target,
        )
    return wrap(result, out)
