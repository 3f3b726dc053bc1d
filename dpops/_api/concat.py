from collections.abc import Iterable, Sequence
from typing import Any, Literal

from dpops._api.calls import Planner, execute, public
from dpops._api.operands import AnyArray, Array, DeviceArray, Operands
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops import concat as concat_op
from dpops._ops import quantized


def _plan_concat(builder: Builder, *options: Any) -> tuple[View]:
    return (concat_op.concat(builder, builder.operands, *options),)


def _plan_quantized(builder: Builder, *options: Any) -> tuple[View]:
    return (quantized.concat_quantized(builder, builder.operands, *options),)


def _listed(name: str, arrays: Any) -> Sequence[Any]:
    try:
        each = iter(arrays)
    except TypeError:
        kind = type(arrays).__name__
        raise TypeError(f"{name}: arrays must be a sequence of arrays, got {kind}") from None
    return list(each)


def _check_pieces(operands: Operands, pieces: Sequence[AnyArray]) -> None:
    for number, piece in enumerate(pieces):
        if type(piece) in (int, float, complex):  # which has no dtype to be promoted by
            raise TypeError(f"arrays[{number}] must be an array or a list: write [{piece}]")
    if not any(map(operands.is_on_device, pieces)):
        operands.data("arrays[0]", pieces[0])  # which says how to convert it


def join(
    name: str,
    planner: Planner,
    arrays: Any,
    out: Any,
    options: tuple[Any, ...],
    *,
    takes_host_pieces: bool = False,
) -> Any:
    def admit(operands: Operands) -> None:
        if takes_host_pieces:
            _check_pieces(operands, values)
        for number, value in enumerate(values):
            (operands.host_floats if takes_host_pieces else operands.data)(
                f"arrays[{number}]", value
            )

    values = arrays if type(arrays) in (list, tuple) else _listed(name, arrays)
    if not values:
        raise ValueError(f"{name}: arrays must hold at least one array")
    return execute(name, planner, values, admit, out, options)


@public
def concat(
    arrays: Iterable[DeviceArray],
    axis: int | None = 0,
    *,
    dtype: Any = None,
    out: DeviceArray | None = None,
) -> Array:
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
    if getattr(axis, "ndim", 0):
        raise TypeError(
            "concat: axis must be an integer, got an array: pass the arrays as one list"
        )
    return join("concat", _plan_concat, arrays, out, (axis, dtype))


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
    rounding: Literal["onnx", "acl"] = "onnx",
    out: DeviceArray | None = None,
) -> Array:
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
    options = (scales, zero_points, axis, out_scale, out_zero_point, dtype, rounding)
    return join("concat_quantized", _plan_quantized, arrays, out, options)
