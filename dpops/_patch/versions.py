"""Where versions of dpnp differ in more than a signature."""

from functools import cache
from typing import Any

import dpnp
import numpy as np

from dpops._patch.declining import require
from dpops._sycl.compat import as_tensor


@cache
def has_newer_indexing(device: Any) -> bool:
    """Older versions refuse NumPy arrays in an index, and integers between its arrays.

    No kernel runs for this empty result.
    """
    try:
        as_tensor(dpnp.empty((1, 0), device=device))[np.array([0])]
    except (IndexError, TypeError):
        return False
    return True


def check_mask_memory(x: Any, mask: Any) -> None:
    """In older versions, what a mask selects has the USM type of `x`, whatever that of the mask."""
    if getattr(mask, "usm_type", None) not in (None, x.usm_type):
        require(has_newer_indexing(x.sycl_device), "the mask has another USM type")
