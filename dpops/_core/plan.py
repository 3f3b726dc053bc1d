"""A plan: all that a call does, as immutable data that refers to no array, queue or device.

Kernels name memory by slot. The operands come first, then the plan's own `memory` in order, and
last the mailbox, in which kernels leave an answer for the host.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dpops._core.layout import Shape, View
from dpops._core.manifest import Kernel

MAILBOX = View(-1, 0, 0, (), (), np.dtype("int64"))
# The answer comes first, then a word that nobody reads, then a byte for each launch: its receipt.
MAILBOX_BYTES, SPARE_WORD, FIRST_RECEIPT = 256, 16, 32
# In a result's shape, the answer of the stage that counts.
COUNT = -1


class Buffer(NamedTuple):
    nbytes: int
    usm_type: str
    is_result: bool  # it is made so that it can be returned, though a later step may consume it


class CountedBuffer(NamedTuple):
    """A result that is allocated once the count is known."""

    bytes_per_count: int
    usm_type: str


class Constant(NamedTuple):
    data: bytes


class Addresses(NamedTuple):
    """A table of addresses, each a slot's plus an offset, and then constant bytes."""

    slots: Sequence[int]
    offsets: tuple[int, ...]  # empty if all are 0
    tail: bytes


Memory = Buffer | CountedBuffer | Constant | Addresses


class Launch(NamedTuple):
    kernel: Kernel
    items: int
    group_size: int
    slots: tuple[int, ...]  # of the kernel's pointers
    offsets: tuple[int, ...]  # bytes from each of those
    scalars: bytes


class Refusal(NamedTuple):
    """Why an answer other than 0 is an error: `explain` takes these operands, on the host."""

    slots: tuple[int, ...]
    explain: Callable[..., str]
    error: type[Exception] = IndexError


class Stage(NamedTuple):
    """Launches that run in order. After a count of 0, the later stages are left out."""

    launches: tuple[Launch, ...]
    waits: bool  # for an answer: a count, unless there is a refusal
    refusal: Refusal | None


class Result(NamedTuple):
    """A contiguous array that starts its slot or, for the mailbox, the count as an integer."""

    slot: int
    shape: Shape
    dtype: str


class Plan(NamedTuple):
    operand_count: int  # `out` included
    memory: tuple[Memory, ...]
    stages: tuple[Stage, ...]
    results: tuple[Result, ...]  # `out` is not among them
    held_bytes: int  # of the operands and buffers that a run keeps alive
    choices: tuple[str, ...]  # the algorithms that the planner chose, for the log

    @property
    def launches(self) -> list[Launch]:
        return [launch for stage in self.stages for launch in stage.launches]

    @property
    def scratch_bytes(self) -> int:
        """Of every buffer that the call does not return."""
        returned = {result.slot for result in self.results}
        buffers = enumerate(self.memory, self.operand_count)
        return sum(
            own.nbytes for slot, own in buffers if type(own) is Buffer and slot not in returned
        )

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
