from typing import Any, Literal, NamedTuple, overload

from dpops._api.calls import execute, public
from dpops._api.operands import Array, DeviceArray
from dpops._ops import unique as unique_op


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


def _unique(
    name: str, x: DeviceArray, *wanted: bool, axis: Any = None, equal_nan: bool = False
) -> Any:
    options, noun = (axis, equal_nan, *wanted), "ar" if name == "unique" else "x"
    return execute(name, unique_op.unique, (x,), lambda each: each.data(noun, x), None, options)


@overload
def unique(
    ar: DeviceArray,
    return_index: Literal[False] = ...,
    return_inverse: Literal[False] = ...,
    return_counts: Literal[False] = ...,
    axis: int | None = ...,
    *,
    equal_nan: bool = ...,
    sorted: bool = ...,
) -> Array: ...
@overload
def unique(
    ar: DeviceArray,
    return_index: Literal[True],
    return_inverse: bool = ...,
    return_counts: bool = ...,
    axis: int | None = ...,
    *,
    equal_nan: bool = ...,
    sorted: bool = ...,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: DeviceArray,
    return_index: bool = ...,
    *,
    return_inverse: Literal[True],
    return_counts: bool = ...,
    axis: int | None = ...,
    equal_nan: bool = ...,
    sorted: bool = ...,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: DeviceArray,
    return_index: bool = ...,
    return_inverse: bool = ...,
    *,
    return_counts: Literal[True],
    axis: int | None = ...,
    equal_nan: bool = ...,
    sorted: bool = ...,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: DeviceArray,
    return_index: bool = ...,
    return_inverse: bool = ...,
    return_counts: bool = ...,
    axis: int | None = ...,
    *,
    equal_nan: bool = ...,
    sorted: bool = ...,
) -> Array | tuple[Array, ...]: ...
@public
def unique(
    ar: DeviceArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array | tuple[Array, ...]:
    """Find the distinct elements of an array, as `numpy.unique` does.

    The values are always sorted, whatever `sorted` is.

    >>> print(*dpops.numpy.unique(dpnp.asarray([30, 10, 30]), True, True, True))
    [10 30] [1 0] [1 0 1] [1 2]
    """
    wanted = map(bool, (return_index, return_inverse, return_counts))
    return _unique("unique", ar, *wanted, axis=axis, equal_nan=bool(equal_nan))


@public
def unique_values(x: DeviceArray, /) -> Array:
    """Return the distinct elements, as `numpy.unique_values` does. Each NaN is distinct.

    >>> print(dpops.numpy.unique_values(dpnp.asarray([30, 10, 30])))
    [10 30]
    """
    return _unique("unique_values", x, False, False, False)


@public
def unique_counts(x: DeviceArray, /) -> UniqueCountsResult:
    """Return the distinct elements and their counts, as `numpy.unique_counts` does.

    >>> print(dpops.numpy.unique_counts(dpnp.asarray([30, 10, 30])).counts)
    [1 2]
    """
    return UniqueCountsResult(*_unique("unique_counts", x, False, False, True))


@public
def unique_inverse(x: DeviceArray, /) -> UniqueInverseResult:
    """Return the distinct elements and the indices that rebuild `x`.

    It works as `numpy.unique_inverse` does.

    >>> print(dpops.numpy.unique_inverse(dpnp.asarray([30, 10, 30])).inverse_indices)
    [1 0 1]
    """
    return UniqueInverseResult(*_unique("unique_inverse", x, False, True, False))


@public
def unique_all(x: DeviceArray, /) -> UniqueAllResult:
    """Return the distinct elements, their first indices, the inverse and the counts.

    It works as `numpy.unique_all` does.

    >>> print(*dpops.numpy.unique_all(dpnp.asarray([30, 10, 30])))
    [10 30] [1 0] [1 0 1] [1 2]
    """
    return UniqueAllResult(*_unique("unique_all", x, True, True, True))
