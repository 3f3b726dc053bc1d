"""The lean locator: in 32 bits, with the loads of several positions in flight for each item.

An Intel GPU takes three to six times as many instructions for 64-bit arithmetic, and twice the
registers. So the host says whether a call's positions, cells and offsets all fit 31 bits, by
`locator.lean_axes`. If they do not, a kernel falls back on a plain loop over `locate`.
"""

from numba.core.types import int32, int64

from kernels.common.collectives import group_sum
from kernels.common.locator import (
    CLIP,
    COORDINATES,
    FROM_END,
    RAISE,
    UNSIGNED,
    Coordinate,
    Locator,
    count_bad_indices,
)
from kernels.common.places import item_place
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import barrier, item_id
from kernels.intrinsics.integers import divide_by_magic, pick
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Index, Pointer, UnsignedIndex, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where

_LARGEST = (1 << 31) - 1
tile_cells = local_array("tile_cells", Index, WORD_TILE)
private_positions, private_cells, _private_lines, _private_indices = (
    private_array(Index, WORDS_PER_ITEM) for _ in range(4)
)
_private_wide_indices = private_array(Vector("int64"), WORDS_PER_ITEM)


@device_function
def is_lean(locator: Locator) -> bool:
    return int32(locator.lean_axes) != 0


@device_function
def _find_offsets(
    locator: Locator,
    positions: Pointer,
    lines: Pointer,
    strides: tuple[int, int, int],
    offsets: Pointer,
) -> None:
    """`lines` counts the lines along the inner axis before each position.

    Each of those lines adds a jump, and so does each plane of lines. Products may wrap.
    """
    outer, middle, inner = strides
    for step in range(WORDS_PER_ITEM):
        offsets[step] = positions[step] * inner
    if int32(locator.lean_axes) > 1:
        for step in range(WORDS_PER_ITEM):
            offsets[step] += lines[step] * (middle - convert(locator.inner, Index) * inner)
    if int32(locator.lean_axes) > 2:
        for step in range(WORDS_PER_ITEM):
            planes = divide_by_magic(lines[step], locator.middle_magic)
            offsets[step] += planes * (outer - convert(locator.middle, Index) * middle)


@device_function
def _read_indices(locator: Locator, coordinate: Coordinate, indices: Pointer) -> None:
    """Replace each offset by its index. One that does not fit 32 bits saturates."""
    if int32(locator.index_bytes) == 4:
        for step in range(WORDS_PER_ITEM):
            indices[step] = pointer_to(Index, coordinate.indices)[indices[step]]
        return
    wide = _private_wide_indices()
    for step in range(WORDS_PER_ITEM):
        wide[step] = pointer_to(int64, coordinate.indices)[indices[step]]
    for step in range(WORDS_PER_ITEM):
        low, high = convert(wide[step], Index), convert(wide[step] >> 32, Index)
        indices[step] = where(high == low >> 31, low, high >> 31 ^ _LARGEST)


@device_function
def _add_coordinate(
    locator: Locator, coordinate: Coordinate, positions: Pointer, lines: Pointer, cells: Pointer
) -> Value:
    """Return a bit for each index that is out of range."""
    indices, length = _private_indices(), convert(coordinate.length, Index)
    _find_offsets(locator, positions, lines, coordinate.strides, indices)
    _read_indices(locator, coordinate, indices)
    if int32(locator.negatives) == FROM_END:
        for step in range(WORDS_PER_ITEM):
            indices[step] += indices[step] >> 31 & length
    if int32(locator.mode) == CLIP:
        for_negatives = where(convert(locator.negatives, Index) == UNSIGNED, length - 1, 0)
        for step in range(WORDS_PER_ITEM):
            indices[step] = where(indices[step] < 0, for_negatives, min(indices[step], length - 1))
    outside = convert(0, Index)
    for step in range(WORDS_PER_ITEM):
        outside |= where(
            convert(indices[step], UnsignedIndex) < length, 0, convert(1 << step, Index)
        )
        cells[step] += indices[step] * coordinate.cell_stride
    return outside


@device_function
def locate_several(locator: Locator, positions: Pointer, cells: Pointer) -> None:
    """Store the cells of WORDS_PER_ITEM positions. A dropped one gets -1."""
    lines, dropped = _private_lines(), convert(0, Index)
    if int32(locator.lean_axes) > 1:
        for step in range(WORDS_PER_ITEM):
            lines[step] = divide_by_magic(positions[step], locator.inner_magic)
    _find_offsets(locator, positions, lines, locator.cell_strides, cells)
    for number in range(COORDINATES):
        if number < int32(locator.used):
            coordinate = pick(locator.coordinates, number)
            dropped |= _add_coordinate(locator, coordinate, positions, lines, cells)
    for step in range(WORDS_PER_ITEM):
        cells[step] += locator.first_cell
    if dropped != 0:
        for step in range(WORDS_PER_ITEM):
            cells[step] = where(dropped & 1 << step == 0, cells[step], -1)
        if int32(locator.mode) == RAISE:
            locator.outside[0] = 1


@device_function
def locate_spread(locator: Locator, first: int, size: int, cells: Pointer) -> None:
    """Locate up to WORD_TILE positions as a group. An item gets those at its `item_place`s."""
    positions = private_positions()
    for step in range(WORDS_PER_ITEM):
        positions[step] = first + item_place(step, size)
    locate_several(locator, positions, cells)


@device_function
def locate_tile(locator: Locator, first: int, size: int, cells: Pointer) -> None:
    """As `locate_spread`, but into local memory. The barrier lets every item read all the cells."""
    if int32(item_id()) < int32(size):
        found = private_cells()
        locate_spread(locator, first, size, found)
        for step in range(WORDS_PER_ITEM):
            cells[step * GROUP_SIZE + item_id()] = found[step]
    barrier()


@device_function
def group_finds_bad_index(locator: Locator, positions: int) -> bool:
    """Every group checks all the positions, so that none writes if any index is bad."""
    if not int32(positions):
        return False
    return group_sum(count_bad_indices(locator, item_id(), positions, GROUP_SIZE)) > 0


def check_indices_gpu(locator: Locator, work: Work) -> None:
    """Report any bad index. Unit: positions."""
    begin, end = group_share(work)
    if is_lean(locator):
        locate_spread(locator, begin, end - begin, private_cells())
    else:
        count_bad_indices(locator, begin + item_id(), end, GROUP_SIZE)
