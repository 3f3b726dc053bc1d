"""Arithmetic on vectors. A scalar beside a vector takes the vector's type."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import overload

from kernels.intrinsics.types import INT32, Typed, Vector, call_builtin, intrinsic, spirv_name

# The IRBuilder method for signed, unsigned and floating-point operands.
_ARITHMETIC = {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": (None, None, "fdiv"),
    "and_": ("and_", "and_", None),
    "or_": ("or_", "or_", None),
    "xor": ("xor", "xor", None),
    "lshift": ("shl", "shl", None),
    "rshift": ("ashr", "lshr", None),
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _as_vector(numba_type: types.Type) -> Vector:
    if isinstance(numba_type, Vector):
        return numba_type
    return Vector(str(types.unliteral(numba_type)))


def _rounded_to_odd(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    """Narrow a float64 to float32, so that rounding on to float16 is not a double rounding.

    A CPU has no instruction that converts float64 straight to float16.
    """
    single, bits, wide_bits = (Vector(name, lanes).llvm for name in ("float32", "int32", "int64"))
    nearest = builder.fptrunc(value, single)
    back, code = builder.fpext(nearest, value.type), builder.bitcast(nearest, bits)
    one = ir.Constant(bits, [1] * lanes if lanes > 1 else 1)
    grew = builder.icmp_unsigned(">", *(builder.bitcast(each, wide_bits) for each in (back, value)))
    odd = builder.or_(builder.select(grew, builder.sub(code, one), code), one)
    is_inexact = builder.fcmp_ordered("!=", back, value)
    return builder.bitcast(builder.select(is_inexact, odd, code), single)


def _convert_lanes(builder: ir.IRBuilder, value: ir.Value, old: Vector, new: Vector) -> ir.Value:
    old_kind, new_kind = old.dtype.kind, new.dtype.kind
    if old.llvm == new.llvm:
        return value
    if (old.dtype.name, new.dtype.name) == ("float64", "float16"):
        value = _rounded_to_odd(builder, value, old.lanes)
    grows = new.dtype.itemsize >= old.dtype.itemsize
    if old_kind == new_kind == "f":
        method = "fpext" if grows else "fptrunc"
    elif old_kind == "f":
        method = "fptosi" if new_kind == "i" else "fptoui"
    elif new_kind == "f":
        method = "sitofp" if old_kind == "i" else "uitofp"
    else:
        method = ("sext" if old_kind == "i" else "zext") if grows else "trunc"
    return getattr(builder, method)(value, new.llvm)


def _shuffle(builder: ir.IRBuilder, value: ir.Value, lanes: list[int]) -> ir.Value:
    mask = ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    return builder.shuffle_vector(value, ir.Constant(value.type, ir.Undefined), mask)


def emit_convert(builder: ir.IRBuilder, value: ir.Value, old: Any, new: Any) -> ir.Value:
    """Convert each lane as C does, repeating a single one to fill the vector."""
    old, new = _as_vector(old), _as_vector(new)
    value = _convert_lanes(builder, value, old, Vector(new.dtype.name, old.lanes))
    if old.lanes == new.lanes:
        return value
    assert old.lanes == 1, f"cannot convert {old} to {new}"
    first = builder.insert_element(ir.Constant(new.llvm, ir.Undefined), value, INT32(0))
    return _shuffle(builder, first, [0] * new.lanes)


@intrinsic
def convert(typing: Any, value: Any, target: Any) -> Typed:
    new = target.instance_type
    signature = new(value, target)
    return signature, lambda _, builder, __, args: emit_convert(builder, args[0], value, new)


@intrinsic
def reinterpret(typing: Any, value: Any, target: Any) -> Typed:
    """The same bits, as another type of their size."""
    new = target.instance_type
    return new(value, target), lambda _, builder, __, args: builder.bitcast(args[0], new.llvm)


@intrinsic
def reverse(typing: Any, vector: Any) -> Typed:
    lanes = list(range(vector.lanes))[::-1]
    return vector(vector), lambda _, builder, __, args: _shuffle(builder, args[0], lanes)


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, other: Any) -> Typed:
    result = chosen if isinstance(chosen, Vector) else other

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.select(
            args[0],
            emit_convert(builder, args[1], chosen, result),
            emit_convert(builder, args[2], other, result),
        )

    return result(condition, chosen, other), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Typed:
    """One lane, as a vector of one."""
    result = Vector(vector.dtype.name)
    return result(vector, types.int32), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def pair(typing: Any, first: Any, second: Any) -> Typed:
    """Join two vectors, or two scalars, into one vector of twice the lanes."""
    half = _as_vector(first)
    result = Vector(half.dtype.name, 2 * half.lanes)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        if half.lanes > 1:
            lanes = ir.Constant(ir.VectorType(INT32, result.lanes), list(range(result.lanes)))
            return builder.shuffle_vector(*args, lanes)
        vector = ir.Constant(result.llvm, ir.Undefined)
        for index, value in enumerate(args):
            vector = builder.insert_element(vector, value, INT32(index))
        return vector

    return result(first, second), emit


@intrinsic
def halves(typing: Any, vector: Any) -> Typed:
    """The opposite of `pair`."""
    lanes = vector.lanes // 2
    result = types.UniTuple(Vector(vector.dtype.name, lanes), 2)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        parts = [
            _shuffle(builder, args[0], list(range(first, first + lanes)))
            if lanes > 1
            else builder.extract_element(args[0], INT32(first))
            for first in (0, lanes)
        ]
        return context.make_tuple(builder, result, parts)

    return result(vector), emit


@intrinsic
def lane_numbers(typing: Any, target: Any) -> Typed:
    """The vector 0, 1, 2, ..."""
    vector = target.instance_type
    numbers = list(range(vector.lanes)) if vector.lanes > 1 else 0
    return vector(target), lambda *_: ir.Constant(vector.llvm, numbers)


def _emit_fold(
    builder: ir.IRBuilder, value: ir.Value, lanes: int, join: Callable[..., ir.Value]
) -> ir.Value:
    while lanes > 2:
        lanes //= 2
        value = join(*[_shuffle(builder, value, list(range(at, at + lanes))) for at in (0, lanes)])
    return join(*[builder.extract_element(value, INT32(at)) for at in (0, 1)])


@intrinsic
def or_lanes(typing: Any, vector: Any) -> Typed:
    """The bitwise OR of all lanes, as an int64."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        value = _emit_fold(builder, args[0], vector.lanes, builder.or_)
        return emit_convert(builder, value, Vector(vector.dtype.name), types.int64)

    return types.int64(vector), emit


