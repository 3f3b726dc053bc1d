"""Scratch for a result that a kernel cannot write straight to `out`, and the copy from it."""

from dpops._core.builder import Builder
from dpops._core.layout import DType, Shape, View, inverse, permuted
from dpops._primitives.copy import copy


def is_clear_of_inputs(builder: Builder) -> bool:
    return not any(map(builder.aliasing, builder.operands))


def destination(builder: Builder, shape: Shape, dtype: DType, order: Shape = ()) -> View:
    """Where to write a result that is contiguous with its axes in `order`.

    This is `out` if it has that layout and overlaps no input. Pass it to `deliver` afterwards.
    """
    out = builder.out
    if list(order) == sorted(order):
        if out and out.is_contiguous and is_clear_of_inputs(builder):
            return out
        return builder.empty(shape, dtype, result=out is None)
    if out and out.transposed(order).is_contiguous and is_clear_of_inputs(builder):
        return out
    return builder.empty(permuted(shape, order), dtype).transposed(inverse(order))


def deliver(builder: Builder, written: View, dtype: DType | None = None) -> View:
    """The call's result, copied from `written` if that is scratch. The copy casts to `dtype`."""
    if written is builder.out or builder.is_result(written):
        return written
    out = builder.out or builder.empty(
        written.shape, written.dtype if dtype is None else dtype, result=True
    )
    copy(builder, out, written)
    return out
