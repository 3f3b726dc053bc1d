"""Scatter where order cannot matter: winners known beforehand, or atomic sums."""

from collections.abc import Callable

from numba.core.types import int64

from kernels.common.locator import Locator, locate, locate_tile, tile_cells
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import atomic_add, atomic_max, barrier, item_id
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import local_array, pointer_to
from kernels.intrinsics.types import Int32s, Vector
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.rows import Rows

LOCAL_SUM_BYTES = 16384


def claim_gpu(slots: Int32s, locator: Locator, work: Work) -> None:
    """Leave in each cell's slot the last position that addresses it. Unit: positions."""
    begin, end = group_share(work)
    for position in range(begin + item_id(), end, GROUP_SIZE):
        cell = locate(locator, position)
        if cell >= 0:
            atomic_max(slots + cell, position)


def put_gpu(word: Vector) -> Callable[..., None]:
    def kernel(rows: Rows, slots: Int32s, contested: int, locator: Locator, work: Work) -> None:
        """Copy rows to their cells; if `contested`, only those that hold the cell's slot.

        Unit: words of the updates. An item owns words a group's width apart.
        """
        begin, end = group_share(work)
        cells = tile_cells()
        first = locate_tile(locator, begin, end, rows.width, cells)
        for step in range(WORDS_PER_ITEM):
            at = begin + step * GROUP_SIZE + item_id()
            if at < end:
                row, column = divide(at - first * rows.width, rows.width)
                cell, position = cells[row], first + row
                if cell >= 0 and (not contested or slots[cell] == position):
                    update = pointer_to(word, rows.updates + position * rows.update_bytes)
                    pointer_to(word, rows.out + cell * rows.cell_bytes)[column] = update[column]

    return kernel


def add_atomic_gpu(dtype: str) -> Callable[..., None]:
    number = Vector(dtype)

    def kernel(rows: Rows, low: int, span: int, locator: Locator, work: Work) -> None:
        """Add the rows that address cells `low` to `low + span`. Work is shared as in `put_gpu`."""
        begin, end = group_share(work)
        cells = tile_cells()
        first = locate_tile(locator, begin, end, rows.width, cells)
        for at in range(begin + item_id(), end, GROUP_SIZE):
            row, column = divide(at - first * rows.width, rows.width)
            if below(cells[row] - low, span):
                update = pointer_to(number, rows.updates + (first + row) * rows.update_bytes)
                total = pointer_to(number, rows.out + cells[row] * rows.cell_bytes)
                atomic_add(total + column, update[column] * rows.sign)

    return kernel


def add_local_gpu(dtype: str) -> Callable[..., None]:
    number = Vector(dtype)
    local_sums = local_array("local_sums", number, LOCAL_SUM_BYTES // number.nbytes)

    def kernel(rows: Rows, size: int, locator: Locator, work: Work) -> None:
        """Add into a small contiguous result of `size` numbers, through a copy in local memory.

        Unit: numbers of the updates. The first barrier ends the clearing, the second the adding.
        """
        sums = local_sums()
        for at in range(item_id(), size, GROUP_SIZE):
            sums[at] = 0
        barrier()
        begin, end = group_share(work)
        for at in range(begin + item_id(), end, GROUP_SIZE):
            position, column = divide(at, rows.width) if rows.width > 1 else (at, 0)
            update = pointer_to(number, rows.updates + position * rows.update_bytes)[column]
            cell = locate(locator, position)
            if cell >= 0:
                atomic_add(sums + (cell * rows.width + column), update)
        barrier()
        for at in range(item_id(), size, GROUP_SIZE):
            if convert(sums[at] != 0, int64):
                atomic_add(pointer_to(number, rows.out) + at, sums[at] * rows.sign)

    return kernel
