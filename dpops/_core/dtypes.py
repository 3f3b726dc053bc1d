"""Which dtypes a device has, which casts are allowed, and how host numbers get a dtype."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dpops._core.device import Device
from dpops._core.layout import DType

BYTE, INT32, INT64, UINT64 = map(np.dtype, ("uint8", "int32", "int64", "uint64"))
FLOAT32, FLOAT64 = map(np.dtype, ("float32", "float64"))
_KIND_ORDER = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
# By dtype code: the aspect that a device needs for it, and the substitute on a device without it.
_ASPECTS = {"e": ("fp16", "f"), "d": ("fp64", "f"), "D": ("fp64", "F")}
# The codes of C's types. Two of the integers are the same size, but which two depends on the OS.
CODES = "?bBhHiIlLqQefdFD"
# NumPy builds a dtype's name anew each time, which takes microseconds.
NAMES = {np.dtype(code): np.dtype(code).name for code in CODES}


def real_part(dtype: DType) -> DType:
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def nearest_supported(dtype: DType, device: Device) -> DType:
    aspect, substitute = _ASPECTS.get(dtype.char, ("", ""))
    return np.dtype(substitute) if aspect in device.lacks else dtype


def promoted(dtypes: Iterable[DType], device: Device) -> DType:
    """Promote as dpnp does for arrays: by NumPy's rule, but only to a dtype that the device has."""
    return nearest_supported(np.result_type(*dtypes), device)


def supported(name: str, asked: Any, device: Device) -> DType:
    dtype: DType = numbers(name, np.empty(0, asked)).dtype
    if nearest_supported(dtype, device) != dtype:
        raise TypeError(
            f"{name} {dtype} needs {_ASPECTS[dtype.char][0]}, which {device.name} lacks"
        )
    return dtype


def castable(name: str, source: DType, target: DType, casting: Any = "same_kind") -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{name} of dtype {source} cannot be cast to {target} under {casting!r}")


def _as_integers(name: str, values: Any, inferred: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Correct `inferred`, which NumPy makes float or object if some integer does not fit int64."""
    items = np.asarray(values, object)
    if not items.size or not all(isinstance(item, int | np.integer) for item in items.flat):
        return inferred
    low, high = int(items.min()), int(items.max())
    if low < -(1 << 63) or high >= 1 << 64:
        raise OverflowError(f"{name} holds {max(low, high, key=abs)}, which does not fit 64 bits")
    if low < 0 and high >= 1 << 63:
        raise OverflowError(f"{name} holds both {low} and {high}, which no integer dtype does")
    return items.astype(np.int64 if low < 0 else np.uint64)


def numbers(name: str, values: Any) -> np.ndarray[Any, Any]:
    """Convert host data to an array of native byte order, and of a dtype that kernels know."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be rectangular, got rows of differing lengths") from None
    if array.dtype.char in "dO" and isinstance(values, (int, list, tuple)):
        array = _as_integers(name, values, array)
    if array.dtype.char not in CODES:
        got = f"dtype {array.dtype}" if array.ndim or array.dtype.char != "O" else repr(values)
        raise TypeError(f"{name} must hold numbers of at most 64 bits, got {got}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def weakly_cast(name: str, values: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """Cast Python numbers to a dtype of their kind or a higher one, or raise if they do not fit.

    The integers 0 and 1 also fit bool.
    """
    array = numbers(name, values)
    if dtype.kind == "b" and array.dtype.kind == "i" and not (array >> 1).any():
        return array.astype(dtype)
    if array.size and _KIND_ORDER[array.dtype.kind] > _KIND_ORDER[dtype.kind]:
        castable(name, array.dtype, dtype)
    if array.size and dtype.kind in "iu":
        bits = 8 * dtype.itemsize
        lowest = -(1 << bits - 1) if dtype.kind == "i" else 0
        for extreme in map(int, (array.min(), array.max()) if array.ndim else (array,)):
            if not 0 <= extreme - lowest < 1 << bits:
                raise OverflowError(f"{name} holds {extreme}, which does not fit {dtype}")
    return array.astype(dtype)


def scalar(name: str, value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """Cast one number. A float such as 2.0 counts as an integer, and 0 and 1 count as bools."""
    array = numbers(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be a single number, got shape {array.shape}")
    number = array.item()
    if dtype.kind == "b" and number in (0, 1):
        number = bool(number)
    elif isinstance(number, float) and dtype.kind in "iu" and number.is_integer():
        number = int(number)
    return weakly_cast(name, number, dtype)
