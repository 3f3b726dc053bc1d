"""Standing in for an `out` that a kernel cannot write directly."""

from dpops._core.builder import Builder
from dpops._core.layout import DType, Shape, View
from dpops._primitives.copy import copy


def is_clear_of_inputs(plan: Builder) -> bool:
    return not any(map(plan.aliasing, plan.operands))


def destination(plan: Builder, shape: Shape, dtype: DType) -> View:
    """Where to write a result: `out` if it is contiguous and clear of the inputs. See `deliver`."""
    if plan.out and plan.out.is_contiguous and is_clear_of_inputs(plan):
        return plan.out
    return plan.empty(shape, dtype, result=plan.out is None)


def deliver(plan: Builder, written: View) -> View:
    if plan.out and written is not plan.out:
        copy(plan, plan.out, written)
    return plan.out or written
