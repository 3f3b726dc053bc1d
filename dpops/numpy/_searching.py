from typing import Any

from dpops._api.calls import Planner, execute, public
from dpops._api.operands import Array, DeviceArray
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._ops import nonzero as nonzero_op


def _plan_flat(builder: Builder) -> tuple[View]:
    return (nonzero_op.flat_nonzero(builder, builder.operands[0]),)


def _plan_all(builder: Builder) -> tuple[View, View | None]:
    size, fill_value, return_count = None, None, False
    return nonzero_op.nonzero(builder, builder.operands[0], size, fill_value, INT64, return_count)


def _plan_by_axis(builder: Builder) -> tuple[View, View | None]:
    rank = len(builder.operands[0].shape)
    if not rank:
        raise ValueError("a must have an axis, got shape ()")
    return (*_plan_flat(builder), None) if rank == 1 else _plan_all(builder)


def _search(name: str, planner: Planner, a: DeviceArray) -> Any:
    return execute(name, planner, (a,), lambda operands: operands.data("a", a), None, ())


@public
def nonzero(a: DeviceArray) -> tuple[Array, ...]:
    """Return the coordinates of the non-zero elements, an array per axis, as `numpy.nonzero` does.

    >>> print(*dpops.numpy.nonzero(dpnp.asarray([[0, 3], [4, 5]])))
    [0 1 1] [1 0 1]
    """
    hits = _search("nonzero", _plan_by_axis, a)
    return (hits,) if hits.ndim == 1 else tuple([hits[axis] for axis in range(hits.shape[0])])


@public
def flatnonzero(a: DeviceArray) -> Array:
    """Return the indices at which the flattened array is non-zero, as `numpy.flatnonzero` does.

    >>> print(dpops.numpy.flatnonzero(dpnp.asarray([[0, 3], [4, 0]])))
    [1 2]
    """
    return _search("flatnonzero", _plan_flat, a)


@public
def argwhere(a: DeviceArray) -> Array:
    """Return a row of coordinates for each non-zero element, as `numpy.argwhere` does.

    >>> print(dpops.numpy.argwhere(dpnp.asarray([[0, 3], [0, 0]])))
    [[0 1]]
    """
    return _search("argwhere", _plan_all, a).T
