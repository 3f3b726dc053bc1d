"""Atomic sums and maxima on a GPU, which stay fast when many updates meet in one element.

A pass applies one atomic to an array of totals for each number of the updates. A place is an index
into that array, and fits 31 bits.

Each work-group caches totals in 16 KB of local memory, and merges them into global memory last.
The cache is direct-mapped and never evicts: a slot belongs to the first place that asks for it.
Frequent places usually get one. Updates of the other places go straight to global memory.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int32, int64, uint32

from kernels.common.lean_locator import is_lean, locate_several, private_cells, private_positions
from kernels.common.locator import Locator, locate
from kernels.common.places import is_in_tile, item_place
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import atomic_add, atomic_max, barrier, compare_exchange, item_id
from kernels.intrinsics.integers import divide, divide_by_magic
from kernels.intrinsics.memory import local_array, pointer_to, private_array
from kernels.intrinsics.types import (
    Bytes,
    Index,
    Int32s,
    Pointer,
    UnsignedIndex,
    Value,
    Vector,
    device_function,
)
from kernels.intrinsics.vectors import convert, reinterpret, where
from kernels.ops.scatter.rows import NoOptions, Rows, along, update_row

# With more, fewer groups would fit a core of an Intel GPU.
_CACHE_BYTES = 16 << 10
_FREE = -1  # A slot's tag is this, or else the bits of its place above the slot's number.
NO_MAXIMUM = -(1 << 31)  # This is the identity of an int32 maximum.
_cache_words = local_array("cache_words", int32, _CACHE_BYTES // 4)
_private_offsets, _private_earlier = (private_array(Index, WORDS_PER_ITEM) for _ in range(2))


class Totals(NamedTuple):
    start: Bytes
    # An int32 for each total that is loaded with the update, such as the first pass's maximum.
    earlier: Int32s
    size: int  # The number of totals.
    cell_stride: int  # A column's place is `cell * cell_stride + column`.
    first_cell: int  # A launch updates only the `window_cells` cells from this one on.
    window_cells: int
    # For `divide_by_magic`: by the width of a row, and by the periods of the updates' two jumps.
    magics: tuple[int, int, int]


class Atomic(NamedTuple):
    """An atomic operation on one type of total, in local memory and in global memory."""

    total: Vector
    neutral_bits: int  # The bits of the identity, which needs no atomic.
    to_local: Callable[[Pointer, Value], Any] | None  # With None, there is no cache.
    to_global: Callable[[Pointer, Value], Any]


class _Cache(NamedTuple):
    """If all the totals fit, each has its own slot. Otherwise tags take half of the memory."""

    values: Pointer
    tags: Pointer
    slots: int
    has_tags: bool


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
def _place(totals: Totals, cell: Value, column: Value) -> Value:
    """-1 if the cell is dropped, or outside this launch's window."""
    in_window = convert(cell - totals.first_cell, UnsignedIndex) < totals.window_cells
    return where(in_window, cell * totals.cell_stride + column, -1)


