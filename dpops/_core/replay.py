"""Run a plan: bind memory to its slots, submit its stages, and wrap its results."""

import struct
import threading
from abc import ABC, abstractmethod
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np

from dpops._core.builder import checked_nbytes
from dpops._core.layout import Layout, Shape
from dpops._core.plan import (
    COUNT,
    FIRST_COMPLETION_FLAG,
    MAILBOX_BYTES,
    Addresses,
    Buffer,
    Constant,
    CountedBuffer,
    Plan,
    Refusal,
    Stage,
)
from dpops._core.target import Target

# A handle that keeps memory alive, and its address. An address is unsigned: device memory on
# Intel's discrete GPUs lies at 2^63 and above.
Allocation = tuple[Any, int]
_EMPTY_MAILBOX = bytes(MAILBOX_BYTES)
_ALL_FLAGS_SET = bytes([1]) * (MAILBOX_BYTES - FIRST_COMPLETION_FLAG)
_read_answer = struct.Struct("q").unpack_from
# Uploads of up to RESIDENT_BYTES stay on the device for later calls, 64 MiB of them at most.
RESIDENT_BYTES, _RESIDENT_COUNT = 64 << 10, 1024


class Mailbox(NamedTuple):
    """A small block of memory in which kernels leave an answer and their completion flags."""

    memory: Any
    address: int
    contents: memoryview


class Workspace(ABC):
    """The mailboxes and the cached uploads of a device, which all its queues share."""

    def __init__(self) -> None:
        self.spare_mailboxes: list[Mailbox] = []
        self.unread_mailbox = self.new_mailbox()  # for stages that the host does not wait for
        self._residents: OrderedDict[bytes, Allocation] = OrderedDict()
        self._evicting = threading.RLock()

    @abstractmethod
    def new_mailbox(self) -> Mailbox:
        """Allocate MAILBOX_BYTES that kernels can write and the host can read."""

    @abstractmethod
    def upload(self, data: bytes) -> Allocation:
        """Make a copy that all later launches can read, on any queue."""

    def resident(self, data: bytes) -> Allocation:
        """Upload data that no kernel will write, or reuse an earlier upload of the same bytes."""
        if len(data) > RESIDENT_BYTES:
            return self.upload(data)
        try:
            self._residents.move_to_end(data)
            return self._residents[data]
        except KeyError:
            allocation = self.upload(data)
        with self._evicting:
            self._residents[data] = allocation
            if len(self._residents) > _RESIDENT_COUNT:
                self._residents.popitem(last=False)  # the least recently used
        return allocation


