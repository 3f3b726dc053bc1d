"""Scatter without atomics: an item applies, in order, the updates that only it can touch."""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int32, int64

from kernels.common.locator import Locator, count_outside
from kernels.common.locator_cpu import (
    CHUNK,
    PREFETCH_BYTES,
    PREFETCH_ROWS,
    chunk_cells,
    direct_visitor,
    locate_chunk,
)
from kernels.common.moves import copy_bytes
from kernels.common.reducers import REDUCERS
from kernels.common.work import Work, nth_share
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import load, prefetch, private_array, store
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.scatter.rows import Rows
from kernels.ops.scatter.start import Start, write_start

_chunk_positions = private_array(int64, CHUNK)
# Applies one position's row to the cell that starts at an address.
_Apply = Callable[[Rows, Bytes, int], None]


class Owners(NamedTuple):
    """Each share of the positions is read by `per_share` items, which own `cells` cells each."""

    per_share: int
    cells: int
    copy_bytes: int  # from one share's private copy of the result to the next, or 0


@device_function
def _keep_own(
    cells: Pointer, positions: Pointer, first: int, count: int, low: int, span: int
) -> int:
    """Move the owned cells to the front, without a branch: ownership is a coin toss."""
    kept = 0
    for at in range(count):
        cell = cells[at]
        cells[kept], positions[kept] = cell, first + at
        kept += below(cell - low, span)
    return kept


def _scatter(apply_word: _Apply, apply_row: _Apply, word_bytes: int) -> Callable[..., None]:
    apply_directly = direct_visitor(apply_word)

    def kernel(
        rows: Rows,
        owners: Owners,
        cached: int,
        check_first: int,
        start: Start,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: positions. Unless the cells are likely `cached`, an item asks for them ahead.

        It first checks `check_first` positions, and writes nothing if one of them is bad.
        """
        if count_outside(locator, 0, check_first, 1):
            return
        write_start(start, group_id(), 1)
        share, owner = divide(group_id(), owners.per_share)
        first, end = nth_share(work, share)
        out = rows.out + share * owners.copy_bytes
        cells, positions = chunk_cells(), _chunk_positions()
        ahead_bytes = min(rows.width * word_bytes, PREFETCH_BYTES)
        while first < end:
            if cached and rows.width == 1 and owners.per_share == 1:
                first = apply_directly(locator, first, end, out, rows.cell_bytes, rows)
            count = min(CHUNK, end - first)
            locate_chunk(locator, first, count, cells)
            kept = _keep_own(cells, positions, first, count, owner * owners.cells, owners.cells)
            first += count
            if rows.width == 1:
                for at in range(0 if cached else kept):
                    prefetch(out + cells[at] * rows.cell_bytes, 1)
                for at in range(kept):
                    apply_word(rows, out + cells[at] * rows.cell_bytes, positions[at])
                continue
            for at in range(-PREFETCH_ROWS, kept):
                ahead = at + PREFETCH_ROWS
                if ahead < kept and not cached:
                    prefetch(out + cells[ahead] * rows.cell_bytes, ahead_bytes)
                    prefetch(rows.updates + positions[ahead] * rows.update_bytes, ahead_bytes)
                if at >= 0:
                    apply_row(rows, out + cells[at] * rows.cell_bytes, positions[at])

    return kernel


def put_cpu(word: Vector) -> Callable[..., None]:
    word_bytes = word.nbytes

    @device_function
    def put_word(rows: Rows, to: Bytes, position: int) -> None:
        store(to, load(word, rows.updates + position * rows.update_bytes))

    @device_function
    def put_row(rows: Rows, to: Bytes, position: int) -> None:
        copy_bytes(to, rows.updates + position * rows.update_bytes, rows.width * word_bytes)

    return _scatter(put_word, put_row, word_bytes)


def claim_cpu() -> Callable[..., None]:
    """Leave in each cell the last position that addresses it."""

    @device_function
    def claim(rows: Rows, to: Bytes, position: int) -> None:
        store(to, int32(position))

    return _scatter(claim, claim, 4)


def reduce_cpu(name: str, dtype: str) -> Callable[..., None]:
    """float16 updates go into float32 cells; all others into cells of their own dtype."""
    combine, scales = REDUCERS[name], name == "add"
    cell_dtype = "float32" if dtype == "float16" else dtype
    cell, update = Vector(cell_dtype), Vector(dtype)
    cell_bytes, update_bytes = cell.nbytes, update.nbytes
    lanes = min(16, 32 // cell_bytes)
    cell_vector, update_vector = Vector(cell_dtype, lanes), Vector(dtype, lanes)

    @device_function
    def reduce_at(rows: Rows, to: Bytes, new: Value, kind: Vector) -> None:
        new = convert(new, kind)
        store(to, combine(load(kind, to), new * rows.sign if scales else new))

    @device_function
    def reduce_word(rows: Rows, to: Bytes, position: int) -> None:
        reduce_at(rows, to, load(update, rows.updates + position * rows.update_bytes), cell)

    @device_function
    def reduce_row(rows: Rows, to: Bytes, position: int) -> None:
        row = rows.updates + position * rows.update_bytes
        whole = rows.width & -lanes
        for at in range(0, whole, lanes):
            reduce_at(
                rows,
                to + at * cell_bytes,
                load(update_vector, row + at * update_bytes),
                cell_vector,
            )
        for at in range(whole, rows.width):
            reduce_at(rows, to + at * cell_bytes, load(update, row + at * update_bytes), cell)

    return _scatter(reduce_word, reduce_row, cell_bytes)
