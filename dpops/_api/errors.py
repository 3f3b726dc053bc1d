"""Errors and warnings about a caller's input. Every error starts with the function's name."""

import warnings
from typing import Any

import numpy as np


def prefix_function_name(error: Exception, function: str) -> None:
    """Start the message with the function's name, which the shared checks do not know."""
    if len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{function}: {error.args[0]}",)
        if type(error) is np.exceptions.AxisError:  # It keeps a separate copy of the message.
            np.exceptions.AxisError.__init__(error, *error.args)


def warn_if_imaginary_is_lost(values: Any, x: Any) -> None:
    """Warn as NumPy's assignment does. A planner cannot, because it runs only on the first call."""
    is_complex = getattr(getattr(values, "dtype", None), "kind", "") == "c"
    if is_complex and np.dtype(x.dtype).kind in "iuf":
        message = "casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=3)
