"""Updates that need no indices: of every element of a view, or of those under a mask."""

from dpops._core.arguments import UNUSED
from dpops._core.builder import Builder
from dpops._core.dtypes import NAMES
from dpops._core.launch import launch
from dpops._core.layout import DType, View
from dpops._core.manifest import CONSTANTS
from dpops._ops.reductions import Reduction
from dpops._ops.scatter.folds import arithmetic_record
from dpops._primitives.copy import copy, packed


def suits(dtype: DType) -> bool:
    """A complex number is two of the kernel's."""
    return dtype.kind != "c"


def update_elements(
    plan: Builder,
    out: View,
    old: View,
    values: View,
    reduction: Reduction,
    mask: View | None = None,
) -> None:
    """All have one shape. `old` is `out` itself, or lies apart from it."""
    if not out.is_contiguous:
        own = packed(plan, old)
        update_elements(plan, own, own, values, reduction, mask)
        copy(plan, out, own)
        return
    if not old.is_contiguous:
        copy(plan, out, old)
        old = out
    is_one = values.once().size == 1
    values = values.once() if is_one else values
    in_place = plan.is_out(out)
    if (
        values.dtype != out.dtype
        or not values.is_contiguous
        or (in_place and plan.aliasing(values))
    ):
        values = packed(plan, values, out.dtype)
    if mask and (not mask.is_contiguous or (in_place and plan.aliasing(mask))):
        mask = packed(plan, mask)
    name = NAMES[reduction.number].removeprefix("u")
    if reduction.reducer == "set":
        name = f"int{8 * out.dtype.itemsize}"
    operation = CONSTANTS["elementwise"].index(reduction.kernel)
    own_mask = (mask or UNUSED, mask is not None)
    elements = (out, old, old is out, values, not is_one, *own_mask, operation, reduction.sign)
    options, unit_bytes = arithmetic_record(reduction, True), 2 * out.dtype.itemsize
    launch(plan, f"update_{name}", out.size, unit_bytes=unit_bytes, own=elements, options=options)
