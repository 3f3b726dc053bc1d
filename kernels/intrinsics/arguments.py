"""Reading a kernel's arguments from a block of memory: 8 bytes each, the pointers first."""

import itertools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types

from kernels.intrinsics.types import INT64, Typed, intrinsic


def argument_loader(parameters: list[Any]) -> Callable[[Any, Any], Any]:
    """Make an intrinsic `(block, bases)` that returns a tuple of values of these types.

    If `bases` has a pointer for each pointer parameter, the block holds byte offsets from them.
    If it is empty, the block holds addresses.
    """
    result = types.Tuple(parameters)

    def typer(typing: Any, block: Any, bases: Any) -> Typed:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            def read(slot: int, kind: ir.Type) -> ir.Value:
                address = builder.gep(args[0], [INT64(8 * slot)])
                return builder.load(builder.bitcast(address, kind.as_pointer(block.space)))

            def pointer(slot: int, kind: ir.Type) -> ir.Value:
                if not len(bases):
                    return read(slot, kind)
                base = builder.extract_value(args[1], slot)
                return builder.bitcast(builder.gep(base, [read(slot, INT64)], inbounds=True), kind)

            packer = context.get_arg_packer(parameters)
            kinds = packer.argument_types
            pointers = itertools.count()
            scalars = itertools.count(sum(kind.is_pointer for kind in kinds))
            flat = [
                pointer(next(pointers), kind) if kind.is_pointer else read(next(scalars), kind)
                for kind in kinds
            ]
            return context.make_tuple(builder, result, packer.from_arguments(builder, flat))

        return result(block, bases), emit

    return intrinsic(typer)
