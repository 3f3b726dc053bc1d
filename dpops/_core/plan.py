"""A plan: all that a call does, as immutable data that refers to no array, queue or device.

Kernels name memory by slot. The operands come first, then the plan's `memory` in order, and
last the mailbox, in which kernels leave an answer for the host.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dpops._core.layout import Shape, View
from dpops._core.manifest import Kernel

MAILBOX = View(-1, 0, 0, (), (), np.dtype("int64"))
MAILBOX_BYTES = 256
# Offsets in the mailbox. The answer is at 0. Unused pointers point at the spare word, which nobody
# reads. The rest is a byte for each launch of a stage, which the launch sets when it finishes.
SPARE_WORD, FIRST_COMPLETION_FLAG = 16, 32
# In a result's shape, this stands for the count that a stage leaves in the mailbox.
COUNT = -1


class Buffer(NamedTuple):
    nbytes: int
    usm_type: str
    is_result: bool  # It can be returned, though a later step may use it as scratch instead.


class CountedBuffer(NamedTuple):
    """A result that is allocated once the count is known."""

    bytes_per_count: int
    usm_type: str


class Constant(NamedTuple):
    data: bytes


class Addresses(NamedTuple):
    """A table of addresses, each a slot's address plus an offset, followed by constant bytes."""

    slots: Sequence[int]
    offsets: tuple[int, ...]  # empty if all are 0
    tail: bytes


Memory = Buffer | CountedBuffer | Constant | Addresses


class Launch(NamedTuple):
    kernel: Kernel
    items: int
    group_size: int
    slots: tuple[int, ...]  # the slot of each of the kernel's pointers
    offsets: tuple[int, ...]  # each pointer's offset in its slot, in bytes
    scalars: bytes  # packed as the kernel reads them


class Refusal(NamedTuple):
    """The error to raise if a stage's answer is not 0, such as for an index out of range."""

    slots: tuple[int, ...]  # the operands to copy to the host for `explain`
    explain: Callable[..., str]  # makes the message from those operands
    error: type[Exception] = IndexError


@dataclass(frozen=True, slots=True)
class Stage:
    """Launches that run in order. After a count of 0, the later stages are left out."""

    launches: tuple[Launch, ...]
    waits: bool  # whether the host reads an answer, which is a count unless there is a refusal
    refusal: Refusal | None
    # An executor may keep here what it derives from the launches alone, for the plan's later runs.
    prepared: list[Any] = field(default_factory=list, init=False, compare=False)


class Result(NamedTuple):
    """A contiguous array at the start of its slot. The mailbox's slot gives the count as an int."""

    slot: int
    shape: Shape
    dtype: str


class Plan(NamedTuple):
    operand_count: int  # `out` included
    memory: tuple[Memory, ...]
    stages: tuple[Stage, ...]
    results: tuple[Result, ...]  # `out` is not among them
    held_bytes: int  # the size of the operands and buffers that a call keeps alive
    choices: tuple[str, ...]  # the algorithms that the planner chose, for the log

    @property
    def launches(self) -> list[Launch]:
        return [launch for stage in self.stages for launch in stage.launches]

    @property
    def scratch_bytes(self) -> int:
        """The total size of the buffers that the call does not return."""
        returned = {result.slot for result in self.results}
        buffers = enumerate(self.memory, self.operand_count)
        scratch = [memory for slot, memory in buffers if slot not in returned]
        return sum(memory.nbytes for memory in scratch if type(memory) is Buffer)

    def __str__(self) -> str:
        lines = [*self.choices]
        for stage in self.stages:
            for kernel, items, group_size, *_ in stage.launches:
                lines.append(f"launch {kernel.name}: {items:,} items in groups of {group_size}")
            if stage.waits:
                lines.append(f"wait for the {'check' if stage.refusal else 'count'}")
        lines.append(f"scratch: {self.scratch_bytes:,} bytes")
        for _, shape, dtype in self.results:
            lines.append(f"result: {np.dtype(dtype)} {str(shape).replace(str(COUNT), 'count')}")
        return "\n".join(lines)
