"""Gather: copy each position's row to the result. Data moves as untyped words.

Each kernel first checks `check_first` positions, and writes nothing if one of them is bad.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from numba.core.types import int32

from kernels.common.locator import (
    Locator,
    count_bad_indices,
    group_finds_bad_index,
    locate,
    locate_several,
    locate_tile,
    private_cells,
    private_positions,
    tile_cells,
)
from kernels.common.locator_cpu import (
    CHUNK,
    PREFETCH_BYTES,
    PREFETCH_ROWS,
    PREFETCH_WORDS,
    chunk_cells,
    direct_visitor,
    locate_chunk,
    span_visitor,
)
from kernels.common.moves import copy_bytes, stream_bytes
from kernels.common.teams import Teams, copy_part, team_part
from kernels.common.work import (
    GROUP_SIZE,
    WORDS_PER_ITEM,
    Work,
    group_share,
    unrolled,
    words_in_flight,
)
from kernels.intrinsics.groups import fence, item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal
from kernels.intrinsics.memory import (
    load,
    pointer_to,
    prefetch,
    prefetch_line,
    private_array,
    store,
)
from kernels.intrinsics.types import Bytes, Pointer, Vector, device_function


class Source(NamedTuple):
    start: Bytes
    cell_bytes: int
    fallback: Bytes  # The rows that dropped positions get.
    fallback_stride: int  # In bytes for each position. A stride of 0 repeats one row.


class _Tile(NamedTuple):
    cells: Pointer  # The cell of each row that the tile touches.
    first: int  # The position of the first such row.
    size: int  # In words.
    row_words: int  # A row's length, capped at the length of a tile.
    reciprocal: int  # That of `row_words`, for `divide_small`.
    skipped: int  # The words of the capped first row that precede the tile.
    extra_skipped: int  # The words before those, which the cap leaves out.


@device_function
def _row(source: Source, cell: int, position: int) -> Bytes:
    if cell < 0:
        return source.fallback + position * source.fallback_stride
    return source.start + cell * source.cell_bytes


def gather_words_gpu(word: Vector) -> Callable[..., None]:
    item_words = private_array(word, WORDS_PER_ITEM)

    def kernel(
        out: Annotated[Pointer, word],
        source: Source,
        check_first: int,
        locator: Locator,
        work: Work,
    ) -> None:
        """For rows of one word. Unit: words. An item owns words a group's width apart."""
        if group_finds_bad_index(locator, check_first):
            return
        begin, end = group_share(work)
        positions, cells, loaded = private_positions(), private_cells(), item_words()
        for step in range(WORDS_PER_ITEM):
            positions[step] = min(begin + step * GROUP_SIZE + item_id(), end - 1)
        locate_several(locator, positions, cells)
        for step in range(WORDS_PER_ITEM):
            loaded[step] = pointer_to(word, _row(source, cells[step], positions[step]))[0]
        for step in range(WORDS_PER_ITEM):
            if begin + step * GROUP_SIZE + item_id() < end:
                out[positions[step]] = loaded[step]

    return kernel


