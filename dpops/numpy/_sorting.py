from collections.abc import Sequence
from typing import Any, Literal

from dpops._api.calls import Planner, execute, public, runtime_in_use
from dpops._api.concat import join
from dpops._api.operands import AnyArray, Array, DeviceArray
from dpops._core import checks
from dpops._ops import sorting

_Kind = Literal["quicksort", "mergesort", "heapsort", "stable"]
_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def _run(name: str, planner: Planner, a: DeviceArray, *options: Any, out: Any = None) -> Any:
    return execute(name, planner, (a,), lambda operands: operands.data("a", a), out, options)


def _check_no_fields(name: str, order: Any) -> None:
    if order is not None:
        raise ValueError(f"{name}: order must be None, as the array has no fields, got {order!r}")


def _check_kind(name: str, kind: Any, kinds: tuple[str, ...]) -> None:
    """NumPy knows a kind of sort by its first letter."""
    if not isinstance(kind, str):
        raise TypeError(f"{name}: kind must be a string, got {kind!r}")
    if not (kinds is _KINDS and kind[:1].lower() in [each[0] for each in kinds]):
        checks.choice(f"{name}: kind", kind, kinds)


def _check_sort(name: str, kind: Any, order: Any, stable: Any) -> None:
    if kind is not None:
        if stable is not None:
            raise ValueError(f"{name}: kind and stable cannot both be given")
        _check_kind(name, kind, _KINDS)
    _check_no_fields(name, order)


def _check_partition(name: str, kind: Any, order: Any) -> None:
    _check_kind(name, kind, ("introselect",))
    _check_no_fields(name, order)


@public
def sort(
    a: DeviceArray,
    axis: int | None = -1,
    kind: _Kind | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Return a sorted copy of an array, as `numpy.sort` does.

    The sort is always stable. NaN counts as the largest value, so `descending` puts it first.

    >>> print(dpops.numpy.sort(dpnp.asarray([3, dpnp.nan, 1])))
    [ 1.  3. nan]
    """
    _check_sort("sort", kind, order, stable)
    return _run("sort", sorting.sort, a, False, axis, bool(descending))


@public
def argsort(
    a: DeviceArray,
    axis: int | None = -1,
    kind: _Kind | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Return the indices that sort an array, as `numpy.argsort` does.

    Equal values always keep their order, with `descending` too.

    >>> print(dpops.numpy.argsort(dpnp.asarray([3, 1, 3]), descending=True))
    [0 2 1]
    """
    _check_sort("argsort", kind, order, stable)
    return _run("argsort", sorting.sort, a, True, axis, bool(descending))


@public
def partition(
    a: DeviceArray,
    kth: AnyArray,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
) -> Array:
    """Return a copy with the `kth` values in their sorted places, as `numpy.partition` does.

    No value before such a place is larger, and none after it is smaller. Their order is left open.

    >>> print(dpops.numpy.partition(dpnp.asarray([7, 1, 9, 3, 5]), 2)[2])
    5
    """
    _check_partition("partition", kind, order)
    return _run("partition", sorting.sort, a, False, axis, False, kth)


@public
def argpartition(
    a: DeviceArray,
    kth: AnyArray,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
) -> Array:
    """Return the indices that partition an array, as `numpy.argpartition` does.

    For the few largest or smallest values, `dpops.top_k` is quicker.

    >>> print(dpops.numpy.argpartition(dpnp.asarray([7, 1, 9, 3, 5]), 2)[2])
    4
    """
    _check_partition("argpartition", kind, order)
    return _run("argpartition", sorting.sort, a, True, axis, False, kth)


@public
def lexsort(keys: DeviceArray | Sequence[AnyArray], axis: int = -1) -> Array:
    """Return the indices that sort by several keys, as `numpy.lexsort` does.

    The last key counts most. At least one key must be on a device, and any others are uploaded.

    >>> print(dpops.numpy.lexsort((dpnp.asarray([2, 1, 0]), dpnp.asarray([5, 5, 7]))))
    [1 0 2]
    """
    is_stacked = runtime_in_use().device_array(keys) is not None
    if not (is_stacked or isinstance(keys, Sequence)):
        raise TypeError(
            f"lexsort: keys must be a sequence, or an array on a device, "
            f"got {type(keys).__name__}: convert it with dpnp.asarray"
        )
    if not (is_stacked or keys):
        raise TypeError(f"lexsort: keys must hold at least one key, got {keys!r}")
    arrays, options = (keys,) if is_stacked else keys, (axis, is_stacked)
    return join(
        "lexsort", sorting.lexsort, arrays, None, options, takes_host_pieces=True, noun="keys"
    )


@public
def argmin(
    a: DeviceArray,
    axis: int | None = None,
    out: DeviceArray | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the index of the first minimum, or of the first NaN, as `numpy.argmin` does.

    Complex dtypes are not supported.

    >>> print(dpops.numpy.argmin(dpnp.asarray([[4, 1, 1], [0, 2, 5]]), axis=1))
    [1 0]
    """
    return _run("argmin", sorting.arg_extreme, a, False, axis, bool(keepdims), out=out)


@public
def argmax(
    a: DeviceArray,
    axis: int | None = None,
    out: DeviceArray | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the index of the first maximum, or of the first NaN, as `numpy.argmax` does.

    Complex dtypes are not supported.

    >>> print(dpops.numpy.argmax(dpnp.asarray([[4, 1, 1], [0, 2, 5]])))
    5
    """
    return _run("argmax", sorting.arg_extreme, a, True, axis, bool(keepdims), out=out)
