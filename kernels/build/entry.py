"""A kernel's entry point: how its arguments arrive, and how it shows that it ran.

A driver sees only flat arguments: all the pointers, and then all the scalars as words of 8 bytes. A
GPU's threads then start with those in registers, and a launch needs no memory for them. The
CPU's runtime is slow to set each argument, so a CPU-shaped kernel reads them all from one block.
"""

import json
import re
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import types
from numba.core.types import int32

from kernels.intrinsics.arguments import argument_unpacker, block_reader
from kernels.intrinsics.groups import global_id
from kernels.intrinsics.types import CONSTANT, Bytes, Pointer, PointerType, Vector, device_function


class CompletionFlag(NamedTuple):
    """dpctl does not report a kernel that fails, so the last item sets a flag when it finishes."""

    address: Bytes
    item: int  # the global id of the item that sets it, or -1 if the host will not look


def _resolve(annotation: Any) -> tuple[types.Type, Any]:
    """Return a parameter's numba type, and its description for the manifest."""
    if annotation in (int, float):
        scalar = types.int64 if annotation is int else types.float32
        return scalar, str(scalar)
    if typing.get_origin(annotation) is typing.Annotated:
        base, detail = typing.get_args(annotation)
        if base is not Pointer:
            return _resolve(detail)
        nbytes = detail.nbytes if isinstance(detail, Vector) else detail.bitwidth // 8
        return PointerType(detail), f"pointer{nbytes}"
    if typing.get_origin(annotation) is tuple:
        members, descriptions = zip(*map(_resolve, typing.get_args(annotation)), strict=True)
        return types.BaseTuple.from_types(members), list(descriptions)
    fields, description = _resolve_all(annotation)
    return types.BaseTuple.from_types(fields, annotation), description


def _resolve_all(annotated: Any) -> tuple[list[types.Type], dict[str, Any]]:
    hints = {name: hint for name, hint in annotated.__annotations__.items() if name != "return"}
    resolved = {name: _resolve(hint) for name, hint in hints.items()}
    return [pair[0] for pair in resolved.values()], {n: pair[1] for n, pair in resolved.items()}


def describe_parameters(function: Callable[..., None]) -> dict[str, Any]:
    """Describe each parameter as "int64", "float32", a pointer, a list, or a dict for a record.

    A pointer to words of 4 bytes is "pointer4".
    """
    return _resolve_all(function)[1]


def entry_point(
    function: Callable[..., None], shape: str
) -> tuple[Callable[..., None], list[types.Type]]:
    """Wrap `function` as the kernel that a driver sees, and return that with its parameter types.

    It takes the function's arguments, and then a CompletionFlag.
    """
    parameters, description = _resolve_all(function)
    flag_type, flag_description = _resolve(CompletionFlag)
    unpack = argument_unpacker([types.Tuple(parameters), flag_type])
    body = device_function(function)

    kinds = json.dumps([description, flag_description])
    counts = len(re.findall(r'"pointer\d', kinds)), len(re.findall('"(int64|float32)"', kinds))
    read_block = block_reader(*counts)

    def from_arguments(pointers: Any, scalars: Any) -> None:
        arguments, flag = unpack(pointers, scalars)
        body(*arguments)
        if int32(global_id()) == int32(flag.item):
            flag.address[0] = 1

    run = device_function(from_arguments)

    def from_block(block: Bytes) -> None:
        run(*read_block(block))

    if shape == "cpu":
        return from_block, [PointerType(types.uint8, CONSTANT)]
    members = (PointerType(types.uint8), types.int64)
    return from_arguments, [*map(types.UniTuple, members, counts)]
