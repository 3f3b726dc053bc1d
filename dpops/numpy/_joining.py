from collections.abc import Iterable
from math import prod
from typing import Any, Literal

from dpops._api.calls import public
from dpops._api.concat import join
from dpops._api.operands import AnyArray, Array, DeviceArray
from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.layout import View
from dpops._ops import concat as concat_op

_Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


def _plan_joined(
    builder: Builder, inputs: list[View], axis: Any, dtype: Any, casting: Any
) -> tuple[View]:
    if builder.out and dtype is not None:
        raise TypeError("out and dtype cannot both be given")
    return (
        concat_op.concat(
            builder, inputs, axis, builder.out.dtype if builder.out else dtype, casting
        ),
    )


def _plan_concatenate(builder: Builder, *options: Any) -> tuple[View]:
    return _plan_joined(builder, builder.operands, *options)


def _plan_stack(builder: Builder, axis: Any, *options: Any) -> tuple[View]:
    shape = builder.operands[0].shape
    for number, view in enumerate(builder.operands):
        if view.shape != shape:
            raise ValueError(
                f"arrays must have one shape, got {shape} at arrays[0] "
                f"and {view.shape} at arrays[{number}]"
            )
    axis = checks.axis_number(axis, len(shape) + 1)
    stacked, inner = (*shape[:axis], 1, *shape[axis:]), prod(shape[axis:])
    inputs = [
        view.at(0, stacked, (*view.strides[:axis], inner, *view.strides[axis:]))
        for view in builder.operands
    ]
    return _plan_joined(builder, inputs, axis, *options)


@public
def concatenate(
    arrays: Iterable[AnyArray],
    /,
    axis: int | None = 0,
    out: DeviceArray | None = None,
    *,
    dtype: Any = None,
    casting: _Casting = "same_kind",
) -> Array:
    """Join arrays along an existing axis, as `numpy.concatenate` does.

    At least one array must be on a device. Any lists and NumPy arrays among them are uploaded.

    >>> print(dpops.numpy.concatenate([[0], dpnp.asarray([1, 2]), dpnp.asarray([3])]))
    [0 1 2 3]
    """
    options = (axis, dtype, casting)
    return join("concatenate", _plan_concatenate, arrays, out, options, takes_host_pieces=True)


@public
def concat(
    arrays: Iterable[AnyArray],
    /,
    axis: int | None = 0,
    out: DeviceArray | None = None,
    *,
    dtype: Any = None,
    casting: _Casting = "same_kind",
) -> Array:
    """Join arrays along an existing axis. This is the array API's name for `concatenate`.

    >>> print(dpops.numpy.concat([dpnp.asarray([1, 2]), [3]]))
    [1 2 3]
    """
    options = (axis, dtype, casting)
    return join("concat", _plan_concatenate, arrays, out, options, takes_host_pieces=True)


@public
def stack(
    arrays: Iterable[AnyArray],
    axis: int = 0,
    out: DeviceArray | None = None,
    *,
    dtype: Any = None,
    casting: _Casting = "same_kind",
) -> Array:
    """Join arrays of one shape along a new axis, as `numpy.stack` does.

    >>> print(*dpops.numpy.stack([dpnp.asarray([1, 2]), dpnp.asarray([3, 4])], axis=1))
    [1 3] [2 4]
    """
    return join("stack", _plan_stack, arrays, out, (axis, dtype, casting), takes_host_pieces=True)
