import dpnp

from dpops._api.errors import public
from dpops._api.operands import (
    AnyArray,
    DeviceArray,
    Operands,
    on_host,
    uploaded,
    uploaded_indices,
    wrap,
)
from dpops._ops.gather import gather
from dpops._ops.indexing import element_indexing, nd_indexing


@public
def gather_nd(
    x: DeviceArray,
    indices: AnyArray,
    *,
    batch_dims: int = 0,
    axis: int | None = None,
    mode: str = "raise",
    wrap_negative: bool = True,
    fill_value: complex = 0,
    out: DeviceArray | None = None,
) -> dpnp.ndarray:
    """Gather the elements or slices of `x` at the given coordinates.

    Parameters
    ----------
    x : dpnp.ndarray
        Any dtype, rank and strides.
    indices : array_like or tuple of array_like
        Integers of shape ``S + (k,)``, or a tuple of k arrays that broadcast to ``S``.
    batch_dims : int
        The number of leading axes that ``S`` and `x` share.
    axis : int, optional
        The first of the k axes that the coordinates address. By default, `batch_dims`.
    mode : {"raise", "clip", "wrap", "fill", "drop"}
        What happens to a coordinate that is out of range; the last two give `fill_value`.
        Only "raise" waits for the device.
    wrap_negative : bool
        Add the axis's length once to a negative index, before `mode` applies.
    fill_value : scalar
        The result where an index is dropped.
    out : dpnp.ndarray, optional
        Written and returned. It has exactly the result's shape and dtype.

    Returns
    -------
    dpnp.ndarray
        Of shape ``x.shape[:axis] + S[batch_dims:] + x.shape[axis + k:]``.

    Raises
    ------
    IndexError
        With ``mode="raise"``, naming the first index that is out of range.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2, 3], [4, 5, 6]])
    >>> print(dpops.gather_nd(x, [[0, 2], [1, 0]]))
    [3 4]
    >>> print(dpops.gather_nd(x, ([2, 7],), axis=1, mode="fill"))
    [[3 0]
     [6 0]]
    """
    operands = Operands()
    data, index, target = operands.data("x", x), operands.indices(indices), operands.out(out)
    with operands.stream() as stream:
        result = gather(
            stream,
            data,
            nd_indexing(data.shape, uploaded_indices(stream, index), batch_dims, axis),
            mode=mode,
            wrap_negative=wrap_negative,
            fill_value=on_host(fill_value),
            out=target,
        )
    return wrap(result, out)


@public
def gather_elements(
    x: DeviceArray,
    indices: AnyArray,
    *,
    axis: int = 0,
    mode: str = "raise",
    wrap_negative: bool = True,
    fill_value: complex = 0,
    out: DeviceArray | None = None,
) -> dpnp.ndarray:
    """Gather along one axis: for ``axis=1``, ``result[i, j] = x[i, indices[i, j]]``.

    Parameters
    ----------
    x : dpnp.ndarray
        Any dtype, rank and strides.
    indices : array_like
        Integers, with the rank of `x`. Off `axis`, a smaller size means the leading corner.
    axis : int
        The axis that the indices address.
    mode, wrap_negative, fill_value, out
        As in `gather_nd`.

    Returns
    -------
    dpnp.ndarray
        With the shape of `indices`.

    Examples
    --------
    >>> x = dpnp.asarray([[1, 2, 3], [4, 5, 6]])
    >>> print(dpops.gather_elements(x, [[2, 0], [1, 1]], axis=1))
    [[3 1]
     [5 5]]
    """
    operands = Operands()
    data, index = operands.data("x", x), operands.index_array("indices", indices)
    target = operands.out(out)
    with operands.stream() as stream:
        result = gather(
            stream,
            data,
            element_indexing(data.shape, uploaded(stream, index), axis),
            mode=mode,
            wrap_negative=wrap_negative,
            fill_value=on_host(fill_value),
            out=target,
        )
    return wrap(result, out)
