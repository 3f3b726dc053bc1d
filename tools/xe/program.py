"""Launching a compiled kernel, with the payload that Intel's driver would give its threads."""

import itertools
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dpops._core.layout import ceil_div, round_up
from tools.xe import native
from tools.xe.assembly import Code, instruction_lines, parse
from tools.xe.binary import Binary
from tools.xe.forms import require
from tools.xe.memory import Memory

# A surface starts this far before its allocation, as for a block from the driver's pool.
_SURFACE_LEAD = 0x1C0
_SURFACE_HANDLE_STEP = 64  # as in core/launch.h


class Pointer(NamedTuple):
    memory: Memory
    offset: int = 0

    @property
    def address(self) -> int:
        return self.memory.address + self.offset


class KernelFaultError(AssertionError):
    """A kernel did what would be undefined on a GPU."""


@dataclass
class Settings:
    # A launch's seed sets the order of its groups, of their threads, and of a store's lanes.
    seeds: "itertools.count[int]" = field(default_factory=itertools.count)
    inverse_ulps: int = 0  # added to each inexact result of math.inv
    counts_lines: bool = False  # for the cost model
    most_groups: int = 1 << 31  # of a larger launch, only the last ones run


def _granule_bits(code: Code) -> list[int]:
    """For global and local memory: races are looked for in units of the narrowest store."""
    sizes: tuple[list[int], list[int]] = [], []
    for form, count in zip(code.forms, np.bincount(code.form_numbers).tolist(), strict=True):
        if form.message and form.message.action != "LOAD":
            sizes[form.message.space == "LOCAL"].extend([form.message.element_bytes] * count)
    # Every kernel stores one byte in the mailbox to tell the host that it ran. That is not watched.
    if sizes[0].count(1) == 1:
        sizes[0].remove(1)
    return [min(widths, default=8).bit_length() - 1 for widths in sizes]


