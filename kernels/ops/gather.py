"""Gather: copy each position's row to the result. Data moves as untyped words.

Each kernel first checks `check_first` positions, and writes nothing if one of them is bad.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from kernels.common.lean_locator import (
    group_finds_bad_index,
    is_lean,
    locate_spread,
    locate_tile,
    private_cells,
    tile_cells,
)
from kernels.common.locator import Locator, count_bad_indices, locate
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
from kernels.common.places import is_in_tile, item_place, line_and_column, lines_of
from kernels.common.teams import Teams, copy_part, team_part
from kernels.common.work import (
    GROUP_SIZE,
    WORDS_PER_ITEM,
    Work,
    group_share,
    words_in_flight,
)
from kernels.intrinsics.groups import fence, item_id
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import (
    load,
    pointer_to,
    prefetch,
    prefetch_line,
    private_array,
    store,
)
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function


class Source(NamedTuple):
    start: Bytes
    cell_bytes: int
    fallback: Bytes  # The rows that dropped positions get.
    fallback_stride: int  # In bytes for each position. A stride of 0 repeats one row.


@device_function
def _row(source: Source, cell: int, position: int) -> Bytes:
    if cell < 0:
        return source.fallback + position * source.fallback_stride
    return source.start + cell * source.cell_bytes


def _lean_reader(word: Vector) -> Callable[..., Value]:
    word_shift = word.nbytes.bit_length() - 1

    @device_function
    def read(source: Source, cell: Value, position: Value, column: Value) -> Value:
        """With a lean locator, the offset of any word of the source fits 32 bits too."""
        start, offset = source.start, cell * (source.cell_bytes >> word_shift)
        if cell < 0:
            start, offset = source.fallback, position * (source.fallback_stride >> word_shift)
        return pointer_to(word, start)[offset + column]

    return read


def gather_words_gpu(word: Vector) -> Callable[..., None]:
    item_words, read = private_array(word, WORDS_PER_ITEM), _lean_reader(word)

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
        if not is_lean(locator):
            for position in range(begin + item_id(), end, GROUP_SIZE):
                row = _row(source, locate(locator, position), position)
                out[position] = pointer_to(word, row)[0]
            return
        cells, loaded, size = private_cells(), item_words(), end - begin
        locate_spread(locator, begin, size, cells)
        for step in range(WORDS_PER_ITEM):
            loaded[step] = read(source, cells[step], begin + item_place(step, size), 0)
        for step in range(WORDS_PER_ITEM):
            if is_in_tile(step, size):
                (out + (begin + item_id()))[step * GROUP_SIZE] = loaded[step]

    return kernel


def gather_rows_gpu(word: Vector) -> Callable[..., None]:
    steps = words_in_flight(word.nbytes)
    item_words, read = private_array(word, steps), _lean_reader(word)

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
        if not is_lean(locator):
            for at in range(begin + item_id(), end, GROUP_SIZE):
                position, column = divide(at, row_words)
                out[at] = pointer_to(word, _row(source, locate(locator, position), position))[
                    column
                ]
            return
        cells, loaded, size = tile_cells(), item_words(), end - begin
        rows = lines_of(begin, size, row_words)
        locate_tile(locator, rows.line, rows.touched, cells)
        for step in range(steps):
            number, column = line_and_column(rows, item_place(step, size))
            loaded[step] = read(source, cells[number], rows.line + number, column)
        for step in range(steps):
            if is_in_tile(step, size):
                (out + (begin + item_id()))[step * GROUP_SIZE] = loaded[step]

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
