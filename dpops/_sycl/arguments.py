"""A kernel's arguments in the form that dpctl takes."""

import ctypes
import struct
from functools import cache
from typing import Any

import dpctl
import dpctl.memory

from dpops._ops.manifest import Kernel
from dpops._ops.view import View

_SLOTS = {"int64": "q", "float32": "f4x", "pointer": "Q"}
_NO_OFFSET = ctypes.c_int64(0)


@cache
def _block_layout(kinds: tuple[str, ...]) -> struct.Struct:
    return struct.Struct("".join(_SLOTS[kind] for kind in kinds))


def dpctl_arguments(queue: dpctl.SyclQueue, kernel: Kernel, arguments: list[Any]) -> list[Any]:
    """A CPU-shaped kernel reads them all from one block, which halves the cost of a small call."""
    if kernel.shape == "cpu":
        layout = _block_layout(kernel.kinds)
        block = dpctl.memory.MemoryUSMHost(layout.size, queue=queue)
        layout.pack_into(block, 0, *[a.address if type(a) is View else a for a in arguments])
        return [block, _NO_OFFSET]
    values: list[Any] = []
    for kind, argument in zip(kernel.kinds, arguments, strict=True):
        if kind == "pointer":
            values += argument.memory, ctypes.c_int64(argument.offset)
        else:
            values.append(ctypes.c_int64(argument) if kind == "int64" else ctypes.c_float(argument))
    return values
