from typing import Any, Literal

from dpops._api.at import as_assigned
from dpops._api.calls import execute, public
from dpops._api.errors import warn_if_imaginary_is_lost
from dpops._api.operands import AnyArray, Array, DeviceArray, Operands
from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops import along_axis
from dpops._ops import compress as compress_op
from dpops._primitives.copy import copy


@public
def take(
    a: DeviceArray,
    indices: AnyArray,
    axis: int | None = None,
    out: DeviceArray | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Array:
    """Take elements along an axis, as `numpy.take` does.

    With ``mode="clip"``, an index of -1 becomes 0. `out` must have the dtype of `a`.

    >>> print(dpops.numpy.take(dpnp.asarray([[1, 2], [3, 4]]), [3, -1, 0], mode="clip"))
    [4 1 1]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("a", a)
        operands.indices(indices, may_be_tuple=False)

    return execute("take", along_axis.take, (a, indices), add_operands, out, (axis, mode))


@public
def take_along_axis(arr: DeviceArray, indices: AnyArray, axis: int | None = -1) -> Array:
    """Take the elements that `indices` names along an axis, as `numpy.take_along_axis` does.

    On the other axes, `indices` and `arr` are broadcast against each other.

    >>> print(dpops.numpy.take_along_axis(dpnp.asarray([[1, 2], [3, 4]]), [[1]]).T)
    [[2 4]]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("arr", arr)
        operands.indices(indices, may_be_tuple=False)

    return execute(
        "take_along_axis", along_axis.take_along_axis, (arr, indices), add_operands, None, (axis,)
    )


@public
def put_along_axis(arr: DeviceArray, indices: AnyArray, values: AnyArray, axis: int | None) -> None:
    """Write `values` into `arr` in place along an axis, as `numpy.put_along_axis` does.

    If an index is repeated, its last value wins.

    >>> x = dpnp.asarray([[1, 2], [3, 4]])
    >>> dpops.numpy.put_along_axis(x, [[1]], 0, axis=1)
    >>> print(*x)
    [1 0] [3 0]
    """

    def add_operands(operands: Operands) -> None:
        operands.indices(indices, may_be_tuple=False)
        operands.values(values, arr, assigns=True)

    warn_if_imaginary_is_lost(values, arr)
    values = as_assigned("put_along_axis", values, arr)
    planner = along_axis.put_along_axis
    execute(
        "put_along_axis", planner, (indices, values), add_operands, arr, (axis,), out_name="arr"
    )


def _plan_compress(builder: Builder, axis: Any) -> tuple[View]:
    x, condition = builder.operands
    if len(condition.shape) != 1:
        raise ValueError(f"condition must have one axis, got shape {condition.shape}")
    if not x.shape and axis is not None:
        x = x.reshaped(1)
    return compress_op.compress(builder, x, condition, axis, None, 0, False)[:1]


def _plan_delivery(builder: Builder) -> tuple[()]:
    (kept,) = builder.operands
    assert builder.out
    checks.output(builder.out, kept.shape, kept.dtype)
    copy(builder, builder.out, kept)
    return ()


@public
def compress(
    condition: AnyArray, a: DeviceArray, axis: int | None = None, out: DeviceArray | None = None
) -> Array:
    """Keep the slices where `condition` is true, as `numpy.compress` does.

    `out` must have the dtype of `a`.

    >>> print(dpops.numpy.compress([False, True], dpnp.asarray([[1, 2], [3, 4]]), axis=1).T)
    [[2 4]]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("a", a)
        operands.host_or_device("condition", condition)

    kept = execute("compress", _plan_compress, (a, condition), add_operands, None, (axis,))
    if out is None:
        return kept
    return execute("compress", _plan_delivery, (kept,), lambda each: each.data("a", kept), out, ())
