"""Putting a kernel's records together from its flat arguments: the pointers, then the scalars."""

import itertools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types

from kernels.intrinsics.types import BYTE, GLOBAL, INT32, INT64, PointerType, Typed, intrinsic


def block_reader(pointers: int, scalars: int) -> Callable[[Any], Any]:
    """Make an intrinsic that reads flat arguments from a block of memory, with 8 bytes for each."""
    pointer_types = types.UniTuple(PointerType(types.uint8), pointers)
    scalar_types = types.UniTuple(types.int64, scalars)
    result = types.Tuple([pointer_types, scalar_types])

    def typer(typing: Any, block: Any) -> Typed:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            def read(slot: int, kind: ir.Type) -> ir.Value:
                address = builder.gep(args[0], [INT64(8 * slot)])
                return builder.load(builder.bitcast(address, kind.as_pointer(block.space)))

            addresses = [read(slot, BYTE.as_pointer(GLOBAL)) for slot in range(pointers)]
            words = [read(pointers + slot, INT64) for slot in range(scalars)]
            parts = zip(result, (addresses, words), strict=True)
            tuples = [context.make_tuple(builder, kind, values) for kind, values in parts]
            return context.make_tuple(builder, result, tuples)

        return result(block), emit

    return intrinsic(typer)


def argument_unpacker(parameters: list[Any]) -> Callable[[Any, Any], Any]:
    """Make an intrinsic `(pointers, scalars)` that returns a tuple of values of these types.

    Each of `scalars` is an int64. A float32 lies in the low half of one.
    """
    result = types.Tuple(parameters)

    def typer(typing: Any, pointers: Any, scalars: Any) -> Typed:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            pointer_numbers, scalar_numbers = itertools.count(), itertools.count()

            def take(kind: ir.Type) -> ir.Value:
                if kind.is_pointer:
                    pointer = builder.extract_value(args[0], next(pointer_numbers))
                    return builder.bitcast(pointer, kind)
                word = builder.extract_value(args[1], next(scalar_numbers))
                return word if kind == INT64 else builder.bitcast(builder.trunc(word, INT32), kind)

            packer = context.get_arg_packer(parameters)
            flat = [take(kind) for kind in packer.argument_types]
            return context.make_tuple(builder, result, packer.from_arguments(builder, flat))

        return result(pointers, scalars), emit

    return intrinsic(typer)