class Program:
    """`text` replaces the binary's assembly, to plant a fault in it."""

    def __init__(self, binary: Binary, text: str | None = None) -> None:
        self.binary, self._text = binary, text
        self.code = binary.code if text is None else parse(text, binary.registers)
        self.records = self.code.records.copy()
        handlers = np.array(native.handlers(self.code.forms), np.uint64)
        self.records["handler"] = handlers[self.code.form_numbers]
        self.environment = binary.info["execution_env"]
        self._granule_bits = _granule_bits(self.code)
        self._local_ids: dict[int, bytes] = {}

    @property
    def runs(self) -> np.ndarray[Any, Any]:
        """How often each instruction has run: as often as its block was entered up to there."""
        ends = np.array([form.ends_block for form in self.code.forms])[self.code.form_numbers]
        entered = self.records["entries"].astype(np.int64).cumsum()
        runs = entered.copy()
        runs[1:] -= np.maximum.accumulate(entered * ends)[:-1]
        return runs

    def clear_counts(self) -> None:
        for name in ("entries", "lanes", "lines"):
            self.records[name] = 0

    def _surfaces(
        self, arguments: Sequence[Pointer | int], memories: list[Memory]
    ) -> np.ndarray[Any, Any]:
        """A Surface for each argument. If the kernel takes no offset, it starts at the pointer."""
        entries = self.binary.info["payload_arguments"]
        with_offset = {e["arg_index"] for e in entries if e["arg_type"] == "buffer_offset"}
        surfaces = np.zeros((len(arguments), 2), np.uint64)
        for number, argument in enumerate(arguments):
            if isinstance(argument, Pointer):
                lead = _SURFACE_LEAD + argument.offset if number in with_offset else 0
                surfaces[number] = argument.address - lead, memories.index(argument.memory)
        return surfaces

    def _shared_payload(self, arguments: Sequence[Pointer | int], group_size: int) -> bytearray:
        entries = self.binary.info["payload_arguments"]
        end = max(entry["offset"] + entry["size"] for entry in entries)
        payload = bytearray(round_up(end, 32))
        for entry in entries:
            argument = arguments[entry.get("arg_index", 0)]
            match entry["arg_type"], entry.get("addrmode"), argument:
                case "arg_bypointer", "stateless", Pointer():
                    value = struct.pack("Q", argument.address)
                case "arg_bypointer", "bindless", Pointer():
                    value = struct.pack("I", (entry["arg_index"] + 1) * _SURFACE_HANDLE_STEP)
                case "buffer_offset", None, Pointer():
                    value = struct.pack("I", _SURFACE_LEAD + argument.offset)
                case "arg_byvalue", None, int():
                    value = struct.pack("q", argument)
                case "local_size" | "enqueued_local_size", None, _:
                    value = struct.pack("3I", group_size, 1, 1)
                # The constants' address is null, so that any use of them is out of bounds.
                case "global_id_offset" | "const_base", None, _:
                    value = bytes(entry["size"])
                case _:
                    value = b""
            require(len(value) == entry["size"], f"{self.binary.name} has the argument {entry}")
            payload[entry["offset"] : entry["offset"] + len(value)] = value
        return payload

    def _thread_payloads(self, group_size: int) -> bytes:
        """Each thread's local ids, with whole registers for each axis."""
        if group_size not in self._local_ids:
            (ids,), registers = (
                self.binary.info["per_thread_payload_arguments"],
                self.binary.registers,
            )
            require((ids["arg_type"], ids["offset"]) == ("local_id", 0), f"the payload {ids}")
            threads, simd = ceil_div(group_size, registers.simd), registers.simd
            payloads = np.zeros((threads, round_up(ids["size"], registers.nbytes) // 2), np.uint16)
            payloads[:, :simd] = np.arange(threads * simd).reshape(threads, simd)
            self._local_ids[group_size] = payloads.tobytes()
        return self._local_ids[group_size]

    def launch(
        self,
        arguments: Sequence[Pointer | int],
        items: int,
        group_size: int,
        settings: Settings,
        others: Iterable[Memory] = (),
    ) -> None:
        """The driver makes `others` resident only if the kernel follows pointers from memory."""
        environment, registers = self.environment, self.binary.registers
        if environment.get("required_work_group_size", [group_size])[0] != group_size:
            raise KernelFaultError(f"{self.binary.name} was not built for groups of {group_size}")
        resident = {argument.memory for argument in arguments if isinstance(argument, Pointer)}
        if environment.get("indirect_stateless_count"):
            resident.update(others)
        memories = sorted(resident, key=lambda memory: memory.address)
        spans = [(m.address, m.nbytes, m.host_address, m.watched_bytes, 0) for m in memories]
        payload = self._shared_payload(arguments, group_size)
        payload += self._thread_payloads(group_size)
        groups = range(ceil_div(items, group_size))[-settings.most_groups :]

        # The fields of a Launch in core/launch.h.
        surfaces, payload_bytes = self._surfaces(arguments, memories), np.frombuffer(payload, "u1")
        tables = self.records, np.array(spans, np.uint64), surfaces, payload_bytes
        launch = np.array(
            [
                *[table.ctypes.data for table in tables],
                *(len(spans), len(surfaces), len(payload)),
                environment.get("inline_data_payload_size", 0),
                *(
                    registers.simd,
                    registers.general,
                    registers.nbytes,
                    environment.get("slm_size", 0),
                ),
                *self._granule_bits,
                *(groups.start, len(groups), group_size),
                *(next(settings.seeds), settings.inverse_ulps, settings.counts_lines),
                0,
            ],
            np.int64,
        )
        if fault := native.runner()(launch.ctypes.data).decode():
            lines, _ = instruction_lines(self._text or self.binary.assembly_path.read_text())
            line = " ".join(lines[launch[-1]].split())
            raise KernelFaultError(
                f"{self.binary.name}: {fault}, in instruction {launch[-1]}: {line}"
            )
