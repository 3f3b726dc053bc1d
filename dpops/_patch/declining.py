"""How an adapter leaves a call to dpnp. That is always decided before anything is written."""

import dis
from typing import Any

import dpnp
import numpy as np

from dpops._sycl.compat import ExecutionPlacementError, tensor

ARRAYS = (dpnp.ndarray, tensor.usm_ndarray)
# The errors with which the public functions refuse their arguments.
REFUSALS = (TypeError, ValueError, IndexError, OverflowError, MemoryError, ExecutionPlacementError)
_LARGEST_FLOAT32 = float(np.finfo("float32").max)
_FLOAT16_INTEGERS = 2048  # Every float dtype holds the integers up to this.


class DeclinedError(TypeError):
    """An adapter does not serve this call. The message says why, for the report."""


def is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` statement of dpops made this error. Any other is a fault, and must show."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    if not step or not step.tb_frame.f_globals.get("__name__", "").startswith("dpops."):
        return False
    return dis.opname[step.tb_frame.f_code.co_code[step.tb_lasti]] == "RAISE_VARARGS"


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise DeclinedError(otherwise)


def data(value: Any) -> Any:
    """Decline all but a dpnp array with axes and elements. dpnp has its own rules for others."""
    if type(value) is not dpnp.ndarray:
        require(isinstance(value, ARRAYS), "an argument is not a dpnp array")
        value = dpnp.asarray(value)
    require(value.size and value.ndim, "an array is empty or 0-d")
    return value


def data_or_host(value: Any) -> Any:
    """As `data`, but lists and NumPy arrays stay on the host."""
    if not isinstance(value, list | tuple | range | np.ndarray):
        return data(value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise DeclinedError("a list is not plain numbers") from None
    require(array.size and array.ndim, "an array is empty or 0-d")
    require(array.dtype.isnative, "an array has a foreign byte order")
    return array


def check_out(out: Any) -> None:
    require(out is None or type(out) is dpnp.ndarray, "out is not a dpnp array")


def axis_of(axis: Any, rank: int) -> int:
    require(isinstance(axis, int | np.integer) and -rank <= axis < rank, "the axis is not valid")
    return int(axis) % rank


def is_plain_cast(source: np.dtype[Any], to: np.dtype[Any]) -> bool:
    """Whether dpops casts as dpnp does. dpnp rounds float64 twice on the way to float16."""
    is_plain = np.can_cast(source, to, "same_kind") and (source.char, to.char) != ("d", "e")
    return source == to or (is_plain and to.isnative)


def _is_plain_number(value: Any, dtype: np.dtype[Any]) -> bool:
    """Whether any library would make the same of this Python number."""
    if type(value) is float:
        return dtype.char in "fdFD" and not _LARGEST_FLOAT32 < abs(value) < np.inf
    if type(value) is int and dtype.kind in "iu":
        return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)
    return type(value) in (bool, int) and abs(value) <= _FLOAT16_INTEGERS


def values_for(x: Any, values: Any, rank: int) -> Any:
    """Values to assign to a part of `x` that has this rank. dpnp makes any doubtful cast."""
    if isinstance(values, ARRAYS):
        if not is_plain_cast(values.dtype, x.dtype):
            values = dpnp.astype(values, x.dtype)
    elif _is_plain_number(values, x.dtype):
        return np.asarray(values, x.dtype)
    elif not (isinstance(values, np.ndarray | np.generic) and values.dtype == x.dtype):
        try:
            values = dpnp.asarray(values, x.dtype, usm_type=x.usm_type, sycl_queue=x.sycl_queue)
        except REFUSALS:
            raise DeclinedError("dpnp cannot cast the values") from None
    require(values.ndim <= rank and values.size, "the values do not fit the selection")
    return np.asarray(values) if isinstance(values, np.generic) else values
