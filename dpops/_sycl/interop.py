"""Use memory that another object owns, through __sycl_usm_array_interface__."""

from functools import lru_cache
from typing import Any

import dpctl.memory
import numpy as np

from dpops._core.layout import contiguous_strides, reach
from dpops._sycl.byte_range import ByteRange
from dpops._sycl.compat import tensor
from dpops._sycl.devices import queue_for


@lru_cache(maxsize=32)
def _shared_queue(context: dpctl.SyclContext, device: dpctl.SyclDevice) -> dpctl.SyclQueue:
    """Return a queue for memory that names none. dpctl would make a new one each time."""
    default = queue_for(device)
    return default if default.sycl_context == context else dpctl.SyclQueue(context, device)


def import_array(owner: Any) -> Any:
    """Return a usm_ndarray over the same memory. dpnp's import mishandles reversed views."""
    interface = owner.__sycl_usm_array_interface__
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    strides = tuple(interface.get("strides") or contiguous_strides(shape))
    (address, is_read_only), first = interface["data"], interface.get("offset", 0)
    low, high = (0, 0) if 0 in shape else reach(shape, strides)
    start, nbytes = address + (first + low) * dtype.itemsize, (high - low + 1) * dtype.itemsize
    memory = dpctl.memory.as_usm_memory(ByteRange(owner, start, nbytes, interface["syclobj"]))
    if not isinstance(interface["syclobj"], dpctl.SyclQueue):
        queue = _shared_queue(memory.sycl_context, memory.sycl_device)
        memory = dpctl.memory.as_usm_memory(ByteRange(owner, start, nbytes, queue))
    array = tensor.usm_ndarray(shape, dtype, strides=strides, buffer=memory, offset=-low)
    array.flags.writable = not is_read_only
    return array
