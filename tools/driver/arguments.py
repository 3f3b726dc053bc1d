"""Checks that what the driver is given points where the plan says.

Where an array lies is taken from its public interface, not from the addresses that dpops has read.
"""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import dpctl

from dpops._core.layout import round_up
from dpops._core.plan import Addresses, Constant, Launch, Plan, Stage
from dpops._sycl import executor as executor_module
from dpops._sycl import uploads
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.submissions import Submission, copy_after, submit_in_order

# What was last copied to each address of each context. The simulation does not copy it.
_uploaded: dict[tuple[Any, int], bytes] = {}


class DriverFaultError(AssertionError):
    """The host did on the driver what would go wrong on a GPU."""


def _address(holder: Any) -> int:
    """Of an array's first element, or of a block of memory."""
    interface = holder.__sycl_usm_array_interface__
    itemsize = int(interface["typestr"][2:])
    address: int = interface["data"][0] + interface.get("offset", 0) * itemsize
    return address


class _Slots:
    """The memory of one call."""

    def __init__(self, context: Any, memories: list[Any], addresses: list[int]) -> None:
        self.context, self._memories, self._addresses = context, memories, addresses

    def uploaded(self, slot: int) -> bytes | None:
        return _uploaded.get((self.context, self._addresses[slot]))

    def check_pointer(self, what: str, address: int, slot: int, offset: int) -> None:
        holder = self._memories[slot]
        memory = getattr(holder, "usm_data", holder)
        # An upload lies somewhere within its holder.
        is_upload = memory is holder and self.uploaded(slot) is not None
        expected = (self._addresses[slot] if is_upload else _address(holder)) + offset
        if address != expected:
            raise DriverFaultError(f"{what} is {address:#x}, where the plan has {expected:#x}")
        # The driver finds an argument's allocation by its address, so the end is too far.
        if not 0 <= address - _address(memory) < memory.nbytes:
            raise DriverFaultError(f"{what} lies outside its allocation")


def _check_launch(launch: Launch, submission: Submission, entry: Any, slots: _Slots) -> None:
    name, count = launch.kernel.name, submission.argument_count.value
    if (entry.get_function_name(), entry.num_args) != (name, count):
        raise DriverFaultError(f"{name} is not the kernel that takes these arguments")
    items, group_size = (memoryview(each).cast("Q")[0] for each in submission[5:7])
    if items != round_up(launch.items, group_size):
        raise DriverFaultError(f"{name} has {items} items, where the plan has {launch.items}")
    words, pointers = struct.unpack(f"{count}Q", submission.arguments), len(launch.slots)
    scalars = b"".join([ctypes.string_at(address, 8) for address in words[pointers:]])
    if launch.kernel.takes_block:
        block = _uploaded[slots.context, words[0]]
        words, scalars = struct.unpack_from(f"{pointers}Q", block), block[8 * pointers :]
    if scalars != launch.scalars:
        raise DriverFaultError(f"{name} has other scalars than the plan")
    for k, place in enumerate(zip(launch.slots, launch.offsets, strict=True)):
        slots.check_pointer(f"pointer {k} of {name}", words[k], *place)


def _check_uploads(plan: Plan, slots: _Slots) -> None:
    for slot, need in enumerate(plan.memory, plan.operand_count):
        if type(need) is Constant and slots.uploaded(slot) != need.data:
            raise DriverFaultError("a constant was not copied to its address")
        if type(need) is Addresses:
            entries = struct.unpack_from(f"{len(need.slots)}Q", slots.uploaded(slot) or b"")
            for k, address in enumerate(entries):
                offset = need.offsets[k] if need.offsets else 0
                slots.check_pointer(f"entry {k} of a table", address, need.slots[k], offset)


def _noted_copy(queue: dpctl.SyclQueue, to: int, source: int, nbytes: int, follows: Any) -> Any:
    _uploaded[queue.sycl_context, to] = ctypes.string_at(source, nbytes)
    return copy_after(queue, to, source, nbytes, follows)


def check_arguments(executor: SyclExecutor) -> None:
    """From now on. Call it before the device's first launch."""
    workspace, context = executor.workspace, executor.queue.sycl_context
    run, submit = executor.run, executor.submit

    def checked_submit(
        stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
    ) -> None:
        def check(submissions: Sequence[Submission], follows: list[Any]) -> Any:
            if not all(any(copy is each for each in follows) for copy in copies.last):
                raise DriverFaultError("a launch does not follow the copy of its tables")
            built = (*workspace.kernels.values(), *workspace.wide_kernels.values())
            entries = {loaded.handle.value: loaded.entry for loaded in built}
            for launch, fields in zip(stage.launches, submissions, strict=True):
                submission = Submission(*fields)
                _check_launch(launch, submission, entries[submission.kernel.value], slots)
            return submit_in_order(submissions, follows)

        slots, copies = _Slots(context, memories, addresses), workspace.uploads.copies
        with patch.object(executor_module, "submit_in_order", check):
            submit(stage, memories, addresses, held_bytes)

    def checked_run(plan: Plan, memories: list[Any], addresses: list[int]) -> Any:
        results = run(plan, memories, addresses)
        _check_uploads(plan, _Slots(context, memories, addresses))
        return results

    vars(executor).update(run=checked_run, submit=checked_submit)
    vars(uploads)["copy_after"] = _noted_copy
