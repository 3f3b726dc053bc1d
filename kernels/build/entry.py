"""A kernel's entry point: how its arguments arrive, and how it shows that it ran.

Each argument that dpctl passes makes a launch slower, so the arguments come in one block of memory.
A CPU-shaped kernel finds its addresses there. Any other kernel takes each pointer's allocation as a
real argument, so that a GPU's driver sees what it uses, and finds only offsets in the block.
"""

import json
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import types

from kernels.intrinsics.arguments import argument_loader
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

    The block holds the function's arguments, and then a CompletionFlag.
    """
    parameters, description = _resolve_all(function)
    load_arguments = argument_loader([types.Tuple(parameters), _resolve(CompletionFlag)[0]])
    body = device_function(function)
    block = [PointerType(types.uint8, CONSTANT), types.int64]

    @device_function
    def run(block: Bytes, bases: Any) -> None:
        arguments, flag = load_arguments(block, bases)
        body(*arguments)
        if global_id() == flag.item:
            flag.address[0] = 1

    def by_addresses(block: Bytes, offset: int) -> None:
        run(block + offset, ())

    def by_offsets(block: Bytes, offset: int, bases: Any) -> None:
        run(block + offset, bases)

    if shape == "cpu":
        return by_addresses, block
    pointers = json.dumps(description).count('"pointer') + 1  # The flag has one too.
    return by_offsets, [*block, types.UniTuple(PointerType(types.uint8), pointers)]
