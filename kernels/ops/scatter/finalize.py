"""The last pass after atomics in scratch, which turns each element's totals into its result."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Int32s, Int64s, Vector, device_function, word
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.folds import Arithmetic, arithmetic
from kernels.ops.scatter.old_values import OldValues
from kernels.ops.scatter.rows import Rows, cell_row


class IntegerSums(NamedTuple):
    arithmetic: Arithmetic
    sums: Int64s  # There is one for each element.
    counts: Int32s  # Each cell's number of updates.


def finalize_any(
    itemsize: int, options_type: type, finalize: Callable[..., None]
) -> Callable[..., None]:
    """Make a kernel that calls `finalize(rows, options, cell, column, place)` for every element.

    `place` indexes the element's totals. `finalize` must not write an element that got no update.
    """
    element = word(itemsize)

    def kernel(
        rows: Rows, options: Annotated[Any, options_type], old_values: OldValues, work: Work
    ) -> None:
        """Unit: elements of all the cells. An item owns consecutive elements."""
        begin, end = item_share(work)
        for place in range(begin, end):
            cell, column = divide(place, rows.width) if rows.width > 1 else (place, 0)
            # The host asks for this copy only if the cells tile the result.
            if old_values.nbytes:
                source = pointer_to(element, old_values.source)
                old = convert(0, element) if old_values.are_zeros else source[place]
                pointer_to(element, cell_row(rows, cell))[column] = old
            finalize(rows, options, cell, column, place)

    return kernel


def finalize_integer_any(dtype: str) -> Callable[..., None]:
    state = Vector("uint64" if dtype.startswith("u") else "int64")
    finish = arithmetic("add", dtype, state.dtype.name).finish

    @device_function
    def finalize(rows: Rows, options: IntegerSums, cell: int, column: int, place: int) -> None:
        count = options.counts[cell]
        if count:
            total = convert(options.sums[place], state)
            finish(rows, options.arithmetic, cell, column, total, count)

    return finalize_any(Vector(dtype).nbytes, IntegerSums, finalize)
