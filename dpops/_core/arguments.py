"""A launch's arguments, checked against the manifest and packed as the kernel takes them.

A record is a group of arguments that a kernel declares as a NamedTuple. The host passes it by field
name, as a dict or as a NamedTuple with the same fields, so that two fields cannot change places.
None stands for a pointer that this launch does not follow, or for a record that it does not read.
"""

import struct
from collections.abc import Callable
from functools import cache
from operator import mod
from typing import Any

from dpops._core.layout import View
from dpops._core.manifest import FAMILIES, Kernel, kinds_of
from dpops._core.plan import FIRST_COMPLETION_FLAG, MAILBOX, MAILBOX_BYTES, SPARE_WORD, Launch

# A driver may touch any pointer that it is given, so an unused one still points at real memory.
_NOWHERE = MAILBOX._replace(offset=SPARE_WORD)
_FLAGS = [MAILBOX._replace(offset=at) for at in range(FIRST_COMPLETION_FLAG, MAILBOX_BYTES)]
# A function that appends the scalars and pointers of a value to a list, in the kernel's order.
_Flattener = Callable[[Any, list[Any]], None]


class KernelArgumentError(RuntimeError):
    """A fault in dpops, not in the caller's input."""


def _flattener(name: str, declared: Any) -> _Flattener | None:
    """Make the flattener for one entry of the manifest. A single scalar or pointer needs none."""
    if isinstance(declared, str):
        return None
    is_record = isinstance(declared, dict)
    keys = list(declared) if is_record else range(len(declared))
    members = [(key, _flattener(f"{name}.{key}", declared[key])) for key in keys]
    unread = [None if kind.startswith("pointer") else 0 for kind in kinds_of(declared)]

    def flatten(value: Any, flat: list[Any]) -> None:
        if value is None:
            flat += unread
            return
        if is_record and type(value) is not dict:
            if not hasattr(value, "_fields"):
                raise TypeError(f"{name} must be given by field name")
            value = dict(zip(value._fields, value, strict=True))
        if len(value) != len(members):
            raise TypeError(f"{name} has the members {[*keys]}, got {[*value]}")
        for key, flatten_member in members:
            if flatten_member:
                flatten_member(value[key], flat)
            else:
                flat.append(value[key])

    return flatten


@cache
def _signature(kernel: Kernel) -> tuple[list[tuple[str, _Flattener | None]], set[str]]:
    """Return the kernel's parameters, and the parameter names of all shapes of its family."""
    family = kernel.name.rpartition("_")[0]
    shapes = [kernels[family] for kernels in FAMILIES.values() if family in kernels]
    parameters = [(name, _flattener(name, kind)) for name, kind in kernel.parameters.items()]
    return parameters, {name for shape in shapes for name in shape.parameters}


def flatten_arguments(kernel: Kernel, arguments: dict[str, Any]) -> list[Any]:
    """List the scalars and pointers in the kernel's order, ignoring those of its other shape."""
    (parameters, names), flat = _signature(kernel), list[Any]()
    if not names.issuperset(arguments):
        raise KernelArgumentError(f"{kernel.name} has no {min(arguments.keys() - names)}")
    try:
        for name, flatten in parameters:
            if flatten:
                flatten(arguments[name], flat)
            else:
                flat.append(arguments[name])
    except (KeyError, TypeError) as error:
        raise KernelArgumentError(f"{kernel.name} lacks a proper argument: {error}") from None
    return flat


def pack_launch(
    kernel: Kernel, items: int, group_size: int, arguments: list[Any], flag_number: int | None
) -> Launch:
    """`flag_number` picks the launch's completion flag. It is None if the host will not wait."""
    # Every entry point ends with a `CompletionFlag`: its address, and the item that sets it.
    if flag_number is None:
        arguments += None, -1
    else:
        arguments += _FLAGS[flag_number % len(_FLAGS)], items - 1
    packing = kernel.packing
    pointers = [_NOWHERE if view is None else view for view in packing.pointers(arguments)]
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
