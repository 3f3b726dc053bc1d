"""Two numba types: a pointer that knows its address space, and a short vector."""

from collections.abc import Callable
from typing import Annotated, Any, Protocol, TypeVar, cast

import numba_dpex
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.extending import intrinsic as numba_intrinsic
from numba_dpex.core.descriptor import dpex_kernel_target

PRIVATE, GLOBAL, CONSTANT, LOCAL = 0, 1, 2, 3
BYTE, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

# What an intrinsic returns: its numba signature and the function that emits its code.
Typed = tuple[Any, Callable[..., Any]] | None
# A scalar or a vector, as kernels see it.
Value = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def intrinsic(typer: Callable[..., Typed]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba_intrinsic(target="spirv")(typer))


def device_function(function: Function) -> Function:
    return cast(Function, numba_dpex.device_func(function))


class Vector(types.Type):
    """`lanes` values of one dtype.

    Unlike numba's scalars, vectors never promote: int8 wraps, and nothing turns into a double.
    One lane is allowed, so that the same code serves a vector loop and its remainder.
    """

    def __init__(self, dtype: str, lanes: int = 1) -> None:
        self.dtype, self.lanes = np.dtype(dtype), lanes
        super().__init__(f"{dtype}x{lanes}")

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * self.lanes

    @property
    def llvm_lane(self) -> ir.Type:
        if self.dtype.kind == "f":
            return {2: ir.HalfType, 4: ir.FloatType, 8: ir.DoubleType}[self.dtype.itemsize]()
        return ir.IntType(1 if self.dtype.kind == "b" else 8 * self.dtype.itemsize)

    @property
    def llvm(self) -> ir.Type:
        return ir.VectorType(self.llvm_lane, self.lanes) if self.lanes > 1 else self.llvm_lane


# A count, an offset or an index on a GPU's lean paths. Its arithmetic stays in 32 bits.
Index, UnsignedIndex = Vector("int32"), Vector("uint32")


def word(nbytes: int) -> Vector:
    """Untyped data of this width. It is integer, so that a device without fp64 can move doubles."""
    return Vector(f"uint{8 * nbytes}") if nbytes <= 4 else Vector("uint32", nbytes // 4)


class PointerType(types.Type):
    def __init__(self, element: types.Type, space: int = GLOBAL) -> None:
        self.element, self.space = element, space
        super().__init__(f"pointer({element}, {space})")


class Pointer(Protocol):
    """A pointer as kernels see it. A kernel's parameter is `Annotated[Pointer, element]`."""

    def __getitem__(self, index: int) -> Value: ...
    def __setitem__(self, index: int, value: Value) -> None: ...
    def __add__(self, elements: int) -> "Pointer": ...


Bytes = Annotated[Pointer, types.uint8]
Int32s = Annotated[Pointer, types.int32]
Int64s = Annotated[Pointer, types.int64]


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: PointerType) -> None:
        element = manager.lookup(pointer.element).get_value_type()
        super().__init__(manager, pointer, element.as_pointer(pointer.space))


_models = dpex_kernel_target.target_context.data_model_manager
_models.register(Vector, _VectorModel)
_models.register(PointerType, _PointerModel)


def spirv_name(name: str, mangled_parameters: str) -> str:
    """The symbol that llvm-spirv turns into the SPIR-V instruction `name`."""
    return f"_Z{len('__spirv_' + name)}__spirv_{name}{mangled_parameters}"


def call_builtin(
    builder: ir.IRBuilder, name: str, result: ir.Type, arguments: list[ir.Value], *attributes: str
) -> ir.Value:
    """Call a built-in by its `spirv_name`."""
    function = builder.module.globals.get(name)
    if function is None:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = ir.Function(builder.module, signature, name)
        function.calling_convention = "spir_func"
        for attribute in ("nounwind", *attributes):
            function.attributes.add(attribute)
    return builder.call(function, arguments, cconv="spir_func")
