"""Checks of plain arguments, shared by the operations."""

import operator
from collections.abc import Collection
from typing import Any

import numpy as np

from dpops._ops.view import DType, Shape, View, overlaps_itself

_KIND_ORDER = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None


def non_negative(name: str, value: Any) -> int:
    number = integer(name, value)
    if number < 0:
        raise ValueError(f"{name} must not be negative, got {number}")
    return number


def axis_number(axis: Any, rank: int) -> int:
    number = integer("axis", axis)
    if not -rank <= number < rank:
        raise np.exceptions.AxisError(f"axis {number} is out of range for an array of rank {rank}")
    return number % rank


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")
    return value


def castable(name: str, source: DType, target: DType) -> None:
    if source != target and not np.can_cast(source, target, "same_kind"):
        raise TypeError(f"{name} of dtype {source} cannot be cast to {target} under 'same_kind'")


def _as_integers(name: str, values: Any, inferred: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """NumPy infers float or object for integers that int64 alone does not hold."""
    items = np.asarray(values, object)
    if not items.size or not all(isinstance(item, int | np.integer) for item in items.flat):
        return inferred
    low, high = int(items.min()), int(items.max())
    if low < -(1 << 63) or high >= 1 << (63 if low < 0 else 64):
        raise OverflowError(f"{name} holds {max(low, high, key=abs)}, which does not fit 64 bits")
    return items.astype(np.int64 if low < 0 else np.uint64)


def numbers(name: str, values: Any) -> np.ndarray[Any, Any]:
    """Host data as an array of a dtype that devices have."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be rectangular, got rows of differing lengths") from None
    if array.dtype.char in "dO" and isinstance(values, int | list | tuple):
        array = _as_integers(name, values, array)
    if array.dtype.char not in "?bBhHiIlLqQefdFD":
        raise TypeError(f"{name} must hold numbers of at most 64 bits, got dtype {array.dtype}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def weakly_cast(name: str, values: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """Python numbers take any dtype of their kind or a higher one, if they fit it."""
    array = numbers(name, values)
    if array.size and _KIND_ORDER[array.dtype.kind] > _KIND_ORDER[dtype.kind]:
        castable(name, array.dtype, dtype)
    if array.size and dtype.kind in "iu":
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise OverflowError(f"{name} holds {extreme}, which does not fit {dtype}")
    return array.astype(dtype)


def scalar(name: str, value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """One number. A whole number suits any integer dtype, and 0 and 1 suit bool."""
    array = numbers(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be a single number, got shape {array.shape}")
    number = array.item()
    if dtype.kind == "b" and number in (0, 1):
        number = bool(number)
    elif isinstance(number, float) and dtype.kind in "iu" and number.is_integer():
        number = int(number)
    return weakly_cast(name, number, dtype)


def output(out: View | None, shape: Shape, dtype: DType) -> None:
    if out is None:
        return
    if out.shape != shape:
        raise ValueError(f"out must have the result's shape {shape}, got {out.shape}")
    if out.dtype != dtype:
        raise TypeError(f"out must have the result's dtype {dtype}, got {out.dtype}")
    if overlaps_itself(out):
        raise ValueError(
            f"out overlaps itself or is interleaved: shape {out.shape}, strides {out.strides}"
        )
