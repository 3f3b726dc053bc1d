"""The addresses and layouts of arrays, from the struct that usm_ndarray's C API publishes.

Its attributes build a dtype and ask the driver on every read, which costs more than a small kernel.
"""

import ctypes
import struct
import sys
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import dpctl
import dpctl.memory
import dpnp
import numpy as np

from dpops._core.dtypes import CODES
from dpops._core.layout import WIDEST_WORD_BYTES, Layout
from dpops._sycl.compat import address_of, as_tensor, tensor

# The queue, and each usm_ndarray with its address and layout.
Description = tuple[dpctl.SyclQueue, list[Any], list[int], Sequence[Layout]]

_DTYPES = {np.dtype(code).num: np.dtype(np.dtype(code).name) for code in CODES}
_USM_TYPES = {
    dpctl.memory.MemoryUSMDevice: "device",
    dpctl.memory.MemoryUSMShared: "shared",
    dpctl.memory.MemoryUSMHost: "host",
}
# PyUSMArrayObject in 64-bit words. The dtype's number and the flags share one.
_TYPE, _DATA, _RANK, _SHAPE, _DTYPE, _BASE, _WORDS = 1, 3, 4, 5, 7, 8, 11
_C_CONTIGUOUS = 1
_is_struct_known = tensor.usm_ndarray.__basicsize__ == 8 * _WORDS
# All of memory. It starts at an object's first field, so that an address is the offset to its own.
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize >> 4 << 3)).from_address(8 * _DATA))
_read_fields = struct.Struct(f"Q{8 * (_DTYPE - _DATA - 1)}xii").unpack_from
_ALL_WORDS = np.frombuffer(_MEMORY, np.int64)
# From here NumPy reads the structs faster than a loop, and up to there their layouts are kept.
_MANY = range(100, 10_000)


class _Interned(list[Layout]):
    """Equal layouts are the same object, so that a call's key is quick to look up."""

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]


_interned = lru_cache(maxsize=8)(lambda *fields: _Interned())


def _words(addresses: Any, number: Any) -> Any:
    return _ALL_WORDS[(addresses >> 3) + (number - _DATA)]


def _describe_each(values: Sequence[Any]) -> Description | None:
    queue, arrays, addresses, layouts = None, [], [], []
    for array in values:
        if type(array) is dpnp.ndarray:
            array = as_tensor(array)
        elif not isinstance(array, tensor.usm_ndarray):
            return None
        if (own_queue := array.sycl_queue) is not queue:
            if queue is not None and own_queue != queue:
                return None
            queue = own_queue
        if _is_struct_known:
            address, dtype, flags = _read_fields(_MEMORY, id(array))
        else:
            address, dtype, flags = address_of(array), array.dtype.num, 0
        strides = None if flags & _C_CONTIGUOUS else array.strides
        usm_type = _USM_TYPES.get(type(array.usm_data)) or array.usm_type
        arrays.append(array)
        addresses.append(address)
        layouts.append(
            (array.shape, strides, _DTYPES[dtype], address % WIDEST_WORD_BYTES, usm_type)
        )
    return queue, arrays, addresses, tuple(layouts)


def _describe_many(values: Sequence[Any]) -> Description | None:
    """None unless they are contiguous dpnp arrays of one rank, on one queue."""
    if set(map(type, values)) != {dpnp.ndarray}:
        return None
    arrays = list(map(as_tensor, values))
    queues, rank = list(map(attrgetter("sycl_queue"), arrays)), arrays[0].ndim
    objects = np.fromiter(map(id, arrays), np.int64, len(arrays))
    data, ranks, shapes, kinds, bases = _words(
        objects, np.c_[[_DATA, _RANK, _SHAPE, _DTYPE, _BASE]]
    )
    are_plain = (ranks.astype(np.int32) == rank) & (kinds >> 32 & _C_CONTIGUOUS)
    if not are_plain.all() or queues.count(queues[0]) < len(queues):
        return None
    lengths = _words(shapes, np.arange(rank)[:, None])
    fields = (lengths, kinds, data % WIDEST_WORD_BYTES, _words(bases, _TYPE))
    layouts = _interned(*[field.tobytes() for field in fields])
    if not layouts and (described := _describe_each(arrays)):
        layouts[:] = described[3]
    return queues[0], arrays, data.tolist(), layouts


def describe(values: Sequence[Any]) -> Description | None:
    """See `Runtime.bind`."""
    is_many = len(values) in _MANY and _is_struct_known
    return (is_many and _describe_many(values)) or _describe_each(values)
