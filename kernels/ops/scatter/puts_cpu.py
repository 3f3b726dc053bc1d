"""reduce="set" on a CPU. A task stores its updates in order, so the last one stays."""

from collections.abc import Callable
from typing import Any

from numba.core.types import int32

from kernels.common.locator import Locator, count_outside
from kernels.common.moves import copy_bytes
from kernels.common.work import Work
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, store
from kernels.intrinsics.types import Bytes, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.old_values import OldValues, copy_old_values_cpu
from kernels.ops.scatter.rows import Rows, along, cell_row
from kernels.ops.scatter.tasks import EQUAL_BLOCK, Applier, Partition, nth_task, walker


def _setter(put_word: Callable[..., None], put_row: Callable[..., None]) -> Callable[..., None]:
    @device_function
    def put_last(rows: Rows, to: Bytes, row: Bytes, position: int) -> None:
        last = EQUAL_BLOCK - 1
        put_word(rows, to, row + last * rows.update_bytes, position + last, 0)

    nothing: Callable[..., Any] = device_function(lambda *_: 0)
    walk = walker(Applier(put_word, put_last, put_row, nothing, nothing), nothing)

    def kernel(
        rows: Rows,
        partition: Partition,
        check_first: int,
        old_values: OldValues,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: items, which take the tasks in turn.

        Each first checks `check_first` positions, and writes nothing if one of them is bad.
        """
        if count_outside(locator, 0, check_first, 1):
            return
        for number in range(group_id(), partition.tasks, work.end):
            task = nth_task(partition, number)
            copy_old_values_cpu(old_values, number)
            target = (cell_row(rows, task.first_cell), rows.cell_bytes)
            walk(rows, rows, partition, locator, task, target, 0)

    return kernel


def put_cpu(word: Vector) -> Callable[..., None]:
    many = Vector(word.dtype.name, 16) if word.lanes == 1 else word
    word_bytes, many_bytes = word.nbytes, many.nbytes

    @device_function
    def put_word(rows: Rows, to: Bytes, row: Bytes, position: int, column: int) -> None:
        store(to + column * word_bytes, load(word, along(rows, row, column * word_bytes)))

    @device_function
    def put_row(rows: Rows, to: Bytes, row: Bytes, position: int) -> None:
        nbytes = rows.width * word_bytes
        if rows.byte_mask < 0:
            copy_bytes(to, row, nbytes)
            return
        value, whole = load(word, row), nbytes & -many_bytes
        for at in range(0, whole, many_bytes):
            store(to + at, convert(value, many))
        for at in range(whole, nbytes, word_bytes):
            store(to + at, value)

    return _setter(put_word, put_row)


def last_position_cpu() -> Callable[..., None]:
    """Leave in each cell the last position that addresses it."""

    @device_function
    def claim(rows: Rows, to: Bytes, row: Bytes, position: int, column: int) -> None:
        store(to, int32(position))

    return _setter(claim, device_function(lambda rows, to, row, at: claim(rows, to, row, at, 0)))
