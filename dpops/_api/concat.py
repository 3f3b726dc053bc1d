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


def _check_pieces(operands: Operands, noun: str, pieces: Sequence[AnyArray]) -> None:
    for number, piece in enumerate(pieces):
        if type(piece) in (int, float, complex):  # A Python number has no dtype to promote.
            raise TypeError(f"{noun}[{number}] must be an array or a list: write [{piece}]")
    if not any(map(operands.is_on_device, pieces)):
        operands.data(f"{noun}[0]", pieces[0])  # This raises, and says how to convert it.


def join(
    name: str,
    planner: Planner,
    arrays: Any,
    out: Any,
    options: tuple[Any, ...],
    *,
    takes_host_pieces: bool = False,
    noun: str = "arrays",
) -> Any:
    """Run a planner whose operands are a sequence of arrays."""

    def add_operands(operands: Operands) -> None:
        if takes_host_pieces:
            _check_pieces(operands, noun, values)
        add = operands.in_its_dtype if takes_host_pieces else operands.data
        for number, value in enumerate(values):
            add(f"{noun}[{number}]", value)

    values = arrays if type(arrays) in (list, tuple) else _listed(name, arrays)
    if not values:
        raise ValueError(f"{name}: arrays must hold at least one array")
    return execute(name, planner, values, add_operands, out, options)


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
        The arrays to join. There may be any number, and their shapes may differ only along `axis`.
    axis : int or None
        The axis to join along. If it is None, the arrays are flattened first.
    dtype : dtype, optional
        The dtype of the result. Each array is cast directly to it, under "same_kind". By default,
        the arrays' dtypes are promoted as in dpnp.
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        The joined array.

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

    Each element ``q`` becomes ``t = ((q - zero_point) * scale) / out_scale``, with every step
    rounded to float32. A float result is ``t`` itself. An integer result is rounded half to even
    and saturated, and NaN gives `out_zero_point`.

    Parameters
    ----------
    arrays : sequence of dpnp.ndarray
        The arrays to join, of dtype int8, uint8, int32, float16 or float32. Their shapes may
        differ only along `axis`.
    scales, zero_points : scalar or sequence
        The quantization of the inputs. Give one value for each array, or one for all of them.
    axis : int or None
        The axis to join along. If it is None, the arrays are flattened first.
    out_scale : float
        The scale of the result.
    out_zero_point : int
        The zero point of the result.
    dtype : dtype, optional
        The dtype of the result, which is one of the five above. By default it is the arrays' dtype.
    rounding : {"onnx", "acl"}
        "onnx" computes ``round(t) + out_zero_point``. "acl" computes ``round(t + out_zero_point)``,
        as Arm Compute Library does.
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        The joined array.

    Examples
    --------
    >>> codes = dpnp.asarray([1, 3, 5, 7], dtype="uint8")
    >>> print(dpops.concat_quantized([codes, codes], [0.5, 2], out_zero_point=1))
    [ 1  3  3  5  3  7 11 15]
    """
    options = (scales, zero_points, axis, out_scale, out_zero_point, dtype, rounding)
    return join("concat_quantized", _plan_quantized, arrays, out, options)
