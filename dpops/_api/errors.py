"""Errors and warnings about a caller's input. Every error starts with the function's name."""

import warnings
from typing import Any

import numpy as np


def name_function(error: Exception, function: str) -> None:
    """The checks serve several functions, so the name is added as the error passes."""
    if len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{function}: {error.args[0]}",)
        if type(error) is np.exceptions.AxisError:  # it prints a copy of its own
            np.exceptions.AxisError.__init__(error, *error.args)


def warn_of_lost_parts(values: Any, x: Any) -> None:
    """As NumPy's assignment does. A plan is made once, so it cannot."""
    if (
        getattr(getattr(values, "dtype", None), "kind", "") == "c"
        and np.dtype(x.dtype).kind in "iuf"
    ):
        message = "casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=3)
