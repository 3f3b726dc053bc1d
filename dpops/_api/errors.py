"""Every error about a caller's input starts with the function's name."""

import numpy as np


def name_function(error: Exception, function: str) -> None:
    """The checks serve several functions, so the name is added as the error passes."""
    if len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{function}: {error.args[0]}",)
        if type(error) is np.exceptions.AxisError:  # it prints a copy of its own
            np.exceptions.AxisError.__init__(error, *error.args)
