"""What a test may do on a device without fp64 or fp16, where dpnp has no such arrays.

Only a test, or a drawn example, that itself asks for such a dtype ends as an expected failure. If
dpops brings one in, the test fails.
"""

import contextlib
import re
import traceback
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import dpops

DTYPES = {"fp64": ("float64", "complex128"), "fp16": ("float16",)}
# How dpnp refuses to make such an array.
REFUSALS = {
    "fp64": r"support ('?float64|'?complex128|f8|c16)|double.precision",
    "fp16": r"support ('?float16|f2)|half.precision",
}


def is_lacking(dtype, lacks):
    return any(np.dtype(dtype).name in DTYPES.get(aspect, ()) for aspect in lacks)


def give_up(reason):
    if hypothesis.currently_in_test_context():
        hypothesis.reject()
    pytest.xfail(reason)


@contextlib.contextmanager
def refusals_expected(lacks, asked):
    """`asked` is text with the names of the dtypes that the test gives to dpops."""
    try:
        yield
    except (TypeError, ValueError) as error:
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        is_ours = any(Path(file).is_relative_to(Path(dpops.__file__).parent) for file in files)
        for aspect in DTYPES.keys() & lacks:
            # The kernels of concat_quantized can each read float16, so they all need fp16.
            is_quantized = aspect == "fp16" and str(error).startswith("concat_quantized")
            was_asked = is_quantized or any(name in asked for name in DTYPES[aspect])
            if is_ours and was_asked and f"needs {aspect}" in str(error):
                give_up(str(error))
            if not is_ours and re.search(REFUSALS[aspect], str(error)):
                give_up(str(error))
        raise
