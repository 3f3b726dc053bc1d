"""Work-item ids, barriers, sub-group scans and atomics.

The ids are SPIR-V built-in calls because numba-dpex's versions crash Intel's GPU compiler 22.43.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types

from kernels.intrinsics.types import INT32, INT64, LOCAL, Typed, call_builtin, intrinsic, spirv_name
from kernels.intrinsics.vectors import emit_convert

# Operands from the SPIR-V specification.
_DEVICE_SCOPE, _GROUP_SCOPE, _SUB_GROUP_SCOPE = map(INT32, (1, 2, 3))
_RELAXED = INT32(0)
_ORDER_LOCAL_MEMORY, _ORDER_GLOBAL_MEMORY, _ORDER_ALL_MEMORY = map(INT32, (0x110, 0x210, 0x310))
_REDUCE, _INCLUSIVE_SCAN = INT32(0), INT32(1)

_MANGLED = {"i32": "i", "i64": "l", "float": "f", "double": "d"}


def _id(name: str) -> Callable[[], int]:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return call_builtin(
            builder, spirv_name(f"BuiltIn{name}", "i"), INT64, [INT32(0)], "readnone"
        )

    return intrinsic(lambda typing: (types.int64(), emit))


global_id = _id("GlobalInvocationId")
group_id = _id("WorkgroupId")
item_id = _id("LocalInvocationId")
item_count = _id("WorkgroupSize")


def _sub_group_fact(name: str) -> Callable[[], int]:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return call_builtin(builder, spirv_name(f"BuiltIn{name}", "v"), INT32, [], "readnone")

    return intrinsic(lambda typing: (types.int32(), emit))


# A sub-group is consecutive items of a group, which one thread of a GPU runs. The driver picks
# its width.
sub_group_id = _sub_group_fact("SubgroupId")
sub_group_count = _sub_group_fact("NumSubgroups")
sub_group_size = _sub_group_fact("SubgroupSize")
lane_id = _sub_group_fact("SubgroupLocalInvocationId")


def _barrier(order: ir.Constant) -> Callable[[], None]:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        name, operands = spirv_name("ControlBarrier", "iii"), [_GROUP_SCOPE, _GROUP_SCOPE, order]
        call_builtin(builder, name, ir.VoidType(), operands, "convergent")

    return intrinsic(lambda typing: (types.void(), emit))


# Both order the group's accesses to local memory. The second orders global memory too.
barrier = _barrier(_ORDER_LOCAL_MEMORY)
global_barrier = _barrier(_ORDER_ALL_MEMORY)


@intrinsic
def fence(typing: Any) -> Typed:
    """Finish this item's writes, including non-temporal ones."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        operands = [_DEVICE_SCOPE, _ORDER_GLOBAL_MEMORY]
        call_builtin(builder, spirv_name("MemoryBarrier", "ii"), ir.VoidType(), operands)

    return types.void(), emit


def _sub_group_add(operation: ir.Constant) -> Callable[[Any], int]:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        kind, operands = args[0].type, [_SUB_GROUP_SCOPE, operation, args[0]]
        name = spirv_name("GroupIAdd", "ii" + _MANGLED[str(kind)])
        return call_builtin(builder, name, kind, operands, "convergent")

    return intrinsic(lambda typing, value: (value(value), emit))


# Every item of the sub-group must reach these. The second is an inclusive scan.
sub_group_sum = _sub_group_add(_REDUCE)
sub_group_sum_through = _sub_group_add(_INCLUSIVE_SCAN)


def _atomic(integer_name: str, float_name: str = "") -> Callable[[Any, Any], Any]:
    """Make a relaxed atomic that returns the old value."""

    def typer(typing: Any, pointer: Any, value: Any) -> Typed:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            operand = emit_convert(builder, args[1], value, pointer.element)
            code = _MANGLED[str(operand.type)]
            name = float_name if code in "fd" else integer_name
            scope = _GROUP_SCOPE if pointer.space == LOCAL else _DEVICE_SCOPE
            mangled = spirv_name(name, f"PU3AS{pointer.space}{code}ii{code}")
            return call_builtin(builder, mangled, operand.type, [args[0], scope, _RELAXED, operand])

        return pointer.element(pointer, value), emit

    return intrinsic(typer)


atomic_add = _atomic("AtomicIAdd", "AtomicFAddEXT")
atomic_max = _atomic("AtomicSMax")
atomic_or = _atomic("AtomicOr")


@intrinsic
def compare_exchange(typing: Any, pointer: Any, expected: Any, value: Any) -> Typed:
    """In local memory, store `value` if `expected` is there. Return the old value."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        name = spirv_name("AtomicCompareExchange", f"PU3AS{LOCAL}iiiiii")
        operands = [args[0], _GROUP_SCOPE, _RELAXED, _RELAXED, args[2], args[1]]
        return call_builtin(builder, name, INT32, operands)

    return types.int32(pointer, types.int32, types.int32), emit
