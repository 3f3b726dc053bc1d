"""Segments on a CPU, shared out along the merge path: a step is a record, or a segment's end.

An item stages the rows' numbers a chunk at a time, and folds each short segment straight into the
result. A long one, or one that it has only a part of, it gathers in a carry: a row of wide states.
A second launch joins the carries of the segments that cross from one item to the next.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator_cpu import CHUNK
from kernels.common.moves import copy_bytes
from kernels.common.work import Work, group_share
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.integers import below
from kernels.intrinsics.memory import load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.segments.blocks import BLOCK, SCALAR_LANES, Block, Walk, block_folder
from kernels.ops.segments.messages import Messages, part_of
from kernels.ops.segments.picks import checked, index_at
from kernels.primitives.records import Runs, position_at

_staged_numbers, _staged_positions = private_array(int64, CHUNK), private_array(int64, CHUNK)
# A carry starts with its number of updates, and its segment if that ends here or else -1.
_COUNT, _SEGMENT = range(2)
CARRY_HEADER_BYTES = 64


class Shares(NamedTuple):
    offsets: Int64s
    carries: Bytes  # two for each item: of its first segment, and of its last
    carry_bytes: int
    filler: Bytes  # the row of an empty segment
    filler_bytes: int
    items_to_join: int  # 0 in the first launch


class _Task(NamedTuple):
    rows: Messages
    options: Any
    runs: Runs
    shares: Shares


@device_function
def _path_at(task: _Task, step: int) -> tuple[int, int]:
    """How many segments have ended, and how many records have passed."""
    offsets, low, high = task.shares.offsets, 0, task.runs.cell_count
    while low < high:
        middle = (low + high) >> 1
        if offsets[middle + 1] + middle < step:
            low = middle + 1
        else:
            high = middle
    return low, min(step - low, offsets[task.runs.cell_count])


@device_function
def _carry(task: _Task, number: int) -> Int64s:
    return pointer_to(int64, task.shares.carries + number * task.shares.carry_bytes)


@device_function
def _fill(task: _Task, segment: int) -> None:
    nbytes = task.shares.filler_bytes
    copy_bytes(task.rows.out + segment * nbytes, task.shares.filler, nbytes)


@device_function
def _stage(task: _Task, first: int, block: Block) -> bool:
    """Returns whether any index is dropped."""
    (numbers, positions, size), picks, are_inside = block, task.rows.picks, True
    for at in range(size):
        positions[at] = position_at(task.runs, first + at)
        numbers[at] = index_at(picks, positions[at])
        are_inside &= below(numbers[at], picks.length)
    drops = False
    for at in range(0 if are_inside else size):
        numbers[at] = checked(picks, numbers[at])
        drops |= numbers[at] < 0
    return drops


@device_function
def _without_dropped(block: Block) -> int:
    (numbers, positions, size), kept = block, 0
    for at in range(size):
        number = numbers[at]
        numbers[kept], positions[kept] = number, positions[at]
        kept += number >= 0
    return kept


def _carrier(walk: Walk) -> tuple[Callable[..., None], ...]:
    """Functions that add a state to a carry, add a carry to another, and finish one."""
    (_, state, _, combine, finish), lanes = walk.wide, walk.number.lanes
    nbytes, itemsize, header = state.nbytes, walk.number.dtype.itemsize, CARRY_HEADER_BYTES // 8

    @device_function
    def add_state(options: Any, carry: Int64s, slot: int, own: Value) -> None:
        place, total = pointer_to(state, carry + header) + slot, convert(own, state)
        if carry[_COUNT]:
            total = combine(options, load(state, place), total)
        store(place, total)

    @device_function
    def add_carry(task: _Task, carry: Int64s, later: Int64s) -> None:
        slots = (task.shares.carry_bytes - CARRY_HEADER_BYTES) // nbytes
        for slot in range(slots if later[_COUNT] else 0):
            own = load(state, pointer_to(state, later + header) + slot)
            add_state(task.options, carry, slot, own)
        carry[_COUNT] += later[_COUNT]

    @device_function
    def finish_carry(task: _Task, carry: Int64s, segment: int) -> None:
        rows, place = task.rows, pointer_to(state, carry + header)
        if not carry[_COUNT]:
            _fill(task, segment)
            return
        for head in range(rows.heads):
            start = head * rows.head_width
            for first in range(start, start + rows.head_width, lanes):
                column = min(first, start + rows.head_width - lanes)
                own, cell = part_of(rows, column * itemsize, head), segment * rows.width + column
                finish(own, task.options, cell, 0, load(state, place), carry[_COUNT])
                place += 1
        carry[_COUNT] = 0

    return add_state, add_carry, finish_carry


def _scalar_walker(walk: Walk) -> Callable[..., int]:
    """For rows of one number: whole, short segments from this one on, as far as one chunk goes."""
    if walk.scalars is None:
        return device_function(lambda task, segment, end_segment: segment)
    (kind, scalar_of, total_of), finish = walk.scalars, walk.fold.finish
    staged_scalars = private_array(kind, CHUNK + 2 * SCALAR_LANES)

    @device_function
    def stage(task: _Task, first: int, size: int, scalars: Pointer) -> int:
        """Returns how many it has staged, before an index that is not plainly in range."""
        rows = part_of(task.rows, 0, 0)
        for at in range(size):
            position = position_at(task.runs, first + at)
            number = index_at(rows.picks, position)
            if not below(number, rows.picks.length):
                return at
            row = rows.updates + number * rows.update_bytes
            scalars[at] = scalar_of(rows, task.options, row, position, 0)
        return size

    @device_function
    def walk_scalars(task: _Task, segment: int, end_segment: int) -> int:
        offsets, scalars, rows = task.shares.offsets, staged_scalars(), part_of(task.rows, 0, 0)
        first = offsets[segment]
        staged = stage(task, first, min(CHUNK, offsets[end_segment] - first), scalars)
        while segment < end_segment and offsets[segment + 1] - first <= staged:
            count = offsets[segment + 1] - offsets[segment]
            if count:
                total = total_of(scalars + (offsets[segment] - first), count)
                finish(rows, task.options, segment, 0, total, count)
            else:
                _fill(task, segment)
            segment += 1
        return segment

    return walk_scalars


def fold_shares(walk: Walk) -> Callable[..., None]:
    options_type, finish = walk.fold.options, walk.fold.finish
    (add_state, add_carry, finish_carry), walk_scalars = _carrier(walk), _scalar_walker(walk)
    has_scalars = walk.scalars is not None

    @device_function
    def take(context: Any, rows: Messages, column: int, slot: int, state: Value) -> None:
        options, carry, is_short, segment, count = context
        if is_short:
            finish(rows, options, segment * rows.width + column, 0, state, count)
        else:
            add_state(options, carry, slot, state)

    fold_block = block_folder(walk, take)

    @device_function
    def walk_share(task: _Task, work: Work) -> None:
        begin, end = group_share(work)
        (segment, at), (end_segment, end) = _path_at(task, begin), _path_at(task, end)
        offsets, numbers, positions = task.shares.offsets, _staged_numbers(), _staged_positions()
        head, tail = _carry(task, 2 * group_id()), _carry(task, 2 * group_id() + 1)
        head[_COUNT], head[_SEGMENT], tail[_COUNT] = 0, -1, 0
        staged, staged_end, drops = at, at, False
        while segment < end_segment or at < end:
            stop, ends = min(offsets[segment + 1], end), segment < end_segment
            is_whole = ends and at == offsets[segment]
            is_plain = has_scalars and task.rows.width == 1 and not drops
            if is_plain and is_whole and stop - at <= CHUNK and at >= staged_end:
                reached = walk_scalars(task, segment, end_segment)
                if reached > segment:
                    segment, at = reached, offsets[reached]
                    continue
            is_short = is_whole and stop - at <= BLOCK
            carry = _carry(task, 2 * group_id() + (is_whole or not ends))
            size = 0
            while at < stop:
                size = min(BLOCK, stop - at)
                if at + size > staged_end:
                    staged, staged_end = at, min(at + CHUNK, stop if is_plain else end)
                    drops = _stage(task, at, Block(numbers, positions, staged_end - at))
                block = Block(numbers + (at - staged), positions + (at - staged), size)
                at += size
                size = _without_dropped(block) if drops else size
                if size:
                    context = (task.options, carry, is_short, segment, size)
                    fold_block(
                        task.rows,
                        task.options,
                        Block(block.numbers, block.positions, size),
                        context,
                    )
                    carry[_COUNT] += 0 if is_short else size
            if ends and not is_whole:
                head[_SEGMENT] = segment
            elif is_whole and not (is_short and size):
                finish_carry(task, tail, segment)
            segment += 1

    def kernel(
        rows: Messages,
        options: Annotated[Any, options_type],
        runs: Runs,
        shares: Shares,
        work: Work,
    ) -> None:
        """Unit: steps of the path. The second launch has one item."""
        task = _Task(rows, options, runs, shares)
        if not shares.items_to_join:
            walk_share(task, work)
        unfinished = _carry(task, 1)
        for number in range(2, 2 * shares.items_to_join):
            add_carry(task, unfinished, _carry(task, number))
            if number & 1 == 0 and _carry(task, number)[_SEGMENT] >= 0:
                finish_carry(task, unfinished, _carry(task, number)[_SEGMENT])

    return kernel
