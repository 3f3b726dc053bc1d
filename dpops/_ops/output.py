"""Standing in for an `out` that a kernel cannot write directly."""

from dpops._core.builder import Builder
from dpops._core.layout import DType, Shape, View, inverse, permuted
from dpops._primitives.copy import copy


def is_clear_of_inputs(plan: Builder) -> bool:
    return not any(map(plan.aliasing, plan.operands))


def destination(plan: Builder, shape: Shape, dtype: DType, order: Shape = ()) -> View:
    """Where to write a result that is contiguous with its axes in `order`. See `deliver`.

    That is `out`, if it lies so and is clear of the inputs.
    """
    out = plan.out
    if list(order) == sorted(order):
        if out and out.is_contiguous and is_clear_of_inputs(plan):
            return out
        return plan.empty(shape, dtype, result=out is None)
    if out and out.transposed(order).is_contiguous and is_clear_of_inputs(plan):
        return out
    return plan.empty(permuted(shape, order), dtype).transposed(inverse(order))


def deliver(plan: Builder, written: View, dtype: DType | None = None) -> View:
    """The call's result. `dtype` is its own, where `written` is wider scratch."""
    if written is plan.out or plan.is_result(written):
        return written
    out = plan.out or plan.empty(
        written.shape, written.dtype if dtype is None else dtype, result=True
    )
    copy(plan, out, written)
    return out
