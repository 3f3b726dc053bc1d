"""reduce="set" on a GPU: copy each update to its cell, in no particular order.

With `only_last`, a position is copied only if `last_positions` names it as its cell's last.
Without, the host has made sure that it does not matter which update of a cell lands last.
"""

from collections.abc import Callable

from numba.core.types import int64

from kernels.common.lean_locator import is_lean, locate_tile, tile_cells
from kernels.common.locator import Locator, locate
from kernels.common.places import line_and_column, lines_of
from kernels.common.teams import Teams, copy_part, team_part
from kernels.common.work import GROUP_SIZE, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Index, Int32s, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.rows import Rows, along, cell_row, update_row


@device_function
def _wins(last_positions: Int32s, only_last: int, cell: int, position: int) -> bool:
    return cell >= 0 and (not only_last or last_positions[cell] == position)


def put_gpu(word: Vector) -> Callable[..., None]:
    word_bytes = word.nbytes

    @device_function
    def put(rows: Rows, cell: int, position: int, column: int) -> None:
        update = along(rows, update_row(rows, position), column * word_bytes)
        pointer_to(word, cell_row(rows, cell))[column] = pointer_to(word, update)[0]

    def kernel(
        rows: Rows, last_positions: Int32s, only_last: int, locator: Locator, work: Work
    ) -> None:
        """Unit: words of the updates. An item owns words that are a group's width apart.

        The group first locates its tile's rows into local memory, which takes one barrier.
        """
        begin, end = group_share(work)
        if not is_lean(locator):
            for at in range(begin + item_id(), end, GROUP_SIZE):
                position, column = divide(at, rows.width)
                cell = locate(locator, position)
                if _wins(last_positions, only_last, cell, position):
                    put(rows, cell, position, column)
            return
        lines, cells = lines_of(begin, end - begin, rows.width), tile_cells()
        locate_tile(locator, lines.line, lines.touched, cells)
        place = convert(item_id(), Index)
        while place < end - begin:
            line, column = line_and_column(lines, place)
            cell, position = convert(cells[line], int64), convert(lines.line + line, int64)
            if _wins(last_positions, only_last, cell, position):
                put(rows, cell, position, convert(column, int64))
            place += GROUP_SIZE

    return kernel


def put_unaligned_gpu(
    rows: Rows, last_positions: Int32s, only_last: int, teams: Teams, locator: Locator, work: Work
) -> None:
    """For long rows that are not aligned to a wide word. Unit: parts of rows. A team owns one."""
    position, begin, end = team_part(teams, work)
    cell = locate(locator, position)
    if begin < end and _wins(last_positions, only_last, cell, position):
        copy_part(teams, cell_row(rows, cell), update_row(rows, position), rows.width, begin, end)
