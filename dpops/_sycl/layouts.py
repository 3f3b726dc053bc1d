"""Read the addresses and layouts of arrays from the struct that usm_ndarray's C API publishes.

The Python attributes build a dtype and query the driver on every read, which costs more than a
small kernel does.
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
# Where PyUSMArrayObject has each field, and its size, in 64-bit words. The dtype's number and the
# flags share a word.
_TYPE, _DATA, _RANK, _SHAPE, _DTYPE, _BASE, _WORDS = 1, 3, 4, 5, 7, 8, 11
_C_CONTIGUOUS = 1
# The struct is not read before `check_struct` has found it as it is described here.
_is_struct_known = False
# A view of all of memory. It is shifted so that `id(array)` is the offset of that array's _DATA.
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize >> 4 << 3)).from_address(8 * _DATA))
_read_fields = struct.Struct(f"Q{8 * (_DTYPE - _DATA - 1)}xii").unpack_from
_ALL_WORDS = np.frombuffer(_MEMORY, np.uint64)
# For this many arrays, NumPy reads the structs faster than a loop. The upper end bounds the memory
# that their interned layouts take.
_MANY = range(100, 10_000)


class _Interned(list[Layout]):
    """A list of layouts that hashes by identity, so that a call's key is quick to look up."""

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]


# Returns the same list for the same raw fields. The first caller fills it.
_interned = lru_cache(maxsize=8)(lambda *fields: _Interned())


def _words(addresses: Any, number: Any) -> Any:
    """Read word `number` of the host memory at each of these addresses."""
    return _ALL_WORDS[(addresses >> 3).view(np.int64) + (number - _DATA)]


def _fields_agree(array: Any) -> bool:
    """Check the struct. The shape's pointer is followed last, once the other fields have agreed."""
    address, dtype, flags = _read_fields(_MEMORY, id(array))
    start = np.array([id(array)], np.uint64)
    rank, shape, base = _words(start, np.c_[[_RANK, _SHAPE, _BASE]])
    return (
        (address, dtype) == (address_of(array), array.dtype.num)
        and bool(flags & _C_CONTIGUOUS) == array.flags.c_contiguous
        and (rank.astype(np.int32)[0], base[0]) == (array.ndim, id(array.usm_data))
        and tuple(_words(shape, np.arange(array.ndim))) == array.shape
    )


def check_struct(queue: dpctl.SyclQueue) -> None:
    """Compare the struct with the attributes, since a later dpnp may lay it out otherwise."""
    global _is_struct_known
    plain = tensor.usm_ndarray((2, 3, 5), "i2", buffer_ctor_kwargs={"queue": queue})
    has_size = tensor.usm_ndarray.__basicsize__ == 8 * _WORDS
    # The strided array goes first. It has no null pointer that could be taken for its shape.
    _is_struct_known = has_size and all(map(_fields_agree, (plain[1, ::2], plain)))


def _describe_each(values: Sequence[Any]) -> Description | None:
    queue, arrays, addresses, layouts = None, [], [], []
    for array in values:
        if type(array) is dpnp.ndarray:
            array = as_tensor(array)
        elif not isinstance(array, tensor.usm_ndarray):
            return None
        if (array_queue := array.sycl_queue) is not queue:
            if queue is not None and array_queue != queue:
                return None
            queue = array_queue
        if _is_struct_known:
            address, dtype, flags = _read_fields(_MEMORY, id(array))
        else:
            address, dtype, flags = address_of(array), array.dtype.num, array.flags.c_contiguous
        strides = None if flags & _C_CONTIGUOUS else array.strides
        usm_type = _USM_TYPES.get(type(array.usm_data)) or array.usm_type
        arrays.append(array)
        addresses.append(address)
        layouts.append(
            (array.shape, strides, _DTYPES[dtype], address % WIDEST_WORD_BYTES, usm_type)
        )
    return queue, arrays, addresses, tuple(layouts)


def _describe_many(values: Sequence[Any]) -> Description | None:
    """Return None unless the values are contiguous dpnp arrays of one rank, on one queue."""
    if set(map(type, values)) != {dpnp.ndarray}:
        return None
    arrays = list(map(as_tensor, values))
    queues, rank = list(map(attrgetter("sycl_queue"), arrays)), arrays[0].ndim
    objects = np.fromiter(map(id, arrays), np.uint64, len(arrays))
    data, ranks, shapes, kinds, bases = _words(
        objects, np.c_[[_DATA, _RANK, _SHAPE, _DTYPE, _BASE]]
    )
    are_plain = (ranks.astype(np.int32) == rank) & (kinds >> 32 & _C_CONTIGUOUS > 0)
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