def gather_rows_gpu(word: Vector) -> Callable[..., None]:
    steps = words_in_flight(word.nbytes)
    item_words = private_array(word, steps)

    @device_function
    def read(step: int, source: Source, tile: _Tile, loaded: Pointer) -> None:
        place = min(int32(step * GROUP_SIZE + item_id()), int32(tile.size - 1))
        row, column = divide_small(tile.skipped + place, tile.row_words, tile.reciprocal)
        start = _row(source, tile.cells[row], tile.first + row)
        loaded[step] = pointer_to(word, start)[column + (0 if row else tile.extra_skipped)]

    @device_function
    def write(step: int, out: Pointer, size: int, loaded: Pointer) -> None:
        if int32(step * GROUP_SIZE + item_id()) < int32(size):
            out[step * GROUP_SIZE + item_id()] = loaded[step]

    read_all, write_all = unrolled(steps, read), unrolled(steps, write)

    def kernel(
        out: Annotated[Pointer, word],
        source: Source,
        row_words: int,
        check_first: int,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: words. An item owns words a group's width apart.

        The group locates its tile's rows once, into local memory.
        """
        if group_finds_bad_index(locator, check_first):
            return
        begin, end = group_share(work)
        cells, loaded = tile_cells(), item_words()
        first = locate_tile(locator, begin, end, row_words, cells)
        # Capping a row at the tile's length keeps the divisions small. It ends at the same word.
        skipped, capped = begin - first * row_words, min(row_words, steps * GROUP_SIZE)
        near = max(skipped - (row_words - capped), 0)
        tile = _Tile(cells, first, end - begin, capped, reciprocal(capped), near, skipped - near)
        read_all((source, tile, loaded))
        write_all((out + begin, end - begin, loaded))

    return kernel


def gather_unaligned_gpu(
    out: Bytes,
    source: Source,
    row_bytes: int,
    teams: Teams,
    check_first: int,
    locator: Locator,
    work: Work,
) -> None:
    """For rows that no wide word divides. Unit: parts of rows, of which a team owns one."""
    if group_finds_bad_index(locator, check_first):
        return
    position, begin, end = team_part(teams, work)
    if begin < end:
        row = _row(source, locate(locator, position), position)
        copy_part(teams, out + position * row_bytes, row, row_bytes, begin, end)


def _gather_short_cpu(copy: Callable[[Bytes, int, Bytes, int], None]) -> Callable[..., None]:
    @device_function
    def visit(result: tuple[Bytes, int], row: Bytes, position: int) -> None:
        copy(result[0], position, row, result[1])

    copy_directly = direct_visitor(span_visitor(visit), looks_ahead=True)

    def kernel(
        out: Bytes,
        source: Source,
        row_bytes: int,
        check_first: int,
        locator: Locator,
        work: Work,
    ) -> None:
        """For rows that are short, or whose source is in the cache. Unit: rows."""
        if count_bad_indices(locator, 0, check_first, 1):
            return
        first, end = group_share(work)
        cells, result = chunk_cells(), (out, row_bytes)
        while first < end:
            first = copy_directly(locator, first, end, source.start, source.cell_bytes, result)
            count = min(CHUNK, end - first)
            locate_chunk(locator, first, count, cells)
            for at in range(count):
                ahead = cells[min(at + PREFETCH_WORDS, count - 1)]
                prefetch_line(source.start + ahead * source.cell_bytes)
                copy(out, first + at, _row(source, cells[at], first + at), row_bytes)
            first += count

    return kernel


def gather_words_cpu(word: Vector) -> Callable[..., None]:
    @device_function
    def copy(out: Bytes, position: int, row: Bytes, row_bytes: int) -> None:
        store(pointer_to(word, out) + position, load(word, row))

    return _gather_short_cpu(copy)


def gather_short_rows_cpu() -> Callable[..., None]:
    @device_function
    def copy(out: Bytes, position: int, row: Bytes, row_bytes: int) -> None:
        copy_bytes(out + position * row_bytes, row, row_bytes)

    return _gather_short_cpu(copy)


def gather_rows_cpu(
    out: Bytes,
    source: Source,
    row_bytes: int,
    past_cache: int,
    check_first: int,
    locator: Locator,
    work: Work,
) -> None:
    """Unit: bytes, so that cores share even one long row."""
    if count_bad_indices(locator, 0, check_first, 1):
        return
    begin, end = group_share(work)
    cells = chunk_cells()
    first_row, skipped = divide(begin, row_bytes)
    end_row = divide(end - 1, row_bytes)[0] + 1
    for first in range(first_row, end_row, CHUNK):
        count = min(CHUNK, end_row - first)
        locate_chunk(locator, first, count, cells)
        for at in range(count):
            ahead = min(at + PREFETCH_ROWS, count - 1)
            prefetch(_row(source, cells[ahead], first + ahead), min(row_bytes, PREFETCH_BYTES))
            nbytes = min(row_bytes - skipped, end - begin)
            row = _row(source, cells[at], first + at)
            stream_bytes(out + begin, row + skipped, nbytes, past_cache)
            begin, skipped = begin + nbytes, 0
    fence()
