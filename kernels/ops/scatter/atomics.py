"""Atomic sums and maxima on a GPU, which stay fast when many updates meet in one element.

A pass applies one atomic to an array of totals for each number of the updates. A place is an index
into that array.

Each work-group caches 2,048 totals in local memory, and merges them into global memory last.
The cache is direct-mapped and never evicts: a slot belongs to the first place that asks for it.
Frequent places usually get one. Updates of the other places go straight to global memory.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint32

from kernels.common.locator import Locator, locate_several, private_cells, private_positions
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, Work, group_share, unrolled
from kernels.intrinsics.groups import atomic_add, atomic_max, barrier, compare_exchange, item_id
from kernels.intrinsics.integers import below, divide
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import Bytes, Int32s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret
from kernels.ops.scatter.rows import NoOptions, Rows, find_updates

_SLOT_BITS = 11
_SLOTS = 1 << _SLOT_BITS
_FREE = -1  # A slot's tag is this, or else the bits of its place above the slot's number.
NO_MAXIMUM = -(1 << 31)  # This is the identity of an int32 maximum.
_slot_tags = local_array("slot_tags", int32, _SLOTS)
_private_offsets = private_array(int64, WORDS_PER_ITEM)
_private_earlier = private_array(int32, WORDS_PER_ITEM)


class Totals(NamedTuple):
    start: Bytes
    # An int32 for each total that is loaded with the update, such as the first pass's maximum.
    earlier: Int32s
    size: int  # The number of totals.
    cell_stride: int  # A column's place is `cell * cell_stride + column`.
    first_cell: int  # A launch updates only the `window_cells` cells from this one on.
    window_cells: int
    number_bytes: int  # The size of one column of an update.
    team: int  # This many items share a row, each with up to WORDS_PER_ITEM columns.


class Atomic(NamedTuple):
    """An atomic operation on one type of total, in local memory and in global memory."""

    total: Vector
    neutral_bits: int  # The bits of the identity, which needs no atomic.
    to_local: Callable[[Pointer, Value], Any] | None  # With None, there is no cache.
    to_global: Callable[[Pointer, Value], Any]


class _Pending(NamedTuple):
    """The WORDS_PER_ITEM numbers that an item has in flight, in private arrays."""

    positions: Pointer
    offsets: Pointer  # These are in bytes from `rows.updates`.
    places: Pointer  # A number that must be skipped has -1.


@device_function
def _add(total: Pointer, value: Value) -> None:
    atomic_add(total, value)


@device_function
def _add_halves(total: Pointer, value: Value) -> None:
    """Add to an int64 as two halves and a carry. Local memory has no quick 64-bit atomics."""
    halves, term = pointer_to(uint32, total), convert(value, int64)
    low = term & 0xFFFFFFFF
    atomic_add(halves + 1, (term >> 32) + ((int64(atomic_add(halves, low)) + low) >> 32))


@device_function
def _maximize(total: Pointer, value: Value) -> None:
    atomic_max(total, value)


MAXIMUM = Atomic(Vector("int32"), NO_MAXIMUM, _maximize, _maximize)


@device_function
def _acquires_slot(slot_tag: Pointer, tag: int) -> bool:
    """Take the slot if it is free. Return whether it now belongs to this tag."""
    old_tag = compare_exchange(slot_tag, _FREE, tag)
    return (old_tag == _FREE) | (old_tag == tag)


def summation(dtype: str) -> Atomic:
    total = Vector(dtype)
    negative_zero = -1 << (8 * total.nbytes - 1)
    # Arc emulates a local atomic on a double by locking the whole group, so those get no cache.
    to_local = {"int64": _add_halves, "float64": None}.get(dtype, _add)
    return Atomic(total, negative_zero if total.dtype.kind == "f" else 0, to_local, _add)


@device_function
def _locate_pending(
    rows: Rows, totals: Totals, locator: Locator, at: int, end: int, pending: _Pending
) -> None:
    """Fill `pending` with several columns of one position or, at width 1, several positions.

    A number is skipped if it is dropped, past the end, or outside this launch's window. Its offset
    is still safe to load from.
    """
    positions, offsets, places = pending
    position, member = divide(at, totals.team) if totals.team > 1 else (at, 0)
    position_step, column_step = GROUP_SIZE * (rows.width == 1), totals.team * (rows.width > 1)
    for step in range(WORDS_PER_ITEM):
        positions[step] = min(position + step * position_step, end - 1)
    locate_several(locator, positions, places)
    find_updates(rows, positions, offsets)
    for step in range(WORDS_PER_ITEM):
        column = member + step * column_step
        exists = (column < rows.width) & (at + step * position_step < end)
        in_window = exists & below(places[step] - totals.first_cell, totals.window_cells)
        places[step] = places[step] * totals.cell_stride + column if in_window else -1
        offsets[step] += column * totals.number_bytes & rows.byte_mask if in_window else 0


def atomic_pass_gpu(
    atomic: Atomic,
    number: Vector,
    options_type: type,
    contribution: Callable[..., Any],
    reads_earlier: bool = False,
) -> Callable[..., None]:
    """Make a kernel that applies `atomic` once for each `number` of the updates.

    `contribution(rows, options, update, earlier, position, place)` returns the place to update and
    the value to apply there. `earlier` is `totals.earlier[place]` if `reads_earlier`, or else 0.
    """
    total, neutral_bits, to_local, to_global = atomic
    bits = Vector(f"int{8 * total.nbytes}")
    slots = _SLOTS if to_local else 0
    to_slot = to_local or device_function(lambda total, value: None)
    slot_totals = local_array("slot_totals", total, _SLOTS)
    private_updates = private_array(number, WORDS_PER_ITEM)
    has_effect: Callable[[Value], int] = device_function(
        lambda value: convert(reinterpret(value, bits) != neutral_bits, int64)
    )

    @device_function
    def apply(step: int, arguments: Any, pending: _Pending, loaded: Any, cache: Any) -> None:
        (rows, options, totals), (updates, earlier_values) = arguments, loaded
        tags, values = cache
        update, earlier = updates[step], earlier_values[step]
        if pending.places[step] < 0:
            return
        place, value = contribution(
            rows, options, update, int64(earlier), pending.positions[step], pending.places[step]
        )
        value, slot = convert(value, total), place & (_SLOTS - 1)
        if not has_effect(value):
            return
        # If all the totals fit in the cache, no two share a slot and the tags stay unused.
        if slots and (totals.size <= slots or _acquires_slot(tags + slot, place >> _SLOT_BITS)):
            to_slot(values + slot, value)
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
        """Unit: one member of one position's team. An item owns units a group's width apart.

        The first barrier keeps updates out of the cache until it is clear. The second keeps the
        cache from being flushed until every update is in it.
        """
        # Clear the cache.
        tags, values = _slot_tags(), slot_totals()
        for slot in range(item_id(), slots, GROUP_SIZE):
            tags[slot], pointer_to(bits, values)[slot] = _FREE, neutral_bits
        barrier()

        # Apply the group's share. An item issues all the loads of a turn before any atomic.
        begin, end = group_share(work)
        pending = _Pending(private_positions(), _private_offsets(), private_cells())
        updates, earlier_values = private_updates(), _private_earlier()
        for at in range(begin + item_id(), end, WORD_TILE if rows.width == 1 else GROUP_SIZE):
            _locate_pending(rows, totals, locator, at, end, pending)
            for step in range(WORDS_PER_ITEM):
                updates[step] = pointer_to(number, rows.updates + pending.offsets[step])[0]
                earlier_values[step] = (
                    totals.earlier[max(pending.places[step], 0)] if reads_earlier else 0
                )
            apply_all(((rows, options, totals), pending, (updates, earlier_values), (tags, values)))
        barrier()

        # Flush the cache. An unused tag is _FREE, and stands for 0.
        for slot in range(item_id(), slots, GROUP_SIZE):
            if has_effect(values[slot]):
                place = int64(max(tags[slot], 0)) << _SLOT_BITS | slot
                to_global(pointer_to(total, totals.start) + place, values[slot])

    return kernel


@device_function
def if_higher(value: int, earlier: int) -> int:
    """Skip the atomic for a value that cannot raise the maximum that was read `earlier`.

    That reading may be stale. It is then too low, which only costs a needless atomic.
    """
    return value if value > earlier else NO_MAXIMUM


def last_position_gpu() -> Callable[..., None]:
    """Leave in each cell's total the last position that addresses it."""

    @device_function
    def as_position(
        rows: Rows, options: NoOptions, update: Value, earlier: int, position: int, place: int
    ) -> Any:
        return place, position

    return atomic_pass_gpu(MAXIMUM, Vector("int32"), NoOptions, as_position)


def atomic_add_gpu(dtype: str, total_dtype: str) -> Callable[..., None]:
    total = Vector(total_dtype)

    @device_function
    def term(
        rows: Rows, options: NoOptions, update: Value, earlier: int, position: int, place: int
    ) -> Any:
        return place, convert(update, total) * rows.sign

    return atomic_pass_gpu(summation(total_dtype), Vector(dtype), NoOptions, term)