def _extreme_lane(comparison: str) -> Callable[[Any], Any]:
    def typer(typing: Any, vector: Any) -> Typed:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            def join(*pair: ir.Value) -> ir.Value:
                is_first = _emit_operator(builder, comparison, vector.dtype.kind, list(pair))
                return builder.select(is_first, *pair)

            return _emit_fold(builder, args[0], vector.lanes, join)

        return Vector(vector.dtype.name)(vector), emit

    return intrinsic(typer)


min_of_lanes, max_of_lanes = _extreme_lane("lt"), _extreme_lane("gt")


@intrinsic
def round_half_even(typing: Any, vector: Any) -> Typed:
    assert vector.dtype == "float32"
    name = spirv_name("ocl_rint", "f" if vector.lanes == 1 else f"Dv{vector.lanes}_f")
    return vector(vector), lambda _, builder, __, args: call_builtin(
        builder, name, vector.llvm, list(args), "readnone"
    )


def _emit_operator(builder: ir.IRBuilder, name: str, kind: str, operands: list[Any]) -> ir.Value:
    if name in _ARITHMETIC:
        return getattr(builder, str(_ARITHMETIC[name][{"i": 0, "f": 2}.get(kind, 1)]))(*operands)
    if kind == "f":
        compare = builder.fcmp_unordered if name == "ne" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if kind == "i" else builder.icmp_unsigned
    return compare(_COMPARISONS[name], *operands)


def _define_operator(name: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Typed:
        vector = left if isinstance(left, Vector) else right
        result = vector if name in _ARITHMETIC else Vector("bool", vector.lanes)

        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            typed = zip(args, (left, right), strict=True)
            operands = [emit_convert(builder, value, old, vector) for value, old in typed]
            return _emit_operator(builder, name, vector.dtype.kind, operands)

        return result(left, right), emit

    def select(left: Any, right: Any) -> Callable[..., Any] | None:
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None

    overload(getattr(operator, name), target="spirv", strict=False)(select)
    if name in _ARITHMETIC:
        overload(getattr(operator, f"i{name.rstrip('_')}"), target="spirv", strict=False)(select)


for _name in (*_ARITHMETIC, *_COMPARISONS):
    _define_operator(_name)


def _for_vectors(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    def select(*arguments: Any) -> Callable[..., Any] | None:
        return body if any(isinstance(argument, Vector) for argument in arguments) else None

    overload(function, target="spirv", strict=False)(select)


@intrinsic
def _is_true(typing: Any, condition: Any) -> Typed:
    assert condition == Vector("bool"), "only a comparison of single lanes can decide a branch"
    return types.boolean(condition), lambda _, __, ___, args: args[0]


_for_vectors(bool, lambda condition: _is_true(condition))
_for_vectors(min, lambda a, b: where(b < a, b, a))
_for_vectors(max, lambda a, b: where(b > a, b, a))