@device_function
def _find_updates(
    rows: Rows, totals: Totals, number_shift: int, positions: Pointer, offsets: Pointer
) -> None:
    """Replace each position's column by the offset of its update, in numbers."""
    for step in range(WORDS_PER_ITEM):
        within = offsets[step] & rows.byte_mask >> number_shift
        offsets[step] = positions[step] * (rows.update_bytes >> number_shift) + within
    if int32(rows.inner.period):
        for step in range(WORDS_PER_ITEM):
            jumps = divide_by_magic(positions[step], totals.magics[1])
            outer_jumps = divide_by_magic(jumps, totals.magics[2])
            offsets[step] += jumps * (rows.inner.nbytes >> number_shift)
            offsets[step] += outer_jumps * (rows.outer.nbytes >> number_shift)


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
    It is an Index, as are the position and the place.
    """
    total, neutral_bits, to_local, to_global = atomic
    bits, number_shift = Vector(f"int{8 * total.nbytes}"), number.nbytes.bit_length() - 1
    most_slots = _CACHE_BYTES // total.nbytes if to_local else 0
    tagged_slots = most_slots // 2
    tag_shift = max(tagged_slots.bit_length() - 1, 0)
    to_slot = to_local or device_function(lambda total, value: None)
    private_updates = private_array(number, WORDS_PER_ITEM)
    has_effect: Callable[[Value], int] = device_function(
        lambda value: convert(reinterpret(value, bits) != neutral_bits, int64)
    )

    @device_function
    def apply(
        arguments: Any, cache: _Cache, update: Value, earlier: Value, position: Value, place: Value
    ) -> None:
        rows, options, totals = arguments
        place, value = contribution(rows, options, update, earlier, position, place)
        value = convert(value, total)
        if not has_effect(value):
            return
        slot, is_cached = place, most_slots > 0
        if is_cached and cache.has_tags:
            slot = place & tagged_slots - 1
            is_cached = _acquires_slot(cache.tags + slot, convert(place >> tag_shift, int32))
        if is_cached:
            to_slot(cache.values + slot, value)
        else:
            to_global(pointer_to(total, totals.start) + place, value)

    @device_function
    def apply_tile(
        arguments: Any, cache: _Cache, locator: Locator, first: Value, size: Value
    ) -> None:
        """An item issues all the loads of a step before it uses any."""
        rows, _, totals = arguments
        positions, places, offsets = private_positions(), private_cells(), _private_offsets()
        for step in range(WORDS_PER_ITEM):
            positions[step] = first + item_place(step, size)
        if int32(rows.width) > 1:
            for step in range(WORDS_PER_ITEM):
                positions[step] = divide_by_magic(positions[step], totals.magics[0])
        locate_several(locator, positions, places)
        for step in range(WORDS_PER_ITEM):
            offsets[step] = column = first + item_place(step, size) - positions[step] * rows.width
            places[step] = where(is_in_tile(step, size), _place(totals, places[step], column), -1)
        _find_updates(rows, totals, number_shift, positions, offsets)
        updates, earlier = private_updates(), _private_earlier()
        for step in range(WORDS_PER_ITEM):
            updates[step] = pointer_to(number, rows.updates)[offsets[step]]
            earlier[step] = totals.earlier[max(places[step], 0)] if reads_earlier else 0
        for step in range(WORDS_PER_ITEM):
            if places[step] >= 0:
                apply(arguments, cache, updates[step], earlier[step], positions[step], places[step])

    @device_function
    def apply_number(arguments: Any, cache: _Cache, locator: Locator, at: int) -> None:
        rows, _, totals = arguments
        position, column = divide(at, rows.width)
        place = _place(totals, convert(max(locate(locator, position), -1), Index), column)
        if place >= 0:
            address = along(rows, update_row(rows, position), column << number_shift)
            earlier = convert(totals.earlier[place] if reads_earlier else 0, Index)
            update = pointer_to(number, address)[0]
            apply(arguments, cache, update, earlier, convert(position, Index), place)

    def kernel(
        rows: Rows,
        options: Annotated[Any, options_type],
        totals: Totals,
        locator: Locator,
        work: Work,
    ) -> None:
        """Unit: numbers of the updates. An item owns numbers a group's width apart.

        The first barrier keeps updates out of the cache until it is clear. The second keeps the
        cache from being flushed until every update is in it.
        """
        # Clear the cache.
        words, has_tags = _cache_words(), totals.size > most_slots
        slots = int32(tagged_slots if has_tags else totals.size)
        cache = _Cache(pointer_to(total, words), words + _CACHE_BYTES // 8, slots, has_tags)
        slot = int32(item_id())
        while slot < slots:
            pointer_to(bits, words)[slot] = neutral_bits
            if has_tags:
                cache.tags[slot] = _FREE
            slot = int32(slot + GROUP_SIZE)
        barrier()

        # Apply the group's share.
        begin, end = group_share(work)
        if is_lean(locator):
            first, left = convert(begin, Index), convert(end - begin, Index)
            while left > 0:
                apply_tile((rows, options, totals), cache, locator, first, left)
                first, left = first + WORD_TILE, left - WORD_TILE
        else:
            for at in range(begin + item_id(), end, GROUP_SIZE):
                apply_number((rows, options, totals), cache, locator, at)
        barrier()

        # Flush the cache.
        slot = int32(item_id())
        while slot < slots:
            if has_effect(cache.values[slot]):
                place = int32(cache.tags[slot] << tag_shift | slot) if has_tags else slot
                to_global(pointer_to(total, totals.start) + place, cache.values[slot])
            slot = int32(slot + GROUP_SIZE)

    return kernel


@device_function
def if_higher(value: Value, earlier: Value) -> Value:
    """Skip the atomic for a value that cannot raise the maximum that was read `earlier`.

    That reading may be stale. It is then too low, which only costs a needless atomic.
    """
    return where(value > earlier, value, NO_MAXIMUM)


def last_position_gpu() -> Callable[..., None]:
    """Leave in each cell's total the last position that addresses it."""

    @device_function
    def as_position(
        rows: Rows, options: NoOptions, update: Value, earlier: Value, position: Value, place: Value
    ) -> Any:
        return place, position

    return atomic_pass_gpu(MAXIMUM, Vector("int32"), NoOptions, as_position)


def atomic_add_gpu(dtype: str, total_dtype: str) -> Callable[..., None]:
    total = Vector(total_dtype)

    @device_function
    def term(
        rows: Rows, options: NoOptions, update: Value, earlier: Value, position: Value, place: Value
    ) -> Any:
        return place, convert(update, total) * rows.sign

    return atomic_pass_gpu(summation(total_dtype), Vector(dtype), NoOptions, term)
