"""reduce="set" on a CPU. A task stores its updates in order, so each cell keeps its last."""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32

from kernels.common.locator import Locator, count_bad_indices
from kernels.common.moves import copy_bytes
from kernels.common.work import Work
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, store
from kernels.intrinsics.types import Bytes, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.old_values import OldValues, copy_old_values_cpu
from kernels.ops.scatter.rows import Rows, along, cell_row
from kernels.ops.scatter.tasks import EQUAL_BLOCK, Applier, Partition, nth_task, task_walker


def _storing_kernel(
    put_word: Callable[..., None], put_row: Callable[..., None]
) -> Callable[..., None]:
    @device_function
    def put_last(rows: Rows, to: Bytes, row: Bytes, position: int) -> None:
        """Of a block of updates to one cell, only the last needs storing."""
        last = EQUAL_BLOCK - 1
        put_word(rows, to, row + last * rows.update_bytes, position + last, 0)

    nothing: Callable[..., Any] = device_function(lambda *_: 0)
    applier = Applier(put_word, put_last, put_row, count_update=nothing, needs_counts=nothing)
    walk = task_walker(applier, remap=nothing)

    def kernel(
        rows: Rows,
        partition: Partition,
        check_first: int,
        old_values: OldValues,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: work-items. Of n items, each owns every nth task.

        Every item checks the first `check_first` positions, and writes nothing if one is bad.
        """
        if count_bad_indices(locator, 0, check_first, 1):
            return
        for number in range(group_id(), partition.tasks, work.end):
            task = nth_task(partition, number)
            copy_old_values_cpu(old_values, number)
            destination = (cell_row(rows, task.first_cell), rows.cell_bytes)
            walk(rows, rows, partition, locator, task, destination, 0)

    return kernel


def put_cpu(word: Vector) -> Callable[..., None]:
    vector = Vector(word.dtype.name, 16) if word.lanes == 1 else word
    word_bytes, vector_bytes = word.nbytes, vector.nbytes

    @device_function
    def put_word(rows: Rows, to: Bytes, row: Bytes, position: int, column: int) -> None:
        store(to + column * word_bytes, load(word, along(rows, row, column * word_bytes)))

    @device_function
    def put_row(rows: Rows, to: Bytes, row: Bytes, position: int) -> None:
        nbytes = rows.width * word_bytes
        if rows.byte_mask < 0:
            copy_bytes(to, row, nbytes)
            return
        # The update is one element, broadcast along the row.
        value, vector_end = load(word, row), nbytes & -vector_bytes
        for at in range(0, vector_end, vector_bytes):
            store(to + at, convert(value, vector))
        for at in range(vector_end, nbytes, word_bytes):
            store(to + at, value)

    return _storing_kernel(put_word, put_row)


def last_position_cpu() -> Callable[..., None]:
    """Leave in each cell the last position that addresses it."""

    @device_function
    def put_position(rows: Rows, to: Bytes, row: Bytes, position: int, column: int) -> None:
        store(to, int32(position))

    put_row = device_function(lambda rows, to, row, at: put_position(rows, to, row, at, 0))
    return _storing_kernel(put_position, put_row)
