"""The one rule for the dtypes of a reduction: that of its result, and that of its arithmetic.

A result is what one would get by reducing the old values and the updates in NumPy's promoted type,
and then casting once. Two integer types are never promoted to a float: they are compared and
averaged by value. Where casting the updates first gives the same result, dpops does that, because
it is cheaper.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from dpops._core.device import Device
from dpops._core.dtypes import FLOAT32, FLOAT64, INT64, UINT64, nearest_supported, real_part
from dpops._core.layout import DType

_SUMS = ("add", "sub", "mean")
_SELECTIONS = ("min", "max", "fmin", "fmax")
# A float32 sum of fewer than 2**63 terms of up to this size cannot overflow.
_LARGEST_SAFE_TERM = 2.0**64


def result_dtype(updates: DType, reduce: str, device: Device) -> DType:
    """Return the default dtype of a result, which is NumPy's for a sum, a product or a mean."""
    if updates.kind in "biu" and reduce == "mean":
        return nearest_supported(FLOAT64, device)
    if updates.kind in "biu" and reduce in ("add", "sub", "mul"):
        return UINT64 if updates.kind == "u" else INT64
    return updates


def _sums_in_float32(result: DType, reduce: str) -> bool:
    """Such a sum's error bound leaves room for rounding each update to float32."""
    return reduce in _SUMS and real_part(result) == FLOAT32


def working_dtype(
    result: DType, updates: DType, reduce: str, device: Device, return_arg: bool = False
) -> DType:
    """Return the dtype to which the updates are cast, and in which they are reduced.

    `updates` must cast to `result` under "same_kind". For a signed result the working dtype can be
    uint64, in which case the old values stay signed.
    """
    if reduce == "set" or result.kind == "b":
        return result
    if result.kind in "iu":
        if reduce != "mean" and reduce not in _SELECTIONS:
            return result  # Wrapping before or after the reduction gives the same bits.
        return UINT64 if updates == UINT64 else np.promote_types(result, updates)
    if reduce in _SELECTIONS and not return_arg:
        return result  # Rounding keeps the order. It can make ties, but only an arg shows those.
    if updates.kind in "biu" and _sums_in_float32(result, reduce):
        return result
    return nearest_supported(np.promote_types(result, updates), device)


def rule_for_weights(reduce: Any) -> str:
    """Return the reduction whose dtype rule applies to the weights of `reduce`.

    The error bound of a sum may allow rounding the weights first. Any other reduction must keep
    their precision, as a product does.
    """
    return "add" if str(reduce) in _SUMS else "mul"


def _host_dtype(
    updates: np.ndarray[Any, Any],
    result: DType,
    reduce: str,
    device: Device,
    are_python_numbers: bool,
    return_arg: bool,
) -> DType:
    working = working_dtype(result, updates.dtype, reduce, device, return_arg)
    # A product rounds at each factor, so typed factors keep their precision even if they fit.
    if working == result or (reduce == "mul" and not are_python_numbers):
        return working
    with np.errstate(all="ignore"):
        fits = (updates.astype(result) == updates) | (updates != updates)
        if _sums_in_float32(result, reduce):
            sizes = np.abs(updates)
            fits = (fits | (sizes >= np.finfo(FLOAT32).tiny)) & ~(sizes > _LARGEST_SAFE_TERM)
    return result if fits.all() else working


@lru_cache(maxsize=256)
def _scalar_dtype(raw: bytes, dtype: DType, *rule: Any) -> DType:
    """Cache `_host_dtype` for a scalar. Loops often repeat one, and NumPy is slow on scalars."""
    return _host_dtype(np.frombuffer(raw, dtype), *rule)


def cast_on_host(
    updates: np.ndarray[Any, Any],
    result: DType,
    reduce: str,
    device: Device,
    *,
    are_python_numbers: bool,
    return_arg: bool = False,
) -> np.ndarray[Any, Any]:
    """Cast the updates to their working dtype or, if their values allow it, to the result's."""
    rule = (result, reduce, device, are_python_numbers, bool(return_arg))
    if updates.ndim:
        return updates.astype(_host_dtype(updates, *rule), copy=False)
    return updates.astype(_scalar_dtype(updates.tobytes(), updates.dtype, *rule), copy=False)
