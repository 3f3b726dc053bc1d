"""The builder of a plan. Planners ask it for memory, and add their launches to it in order."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from dpops._core.arguments import pack_launch
from dpops._core.device import Device
from dpops._core.dtypes import INT64
from dpops._core.layout import DType, Layout, Shape, View, contiguous_strides
from dpops._core.manifest import Kernel
from dpops._core.plan import (
    COUNT,
    Addresses,
    Buffer,
    Constant,
    CountedBuffer,
    Memory,
    Plan,
    Refusal,
    Result,
    Stage,
)
from dpops._core.target import Target

# How an operand's memory relates to that of `out`.
APART, OVERLAPS, SAME_ADDRESS = range(3)
# A result gets the first of these that any operand has.
_USM_TYPES = ("device", "shared", "host")


def checked_nbytes(device: Device, shape: Shape, dtype: DType) -> int:
    nbytes = prod(shape) * dtype.itemsize
    if (nbytes or prod(filter(None, shape)) * dtype.itemsize) >= 1 << 63:
        raise ValueError(f"the size of an array of {dtype} of shape {shape} overflows 64 bits")
    if nbytes > device.largest_bytes:
        raise too_large(device, f"an array of {dtype} of shape {shape}", nbytes)
    return nbytes


def too_large(device: Device, what: str, nbytes: int) -> MemoryError:
    limit = f"has {device.memory_bytes:,}"
    if nbytes <= device.memory_bytes:
        limit = f"allows {device.largest_bytes:,} in one allocation: work on it in parts"
    return MemoryError(f"{what} needs {nbytes:,} bytes, but {device.name} {limit}")


class Builder:
    """Collects the memory and the launches of one call.

    If the call has an `out`, that is the last of `layouts`, and `aliasing` holds APART, OVERLAPS
    or SAME_ADDRESS for each operand. Otherwise `aliasing` is None.
    """

    def __init__(
        self, target: Target, layouts: Sequence[Layout], aliasing: bytes | None = None
    ) -> None:
        self.device, self.tuning = target.device, target.tuning
        self.on_gpu = target.tuning.shape == "gpu"
        # A concat may have thousands of operands, and `tuple.__new__` is quicker than `View(...)`.
        self.operands = [
            tuple.__new__(
                View, (slot, 0, low_bits, shape, strides or contiguous_strides(shape), dtype)
            )
            for slot, (shape, strides, dtype, low_bits, _) in enumerate(layouts)
        ]
        self._held_bytes = sum([prod(view.shape) * view.dtype.itemsize for view in self.operands])
        self._operand_count = len(layouts)
        self.out = None if aliasing is None else self.operands.pop()
        self._aliasing = aliasing or b""
        self._usm_types = [layout[4] for layout in layouts]
        self._result_usm_type = next(filter(self._usm_types.__contains__, _USM_TYPES), "device")
        self._memory: list[Memory] = []
        self._stages: list[Stage] = []
        self._choices: list[str] = []
        self._pending: list[tuple[Kernel, int, int, list[Any]]] = []

    def usm_type(self, view: View) -> str | None:
        return self._usm_types[view.slot]

    def aliasing(self, view: View) -> int:
        return self._aliasing[view.slot] if 0 <= view.slot < len(self._aliasing) else APART

    def is_out(self, view: View) -> bool:
        """Whether this is the caller's `out`, or a part of it."""
        return self.out is not None and view.slot == self.out.slot

    def is_result(self, view: View) -> bool:
        memory = self._memory[view.slot - len(self._usm_types)]
        return type(memory) is Buffer and memory.is_result

    def empty(self, shape: Shape, dtype: DType, *, result: bool = False) -> View:
        """Allocate a contiguous array. Unless it is a `result`, it is scratch in device memory."""
        nbytes = checked_nbytes(self.device, shape, dtype) or dtype.itemsize
        usm_type = self._result_usm_type if result else "device"
        self._held_bytes += nbytes
        slot = self._add(Buffer(nbytes, usm_type, result), usm_type)
        return View(slot, 0, 0, shape, contiguous_strides(shape), dtype)

    def counted(self, shape: Shape, dtype: DType, most: int | None = None) -> View:
        """Allocate a result whose shape has COUNT in place of one length.

        With `most`, it has room for that count from the start. Otherwise it is allocated once the
        host has read the count.
        """
        if most is not None:
            room = self.empty((prod(shape) // COUNT * most,), dtype, result=True)
            return View(room.slot, 0, 0, shape, (), dtype)
        usm_type = self._result_usm_type
        buffer = CountedBuffer(prod(shape) // COUNT * dtype.itemsize, usm_type)
        return View(self._add(buffer, usm_type), 0, 0, shape, (), dtype)

    def constant(self, values: np.ndarray[Any, Any]) -> View:
        """Add read-only memory, whose contents are stored in the plan."""
        slot = self._add(Constant(values.tobytes()), None)
        return View(slot, 0, 0, values.shape, contiguous_strides(values.shape), values.dtype)

    def addresses(self, views: Sequence[View], tail: bytes = b"") -> View:
        """Add a table of the views' addresses, followed by the bytes of `tail`."""
        slots: Sequence[int] = tuple([view.slot for view in views])
        offsets = tuple([view.offset for view in views])
        if slots == tuple(in_order := range(len(views))):
            slots = in_order  # A range is smaller to keep, and quicker to look up in each call.
        slot = self._add(Addresses(slots, offsets if any(offsets) else (), tail), None)
        return View(slot, 0, 0, (len(views),), (1,), INT64)

    def launch(self, kernel: Kernel, items: int, group_size: int, arguments: list[Any]) -> None:
        """Run at least `items` work-items. Each view among the arguments stands for a pointer."""
        self._pending.append((kernel, items, group_size, arguments))

    def log_choice(self, choice: str) -> None:
        """Name the algorithm that was chosen, for whoever reads the plan."""
        self._choices.append(choice)

    def wait(self, refusal: Refusal | None = None) -> None:
        """End the stage: the host waits for its launches, and reads their answer in the mailbox."""
        self._end_stage(waits=True, refusal=refusal)

    def finish(self, results: Iterable[View | None]) -> Plan:
        if self._pending:
            self._end_stage(waits=False)
        returned = [view for view in results if view and view is not self.out]
        return Plan(
            operand_count=self._operand_count,
            memory=tuple(self._memory),
            stages=tuple(self._stages),
            results=tuple([Result(view.slot, view.shape, view.dtype.char) for view in returned]),
            held_bytes=self._held_bytes,
            choices=tuple(self._choices),
        )

    def _add(self, memory: Memory, usm_type: str | None) -> int:
        self._memory.append(memory)
        self._usm_types.append(usm_type)
        return len(self._usm_types) - 1

    def _end_stage(self, *, waits: bool, refusal: Refusal | None = None) -> None:
        launches = [
            pack_launch(*pending, number if waits else None)
            for number, pending in enumerate(self._pending)
        ]
        self._stages.append(Stage(tuple(launches), waits, refusal))
        self._pending = []
