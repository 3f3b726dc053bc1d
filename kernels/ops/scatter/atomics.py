"""Atomic sums and maxima on a GPU, which stay fast when many updates meet in one place.

A group keeps a table in local memory. Each slot goes to the first total that asks for it, which a
common one nearly always is, and reaches global memory once, at the end. The rest go there directly.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint32

from kernels.common.locator import Locator, held_cells, held_positions, locate_several
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, Work, group_share, unrolled
from kernels.intrinsics.groups import atomic_add, atomic_max, barrier, compare_exchange, item_id
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int32s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret
from kernels.ops.scatter.rows import Rows, find_updates

_SLOT_BITS = 11
_SLOTS = 1 << _SLOT_BITS
_FREE = -1
NO_MAXIMUM = -(1 << 31)
_slot_tags = local_array("slot_tags", int32, _SLOTS)
_held_offsets, _held_known = (private_array(own, WORDS_PER_ITEM) for own in (int64, int32))


class Totals(NamedTuple):
    start: Bytes
    earlier: Int32s  # something to read for each total, if the kernel does
    size: int
    cell_stride: int  # a cell has a total for each column
    first_cell: int  # this launch is for the cells from here
    window_cells: int
    number_bytes: int
    team: int  # the items that share a row, each with up to WORDS_PER_ITEM columns


class Atomic(NamedTuple):
    total: Vector
    neutral_bits: int
    to_local: Callable[[Pointer, Value], Any] | None  # with none, no table is kept
    to_global: Callable[[Pointer, Value], Any]


class _Held(NamedTuple):
    positions: Pointer
    offsets: Pointer  # of the updates
    places: Pointer  # among the totals


class NoOptions(NamedTuple):
    """No settings."""


@device_function
def _add(total: Pointer, value: Value) -> None:
    atomic_add(total, value)


@device_function
def _add_halves(total: Pointer, value: Value) -> None:
    """Local memory has no quick atomics of 64 bits, so the carry is passed on by hand."""
    halves, whole = pointer_to(uint32, total), convert(value, int64)
    low = whole & 0xFFFFFFFF
    atomic_add(halves + 1, (whole >> 32) + ((int64(atomic_add(halves, low)) + low) >> 32))


@device_function
def _raise(total: Pointer, value: Value) -> None:
    atomic_max(total, value)


MAXIMUM = Atomic(Vector("int32"), NO_MAXIMUM, _raise, _raise)


@device_function
def _takes_slot(slot_tag: Pointer, tag: int) -> bool:
    holder = compare_exchange(slot_tag, _FREE, tag)
    return (holder == _FREE) | (holder == tag)


def summation(dtype: str) -> Atomic:
    total = Vector(dtype)
    negative_zero = -1 << 8 * total.nbytes - 1
    # Arc would stand a lock on the whole group in for a local sum of doubles.
    to_local = {"int64": _add_halves, "float64": None}.get(dtype, _add)
    return Atomic(total, negative_zero if total.dtype.kind == "f" else 0, to_local, _add)


@device_function
def _find_units(
    rows: Rows, totals: Totals, locator: Locator, at: int, end: int, held: _Held
) -> None:
    """An item takes several columns of one position or, if there is just one, several positions.

    A unit that is dropped, past the end or for another launch gets the place -1.
    """
    positions, offsets, places = held
    position, member = divide(at, totals.team) if totals.team > 1 else (at, 0)
    position_step, column_step = GROUP_SIZE * (rows.width == 1), totals.team * (rows.width > 1)
    for step in range(WORDS_PER_ITEM):
        positions[step] = min(position + step * position_step, end - 1)
    locate_several(locator, positions, places)
    find_updates(rows, positions, offsets)
    for step in range(WORDS_PER_ITEM):
        column = member + step * column_step
        is_there = (column < rows.width) & (at + step * position_step < end)
        is_own = is_there & below(places[step] - totals.first_cell, totals.window_cells)
        places[step] = places[step] * totals.cell_stride + column if is_own else -1
        offsets[step] += column * totals.number_bytes & rows.byte_mask if is_own else 0


def atomic_pass_gpu(
    atomic: Atomic,
    number: Vector,
    options_type: type,
    digest: Callable[..., Any],
    reads_known: bool = False,
) -> Callable[..., None]:
    """`digest(rows, options, update, known, position, place)` gives a place and a value for it."""
    total, neutral_bits, to_local, to_global = atomic
    bits = Vector(f"int{8 * total.nbytes}")
    slots = _SLOTS if to_local else 0
    to_slot = to_local or device_function(lambda total, value: None)
    slot_totals = local_array("slot_totals", total, _SLOTS)
    held_updates = private_array(number, WORDS_PER_ITEM)
    counts: Callable[[Value], int] = device_function(
        lambda value: convert(reinterpret(value, bits) != neutral_bits, int64)
    )

    @device_function
    def apply(step: int, task: Any, held: _Held, loaded: Any, table: Any) -> None:
        (rows, options, totals), update, known = task, loaded[0][step], loaded[1][step]
        if held.places[step] < 0:
            return
        place, value = digest(
            rows, options, update, int64(known), held.positions[step], held.places[step]
        )
        value, slot = convert(value, total), place & (_SLOTS - 1)
        if not counts(value):
            return
        if slots and (totals.size <= slots or _takes_slot(table[0] + slot, place >> _SLOT_BITS)):
            to_slot(table[1] + slot, value)
        else:
            to_global(pointer_to(total, totals.start) + place, value)

    apply_all = unrolled(WORDS_PER_ITEM, apply)

    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        totals: Totals,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: a team's member for a position. An item owns units a group's width apart.

        The first barrier ends the clearing of the table, the second its filling.
        """
        tags, values = _slot_tags(), slot_totals()
        for slot in range(item_id(), slots, GROUP_SIZE):
            tags[slot], pointer_to(bits, values)[slot] = _FREE, neutral_bits
        barrier()
        begin, end = group_share(work)
        held, loaded = (
            _Held(held_positions(), _held_offsets(), held_cells()),
            (held_updates(), _held_known()),
        )
        for at in range(begin + item_id(), end, WORD_TILE if rows.width == 1 else GROUP_SIZE):
            _find_units(rows, totals, locator, at, end, held)
            for step in range(WORDS_PER_ITEM):
                loaded[0][step] = pointer_to(number, rows.updates + held.offsets[step])[0]
                loaded[1][step] = totals.earlier[max(held.places[step], 0)] if reads_known else 0
            apply_all(((rows, options, totals), held, loaded, (tags, values)))
        barrier()
        for slot in range(item_id(), slots, GROUP_SIZE):
            if counts(values[slot]):
                place = int64(max(tags[slot], 0)) << _SLOT_BITS | slot
                to_global(pointer_to(total, totals.start) + place, values[slot])

    return kernel


@device_function
def if_higher(value: int, known: int) -> int:
    """What is known of a maximum may be stale. It is then too low, which only costs an atomic."""
    return value if value > known else NO_MAXIMUM


def last_position_gpu() -> Callable[..., None]:
    """Leave in each cell's total the last position that addresses it."""
    own = device_function(lambda rows, options, update, known, position, place: (place, position))
    return atomic_pass_gpu(MAXIMUM, Vector("int32"), NoOptions, own)


def atomic_add_gpu(dtype: str, total_dtype: str) -> Callable[..., None]:
    total = Vector(total_dtype)

    @device_function
    def term(
        rows: Rows, options: NoOptions, update: Value, known: int, position: int, place: int
    ) -> Any:
        return place, convert(update, total) * rows.sign

    return atomic_pass_gpu(summation(total_dtype), Vector(dtype), NoOptions, term)
