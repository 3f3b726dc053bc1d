from typing import Any, Literal, overload

from dpops._api.calls import execute, public
from dpops._api.operands import AnyArray, Array, DeviceArray, Operands
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops import compress as compress_op
from dpops._ops import nonzero as nonzero_op


def _plan_nonzero(builder: Builder, *options: Any) -> tuple[View, View | None]:
    return nonzero_op.nonzero(builder, builder.operands[0], *options)


def _plan_compress(builder: Builder, *options: Any) -> tuple[View, View | None]:
    x, condition = builder.operands
    return compress_op.compress(builder, x, condition, *options)


@overload
def nonzero(
    x: DeviceArray,
    *,
    size: int | None = ...,
    fill_value: int | None = ...,
    dtype: Any = ...,
    return_count: Literal[False] = ...,
) -> Array: ...
@overload
def nonzero(
    x: DeviceArray,
    *,
    size: int | None = ...,
    fill_value: int | None = ...,
    dtype: Any = ...,
    return_count: Literal[True],
) -> tuple[Array, Array]: ...
@overload
def nonzero(
    x: DeviceArray,
    *,
    size: int | None = ...,
    fill_value: int | None = ...,
    dtype: Any = ...,
    return_count: bool,
) -> Array | tuple[Array, Array]: ...
@public
def nonzero(
    x: DeviceArray,
    *,
    size: int | None = None,
    fill_value: int | None = None,
    dtype: Any = "int64",
    return_count: bool = False,
) -> Array | tuple[Array, Array]:
    """Return the coordinates of the non-zero elements, in row-major order.

    NaN, subnormals and ``1j`` are non-zero; ``-0.0`` is zero.

    Parameters
    ----------
    x : dpnp.ndarray
        The input array. It may have any dtype, rank and strides.
    size : int, optional
        If given, the result is truncated or padded to exactly this many columns. The call then
        does not wait for the device.
    fill_value : int, optional
        The value to pad with. By default it is each axis's length, which is out of range, so that a
        later gather or scatter raises or drops it.
    dtype : {"int64", "int32"}
        The dtype of the coordinates. int32 is refused if a coordinate might not fit.
    return_count : bool
        If true, also return the number of non-zero elements, whatever `size` is.

    Returns
    -------
    coordinates : dpnp.ndarray
        The coordinates, of shape ``(x.ndim, N)``. To use them as the indices of `gather_nd` or
        `scatter`, pass ``coordinates.T`` or ``tuple(coordinates)``.
    count : dpnp.ndarray
        The count as an int64 of rank 0, returned only with `return_count`.

    Examples
    --------
    >>> x = dpnp.asarray([[0, 3, 0], [4, 0, 5]])
    >>> print(dpops.nonzero(x))
    [[0 1 1]
     [1 0 2]]
    >>> coordinates, count = dpops.nonzero(x, size=4, return_count=True)
    >>> print(coordinates[:, -1], count)
    [2 3] 3
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)

    options = (size, fill_value, dtype, return_count)
    return execute("nonzero", _plan_nonzero, (x,), add_operands, None, options)


@overload
def compress(
    condition: AnyArray,
    x: DeviceArray,
    axis: int | None = ...,
    *,
    size: int | None = ...,
    fill_value: complex = ...,
    return_count: Literal[False] = ...,
) -> Array: ...
@overload
def compress(
    condition: AnyArray,
    x: DeviceArray,
    axis: int | None = ...,
    *,
    size: int | None = ...,
    fill_value: complex = ...,
    return_count: Literal[True],
) -> tuple[Array, Array]: ...
@overload
def compress(
    condition: AnyArray,
    x: DeviceArray,
    axis: int | None = ...,
    *,
    size: int | None = ...,
    fill_value: complex = ...,
    return_count: bool,
) -> Array | tuple[Array, Array]: ...
@public
def compress(
    condition: AnyArray,
    x: DeviceArray,
    axis: int | None = None,
    *,
    size: int | None = None,
    fill_value: complex = 0,
    return_count: bool = False,
) -> Array | tuple[Array, Array]:
    """Keep the slices of `x` where `condition` is true, as `numpy.compress` does.

    Parameters
    ----------
    condition : array_like
        Which slices to keep. It has one axis or, with ``axis=None``, may have the shape of `x`.
        If it is shorter than the axis, the missing entries count as false.
    x : dpnp.ndarray
        The input array. It may have any dtype, rank and strides.
    axis : int, optional
        The axis to select along. By default `x` is flattened.
    size : int, optional
        If given, the result is truncated or padded to exactly this many slices. The call then does
        not wait for the device, unless `condition` is longer than the axis.
    fill_value : scalar
        The value to pad with.
    return_count : bool
        If true, also return the number of true conditions.

    Returns
    -------
    kept : dpnp.ndarray
        The selected slices, in their original order.
    count : dpnp.ndarray
        The count as an int64 of rank 0, returned only with `return_count`.

    Raises
    ------
    IndexError
        If `condition` is true past the end of the axis.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2], [3, 4], [5, 6]])
    >>> print(dpops.compress([True, False, True], x, axis=0))
    [[1 2]
     [5 6]]
    >>> print(dpops.compress(x > 4, x, size=3, fill_value=-1))
    [ 5  6 -1]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        operands.host_or_device("condition", condition)

    options = (axis, size, fill_value, return_count)
    return execute("compress", _plan_compress, (x, condition), add_operands, None, options)
