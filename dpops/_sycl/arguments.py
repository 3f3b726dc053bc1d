"""A kernel's arguments in the form that dpctl takes."""

import ctypes
import struct
from collections import deque
from functools import cache
from typing import Any

import dpctl
import dpctl.memory

from dpops._ops.manifest import Kernel
from dpops._ops.view import View

_SLOTS = {"int64": "q", "float32": "f4x", "pointer": "Q"}
_BLOCK_BYTES = 512
_NO_OFFSET = ctypes.c_int64(0)


@cache
def _block_layout(kinds: tuple[str, ...]) -> struct.Struct:
    return struct.Struct("".join(_SLOTS[kind] for kind in kinds))


class ArgumentBlocks:
    """Host memory that CPU-shaped kernels read their arguments from, reused once they have run."""

    def __init__(self, queue: dpctl.SyclQueue) -> None:
        self._queue = queue
        self._used: deque[tuple[dpctl.SyclEvent, Any, memoryview]] = deque()  # oldest first

    def submit(
        self, entry: Any, kernel: Kernel, arguments: list[Any], *launch: Any
    ) -> dpctl.SyclEvent:
        memory, buffer = self._take()
        values = [a.address if type(a) is View else a for a in arguments]
        _block_layout(kernel.kinds).pack_into(buffer, 0, *values)
        event = self._queue.submit_async(entry, [memory, _NO_OFFSET], *launch)
        self._used.append((event, memory, buffer))
        return event

    def _take(self) -> tuple[Any, memoryview]:
        try:
            event, memory, buffer = oldest = self._used.popleft()
            if event.execution_status == dpctl.event_status_type.complete:
                return memory, buffer
            self._used.appendleft(oldest)
        except IndexError:
            pass
        memory = dpctl.memory.MemoryUSMHost(_BLOCK_BYTES, queue=self._queue)
        return memory, memoryview(memory)


def one_by_one(kernel: Kernel, arguments: list[Any]) -> list[Any]:
    values: list[Any] = []
    for kind, argument in zip(kernel.kinds, arguments, strict=True):
        if kind == "pointer":
            values += argument.memory, ctypes.c_int64(argument.offset)
        else:
            values.append(ctypes.c_int64(argument) if kind == "int64" else ctypes.c_float(argument))
    return values
