from dpops._api.calls import execute, public
from dpops._api.operands import Array, DeviceArray
from dpops._ops import top_k as top_k_op


@public
def top_k(x: DeviceArray, k: int, *, axis: int = -1, largest: bool = True) -> tuple[Array, Array]:
    """Find the k largest or smallest values along an axis, in order, and where they are.

    Of equal values, the earliest comes first. NaN counts as the largest value, and -0.0 equals 0.0.
    The call does not wait for the device.

    Parameters
    ----------
    x : dpnp.ndarray
        The array to search. It may have any real dtype, and any strides.
    k : int
        The number of values to keep, from 0 to the length of the axis.
    axis : int
        The axis to search along.
    largest : bool
        If true, the largest value comes first. Otherwise the smallest does.

    Returns
    -------
    values : dpnp.ndarray
        The chosen values. They have the shape of `x`, but for a length of `k` along `axis`.
    indices : dpnp.ndarray
        Their positions along `axis`, as int64.

    Examples
    --------
    >>> print(*dpops.top_k(dpnp.asarray([3, 9, 1, 9, 5]), 3))
    [9 9 5] [1 3 4]
    """
    options = (k, axis, bool(largest))
    results: tuple[Array, Array] = execute(
        "top_k", top_k_op.top_k, (x,), lambda operands: operands.data("x", x), None, options
    )
    return results
