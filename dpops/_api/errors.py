"""Every error about a caller's input starts with the function's name."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from dpops._sycl.compat import ExecutionPlacementError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
# The most specific first.
_KINDS = (
    np.exceptions.AxisError,
    ExecutionPlacementError,
    IndexError,
    MemoryError,
    OverflowError,
    TypeError,
    ValueError,
)


def public(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    @functools.wraps(function)
    def named(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except _KINDS as error:
            kind = next(kind for kind in _KINDS if isinstance(error, kind))
            message = f"{function.__name__}: {error}"
            raise kind(message).with_traceback(error.__traceback__) from None

    named.__module__ = "dpops"
    return named
