"""Checks that what the driver is given points where the plan says.

Where an array lies is taken from its public interface, not from the addresses that dpops has read.
"""

import struct
from typing import Any

from dpops._core.plan import Addresses, Launch, Plan
from dpops._core.replay import Allocation
from dpops._sycl import executor as executor_module
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.submissions import Submission, prepare

# What was last uploaded to each address of each context. The simulation does not copy it.
_uploaded: dict[tuple[Any, int], bytes] = {}


class DriverFaultError(AssertionError):
    """The host did on the driver what would go wrong on a GPU."""


def _address(holder: Any) -> int:
    """Of an array's first element, or of a block of memory."""
    interface = holder.__sycl_usm_array_interface__
    itemsize = int(interface["typestr"][2:])
    address: int = interface["data"][0] + interface.get("offset", 0) * itemsize
    return address


def _place(memory: Any) -> tuple[Any, int]:
    return memory.sycl_context, _address(memory)


def _check_pointer(what: str, address: int, holder: Any, offset: int) -> None:
    memory, expected = getattr(holder, "usm_data", holder), _address(holder) + offset
    if address != expected:
        raise DriverFaultError(f"{what} is {address:#x}, where the plan has {expected:#x}")
    if not 0 <= address - _address(memory) <= memory.nbytes:
        raise DriverFaultError(f"{what} lies outside its allocation")


def _check_launch(launch: Launch, submission: Submission, memories: list[Any]) -> None:
    entry, (block, start, *bases), (items,), (group_size,), _ = submission
    name, count = launch.kernel.name, len(launch.slots)
    if (entry.get_function_name(), entry.num_args) != (name, 2 + len(bases)):
        raise DriverFaultError(f"{name} is not the kernel that takes these arguments")
    if not launch.items <= items < launch.items + group_size or items % group_size:
        raise DriverFaultError(f"{name} has {items} items, where the plan has {launch.items}")
    contents = _uploaded[_place(block)][start.value :]
    if not contents[8 * count :].startswith(launch.scalars):
        raise DriverFaultError(f"{name} has other scalars than the plan")
    for k, number in enumerate(struct.unpack_from(f"{count}Q", contents)):
        address = (number + (_address(bases[k]) if bases else 0)) % 2**64
        holder = memories[launch.slots[k]]
        _check_pointer(f"pointer {k} of {name}", address, holder, launch.offsets[k])
        # Arc A reaches a pointer only through its own argument's allocation.
        if bases and not 0 <= number <= bases[k].nbytes:
            raise DriverFaultError(f"pointer {k} of {name} lies outside its argument")


def _check_tables(plan: Plan, memories: list[Any]) -> None:
    for slot, table in enumerate(plan.memory, plan.operand_count):
        if type(table) is not Addresses:
            continue
        count, contents = len(table.slots), _uploaded[_place(memories[slot])]
        for k, address in enumerate(struct.unpack_from(f"{count}Q", contents)):
            offset = table.offsets[k] if table.offsets else 0
            _check_pointer(f"entry {k} of a table", address, memories[table.slots[k]], offset)


def _checked_prepare(
    loader: Any, launches: tuple[Launch, ...], memories: list[Any], *others: Any
) -> Any:
    block, submissions = prepare(loader, launches, memories, *others)
    if loader.is_gpu:
        for launch, submission in zip(launches, submissions, strict=True):
            _check_launch(launch, submission, memories)
    return block, submissions


def check_arguments(executor: SyclExecutor) -> None:
    """From now on. Call it before the device's first launch."""
    workspace, run = executor.workspace, executor.run

    def noted_upload(data: bytes) -> Allocation:
        memory, address = type(workspace).upload(workspace, data)
        _uploaded[_place(memory)] = data
        return memory, address

    def checked_run(plan: Plan, memories: list[Any], addresses: list[int]) -> Any:
        results = run(plan, memories, addresses)
        _check_tables(plan, memories)
        return results

    vars(workspace)["upload"], vars(executor)["run"] = noted_upload, checked_run
    vars(executor_module)["prepare"] = _checked_prepare
