from typing import Any

from dpops._api.calls import execute, public
from dpops._api.operands import AnyArray, Array, DeviceArray, Mode, Operands
from dpops._api.segments import Segments, add_segments, parts_of
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._indices.segments import segmented
from dpops._indices.shapes import element_indexing, nd_indexing
from dpops._ops.gather import gather


def _plan_nd(
    builder: Builder, is_tuple: bool, batch_dims: Any, axis: Any, *options: Any
) -> tuple[View]:
    x, *indices = builder.operands
    indexing = nd_indexing(x.shape, tuple(indices) if is_tuple else indices[0], batch_dims, axis)
    return (gather(builder, x, indexing, *options),)


def _plan_segments(
    builder: Builder, batch_dims: Any, axis: Any, mode: Any, fill_value: Any, *flags: bool
) -> tuple[View]:
    x, *views = builder.operands
    segments = segmented(views, *flags)
    indexing = segments.indexing(x.shape, batch_dims, axis, mode)
    # The Segments has checked its ids already, so the mode is "drop" and negatives do not wrap.
    return (gather(builder, x, indexing, "drop", False, fill_value),)


def _plan_elements(builder: Builder, axis: Any, *options: Any) -> tuple[View]:
    x, indices = builder.operands
    return (gather(builder, x, element_indexing(x.shape, indices, axis), *options),)


@public
def gather_nd(
    x: DeviceArray,
    indices: AnyArray,
    *,
    batch_dims: int = 0,
    axis: int | None = None,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    fill_value: complex = 0,
    out: DeviceArray | None = None,
) -> Array:
    """Gather the elements or slices of `x` at the given coordinates.

    Parameters
    ----------
    x : dpnp.ndarray
        The array to read. It may have any dtype, rank and strides.
    indices : array_like, tuple of array_like, or Segments
        The coordinates, as integers of shape ``S + (k,)`` or as a tuple of k arrays that broadcast
        to ``S``. A `Segments` stands for ``(ids,)``, and its ids are not checked again.
    batch_dims : int
        The number of leading axes that ``S`` and `x` share.
    axis : int, optional
        The first of the k axes that the coordinates address. By default it is `batch_dims`.
    mode : {"raise", "clip", "wrap", "fill", "drop"}
        What to do with a coordinate that is out of range. Both "fill" and "drop" give
        `fill_value`. Only "raise" makes the call wait for the device.
    wrap_negative : bool
        If true, the axis's length is added once to a negative index, before `mode` applies.
    fill_value : scalar
        The result where an index is dropped.
    out : dpnp.ndarray, optional
        The array to write the result to and return. It must have the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        The gathered values, of shape ``x.shape[:axis] + S[batch_dims:] + x.shape[axis + k:]``.

    Raises
    ------
    IndexError
        If `mode` is "raise" and an index is out of range. The message names the first such index.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2, 3], [4, 5, 6]])
    >>> print(dpops.gather_nd(x, [[0, 2], [1, 0]]))
    [3 4]
    >>> print(dpops.gather_nd(x, ([2, 7],), axis=1, mode="fill"))
    [[3 0]
     [6 0]]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        if isinstance(indices, Segments):
            add_segments(operands, arrays)
        else:
            operands.indices(indices, may_be_tuple=True)

    if isinstance(indices, Segments):
        arrays, flags = parts_of("gather_nd", indices)
        rules = (batch_dims, axis, mode, fill_value, *flags)
        return execute("gather_nd", _plan_segments, (x, *arrays), add_operands, out, rules)
    is_tuple = isinstance(indices, tuple)
    options = (is_tuple, batch_dims, axis, mode, wrap_negative, fill_value)
    values = (x, *indices) if is_tuple else (x, indices)
    return execute("gather_nd", _plan_nd, values, add_operands, out, options)


@public
def gather_elements(
    x: DeviceArray,
    indices: AnyArray,
    *,
    axis: int = 0,
    mode: Mode = "raise",
    wrap_negative: bool = True,
    fill_value: complex = 0,
    out: DeviceArray | None = None,
) -> Array:
    """Gather along one axis: for ``axis=1``, ``result[i, j] = x[i, indices[i, j]]``.

    Parameters
    ----------
    x : dpnp.ndarray
        The array to read. It may have any dtype, rank and strides.
    indices : array_like
        The indices along `axis`, as integers with the rank of `x`. On other axes `indices` may be
        shorter than `x`. Only the first entries of `x` are then used.
    axis : int
        The axis that the indices address.
    mode, wrap_negative, fill_value, out
        These work as in `gather_nd`.

    Returns
    -------
    dpnp.ndarray
        The gathered values, which have the shape of `indices`.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2, 3], [4, 5, 6]])
    >>> print(dpops.gather_elements(x, [[2, 0], [1, 1]], axis=1))
    [[3 1]
     [5 5]]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        operands.indices(indices, may_be_tuple=False)

    options = (axis, mode, wrap_negative, fill_value)
    return execute("gather_elements", _plan_elements, (x, indices), add_operands, out, options)
