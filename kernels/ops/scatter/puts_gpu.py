"""reduce="set" on a GPU: copy each update to its cell, in no particular order.

With `only_last`, a position is copied only if `last_positions` names it as its cell's last.
Without, the host has made sure that it does not matter which update of a cell lands last.
"""

from collections.abc import Callable

from kernels.common.locator import Locator, locate, locate_tile, tile_cells
from kernels.common.teams import Teams, copy_part, team_part
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Int32s, Vector, device_function
from kernels.ops.scatter.rows import Rows, along, cell_row, update_row


@device_function
def _wins(last_positions: Int32s, only_last: int, cell: int, position: int) -> bool:
    return cell >= 0 and (not only_last or last_positions[cell] == position)


def put_gpu(word: Vector) -> Callable[..., None]:
    word_bytes = word.nbytes

    def kernel(
        rows: Rows, last_positions: Int32s, only_last: int, locator: Locator, work: Work
    ) -> None:
        """Unit: words of the updates. An item owns words that are a group's width apart.

        The group first locates its tile's rows into local memory, which takes one barrier.
        """
        begin, end = group_share(work)
        cells = tile_cells()
        first = locate_tile(locator, begin, end, rows.width, cells)
        for step in range(WORDS_PER_ITEM):
            at = begin + step * GROUP_SIZE + item_id()
            if at < end:
                row, column = divide(at - first * rows.width, rows.width)
                cell, position = cells[row], first + row
                if _wins(last_positions, only_last, cell, position):
                    update = along(rows, update_row(rows, position), column * word_bytes)
                    pointer_to(word, cell_row(rows, cell))[column] = pointer_to(word, update)[0]

    return kernel


def put_unaligned_gpu(
    rows: Rows, last_positions: Int32s, only_last: int, teams: Teams, locator: Locator, work: Work
) -> None:
    """For long rows that are not aligned to a wide word. Unit: parts of rows. A team owns one."""
    position, begin, end = team_part(teams, work)
    cell = locate(locator, position)
    if begin < end and _wins(last_positions, only_last, cell, position):
        copy_part(teams, cell_row(rows, cell), update_row(rows, position), rows.width, begin, end)
