from typing import Literal

from dpops._api.at import as_assigned
from dpops._api.calls import execute, public
from dpops._api.errors import warn_of_lost_parts
from dpops._api.operands import AnyArray, Array, DeviceArray, Operands
from dpops._ops import along_axis


@public
def take(
    a: DeviceArray,
    indices: AnyArray,
    axis: int | None = None,
    out: DeviceArray | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Array:
    """As `numpy.take`. With ``mode="clip"``, -1 goes to 0. `out` has the dtype of `a`.

    >>> print(dpops.numpy.take(dpnp.asarray([[1, 2], [3, 4]]), [3, -1, 0], mode="clip"))
    [4 1 1]
    """

    def admit(operands: Operands) -> None:
        operands.data("a", a)
        operands.indices(indices, may_be_tuple=False)

    return execute("take", along_axis.take, (a, indices), admit, out, (axis, mode))


@public
def take_along_axis(arr: DeviceArray, indices: AnyArray, axis: int | None = -1) -> Array:
    """As `numpy.take_along_axis`. Off `axis`, the indices and the array broadcast.

    >>> print(dpops.numpy.take_along_axis(dpnp.asarray([[1, 2], [3, 4]]), [[1]]).T)
    [[2 4]]
    """

    def admit(operands: Operands) -> None:
        operands.data("arr", arr)
        operands.indices(indices, may_be_tuple=False)

    return execute(
        "take_along_axis", along_axis.take_along_axis, (arr, indices), admit, None, (axis,)
    )


@public
def put_along_axis(arr: DeviceArray, indices: AnyArray, values: AnyArray, axis: int | None) -> None:
    """As `numpy.put_along_axis`, in place. Of repeated indices, the last wins.

    >>> x = dpnp.asarray([[1, 2], [3, 4]])
    >>> dpops.numpy.put_along_axis(x, [[1]], 0, axis=1)
    >>> print(*x)
    [1 0] [3 0]
    """

    def admit(operands: Operands) -> None:
        operands.indices(indices, may_be_tuple=False)
        operands.values(values, arr, assigns=True)

    warn_of_lost_parts(values, arr)
    values = as_assigned("put_along_axis", values, arr)
    execute(
        "put_along_axis", along_axis.put_along_axis, (indices, values), admit, arr, (axis,), "arr"
    )
