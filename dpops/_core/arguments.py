"""A launch's arguments, checked against the manifest and packed."""

import struct
from functools import cache
from operator import mod
from typing import Any

from dpops._core.layout import View
from dpops._core.manifest import FAMILIES, Kernel, kinds_of
from dpops._core.plan import FIRST_RECEIPT, MAILBOX, MAILBOX_BYTES, SPARE_WORD, Launch

# For a pointer that this launch does not follow.
UNUSED = MAILBOX._replace(offset=SPARE_WORD)
_RECEIPTS = [MAILBOX._replace(offset=at) for at in range(FIRST_RECEIPT, MAILBOX_BYTES)]
# For each parameter: how many scalars and pointers it has (None for a plain one), and its fields.
_Fields = dict[str, tuple[int | None, Any]]


class KernelArgumentError(RuntimeError):
    """A fault in dpops, not in the caller's input."""


def _fields(parameters: dict[str, Any]) -> _Fields:
    return {
        name: (
            None if type(kind) is str else len(kinds_of(kind)),
            type(kind) is dict and _fields(kind),
        )
        for name, kind in parameters.items()
    }


@cache
def _signature(kernel: Kernel) -> tuple[_Fields, set[str]]:
    """Its parameters, and the names of those of any shape of its family."""
    family = kernel.name.rpartition("_")[0]
    shapes = [kernels[family] for kernels in FAMILIES.values() if family in kernels]
    return _fields(kernel.parameters), {name for shape in shapes for name in shape.parameters}


def _spread(fields: _Fields, values: dict[str, Any], flat: list[Any]) -> None:
    for name, (size, own_fields) in fields.items():
        value = values[name]
        if size is None:
            flat.append(value)
        elif type(value) is dict:
            _spread(own_fields, value, flat)
        elif len(value) == size:
            flat += value
        else:
            raise TypeError(f"{name} has {size} members, got {len(value)}")


def spread_arguments(kernel: Kernel, arguments: dict[str, Any]) -> list[Any]:
    """A record is given as a dict, or as all of its scalars and pointers in their order."""
    (fields, names), flat = _signature(kernel), list[Any]()
    if not names.issuperset(arguments):
        raise KernelArgumentError(f"{kernel.name} has no {min(arguments.keys() - names)}")
    try:
        _spread(fields, arguments, flat)
    except (KeyError, TypeError) as error:
        raise KernelArgumentError(f"{kernel.name} lacks a proper argument: {error}") from None
    return flat


def pack_launch(
    kernel: Kernel, items: int, group_size: int, arguments: list[Any], receipt: int | None
) -> Launch:
    """`receipt` is the launch's number in a stage that the host waits for."""
    arguments += (
        (UNUSED, -1) if receipt is None else (_RECEIPTS[receipt % len(_RECEIPTS)], items - 1)
    )
    packing = kernel.packing
    pointers = packing.pointers(arguments)
    if set(map(type, pointers)) != {View}:
        raise KernelArgumentError(f"{kernel.name} needs a view for each pointer")
    slots, offsets, low_bits, *_ = zip(*pointers, strict=True)
    if any(map(mod, low_bits, packing.word_bytes)):
        raise KernelArgumentError(f"{kernel.name} needs each pointer aligned to its words")
    try:
        scalars = packing.scalar_format.pack(*packing.scalars(arguments))
    except struct.error as error:
        raise KernelArgumentError(f"{kernel.name} needs another scalar: {error}") from None
    return Launch(kernel, items, group_size, slots, offsets, scalars)