class Executor(ABC):
    """Runs plans on one queue."""

    target: Target
    workspace: Workspace

    @abstractmethod
    def allocate(self, nbytes: int, usm_type: str, is_result: bool = True) -> Allocation:
        """Return new memory, aligned to at least 64 bytes. Only a result's can be wrapped."""

    @abstractmethod
    def submit(
        self, stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
    ) -> None:
        """Start all the launches or, if interrupted, none.

        If `held_bytes` is None, wait for them. Otherwise return at once, and keep `memories`, which
        is about that large, alive until they finish.
        """

    @abstractmethod
    def copy_from_host(self, values: np.ndarray[Any, Any]) -> Allocation:
        """Copy contiguous bytes to new memory, and wait for that copy only."""

    @abstractmethod
    def wrap(self, memory: Any, shape: Shape, dtype: str) -> Any:
        """Return an array of the caller's library over this memory."""

    def upload(self, values: np.ndarray[Any, Any]) -> Allocation:
        """Make a contiguous, read-only copy. The caller may then change `values` at once."""
        if values.nbytes <= RESIDENT_BYTES:
            return self.workspace.resident(values.tobytes() or bytes(1))
        checked_nbytes(self.target.device, values.shape, values.dtype)
        return self.copy_from_host(np.ascontiguousarray(values).reshape(-1).view(np.uint8))

    def run(self, plan: Plan, memories: list[Any], addresses: list[int]) -> list[Any] | Refusal:
        """Return the plan's results, or the refusal of a check that failed.

        Both lists come with an entry for each operand, and this appends the other slots. All memory
        is allocated before any launch writes to `out`, so running out of it leaves `out` unchanged.
        """
        workspace, counted = self.workspace, []
        for need in plan.memory:
            if type(need) is Buffer:
                memory, address = self.allocate(*need)
            elif type(need) is Constant:
                memory, address = workspace.resident(need.data)
            elif type(need) is Addresses:
                memory, address = workspace.resident(_address_table(need, addresses))
            else:
                assert type(need) is CountedBuffer
                memory, address = None, 0
                counted.append((len(memories), need))
            memories.append(memory)
            addresses.append(address)
        memories.append(None)  # The last slot is the mailbox, which each stage binds anew.
        addresses.append(0)

        count, held_bytes = None, plan.held_bytes
        for stage in plan.stages:
            if not stage.waits:
                memories[-1], addresses[-1], _ = workspace.unread_mailbox
                self.submit(stage, memories, addresses, held_bytes)
                break
            answer = self._submit_and_read(stage, memories, addresses)
            if stage.refusal:
                if answer:
                    return stage.refusal
                continue
            count = answer
            while counted:  # Every count of one plan is the same.
                slot, (bytes_per_count, usm_type) = counted.pop()
                nbytes = count * bytes_per_count
                memories[slot], addresses[slot] = self.allocate(max(nbytes, 16), usm_type)
                held_bytes += nbytes
            if not count:
                break

        results = []
        for slot, shape, dtype in plan.results:
            if count is not None:
                shape = tuple([count if length == COUNT else length for length in shape])
            results.append(count if slot < 0 else self.wrap(memories[slot], shape, dtype))
        return results

    def _submit_and_read(self, stage: Stage, memories: list[Any], addresses: list[int]) -> int:
        """Run a stage, check its completion flags, and return the answer in its mailbox."""
        spares, launches = self.workspace.spare_mailboxes, stage.launches
        try:
            mailbox = spares.pop()
        except IndexError:
            mailbox = self.workspace.new_mailbox()
        memories[-1], addresses[-1], contents = mailbox
        contents[:] = _EMPTY_MAILBOX
        self.submit(stage, memories, addresses, None)
        flags = contents[FIRST_COMPLETION_FLAG : FIRST_COMPLETION_FLAG + len(launches)].tobytes()
        if not _ALL_FLAGS_SET.startswith(flags):
            name = launches[flags.index(0)].kernel.name
            raise RuntimeError(f"kernel {name} did not finish on {self.target.device.name}")
        answer: int = _read_answer(contents)[0]
        spares.append(mailbox)
        return answer


class Runtime(Protocol):
    """A library of device arrays, such as dpnp. The public functions reach arrays only by this."""

    def bind(self, values: Sequence[Any]) -> "Binding | None":
        """Return None unless all the values are this library's arrays, on one queue.

        With no values, bind the default queue.
        """

    def device_array(self, value: Any) -> Any:
        """Return this library's array over the same memory, or None for host data."""

    def check_queues(self, arrays: dict[str, Any]) -> None:
        """Raise unless these are on one queue."""

    def is_writable(self, array: Any) -> bool: ...

    def freeze(self, array: Any) -> None:
        """Make the array read-only."""

    def to_host(self, array: Any) -> np.ndarray[Any, Any]: ...


# The executor, and for each operand: what keeps it alive, its address, and its layout.
Binding = tuple[Executor, list[Any], list[int], Sequence[Layout]]


def _address_table(need: Addresses, addresses: list[int]) -> bytes:
    slots = need.slots
    bases = addresses[: len(slots)] if type(slots) is range else [addresses[slot] for slot in slots]
    entries = map(add, bases, need.offsets) if need.offsets else bases
    return array("Q", entries).tobytes() + need.tail
