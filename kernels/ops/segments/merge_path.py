"""Segments on a CPU, shared out along the merge path: a step is a record, or a segment's end.

An item folds short segments straight into the result, a chunk of records at a time. A long segment,
or one that it shares with another item, accumulates block by block in a carry: a row of wide
states. A second launch joins the carries of the segments that cross from one item to the next.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from numba.core.types import int64

from kernels.common.locator_cpu import CHUNK
from kernels.common.moves import copy_bytes
from kernels.common.work import Work, group_share
from kernels.intrinsics.groups import group_id
from kernels.intrinsics.memory import load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, device_function
from kernels.intrinsics.vectors import convert
from kernels.ops.segments.batches import BLOCK, Batch, BatchReduction, batch_folder
from kernels.ops.segments.direct import direct_summer
from kernels.ops.segments.messages import Messages, part_of
from kernels.ops.segments.staging import LIST_LENGTH, stage_numbers, stage_positions
from kernels.primitives.records import Runs

_numbers, _positions, _ends, _segments, _empty, _kept_before = (
    private_array(int64, LIST_LENGTH) for _ in range(6)
)
# A carry's header has its number of updates, then its segment if that ends in this share, or -1.
_COUNT, _SEGMENT = range(2)
CARRY_HEADER_BYTES = 64


class Shares(NamedTuple):
    offsets: Int64s  # Where each segment's records start.
    carries: Bytes  # Each item has two: one for its first segment, and one for its last.
    carry_bytes: int
    filler: Bytes  # An empty segment gets this row.
    filler_bytes: int
    items_to_join: int  # It is 0 in the first launch, and that launch's items in the second.


class _Task(NamedTuple):
    rows: Messages
    options: Any
    runs: Runs
    shares: Shares


@device_function
def _path_at(task: _Task, step: int) -> tuple[int, int]:
    """How many segments have ended before this step, and how many records have passed."""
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
def _stage(task: _Task, first: int, size: int, batch: Batch, kept_before: Pointer) -> bool:
    """List the records' positions and rows, without dropped ones. True if any was dropped."""
    numbers, positions, in_order = batch.numbers, batch.positions, task.runs.position_bits == 0
    stage_positions(task.runs, first, size, positions)
    if not stage_numbers(task.rows.picks, positions, size, in_order, numbers):
        return False
    kept = kept_before[0] = 0
    for at in range(size):
        number = numbers[at]
        numbers[kept], positions[kept] = number, positions[at]
        kept = kept_before[at + 1] = kept + (number >= 0)
    return True


@device_function
def _short_segments(offsets: Int64s, most: int, batch: Batch) -> int:
    """List and count the ends of the next segments, while each fits a block and all fit a chunk."""
    first = start = offsets[0]
    for count in range(min(most, CHUNK)):
        end = offsets[count + 1]
        if end - start > BLOCK or end - first > CHUNK:
            return count
        batch.ends[count], start = end - first, end
    return min(most, CHUNK)


@device_function
def _without_empty(batch: Batch, segment: int, count: int, empty: Pointer) -> int:
    """Compact the non-empty blocks with no branch, and count them. The rest go to `empty`."""
    blocks, start = 0, 0
    for at in range(count):
        end = batch.ends[at]
        batch.ends[blocks] = end
        batch.segments[blocks] = empty[at - blocks] = segment + at
        blocks, start = blocks + (end > start), end
    return blocks


def _carrier(reduction: BatchReduction) -> tuple[Callable[..., None], ...]:
    """Functions that add a state to a carry, add a carry to another, and finish one."""
    (_, state, _, combine, finish), lanes = reduction.wide, reduction.number.lanes
    nbytes, itemsize = state.nbytes, reduction.number.dtype.itemsize
    header = CARRY_HEADER_BYTES // 8

    @device_function
    def add_state(options: Any, carry: Int64s, slot: int, partial: Value) -> None:
        place, total = pointer_to(state, carry + header) + slot, convert(partial, state)
        if carry[_COUNT]:
            total = combine(options, load(state, place), total)
        store(place, total)

    @device_function
    def add_carry(task: _Task, carry: Int64s, later: Int64s) -> None:
        slots = (task.shares.carry_bytes - CARRY_HEADER_BYTES) // nbytes
        for slot in range(slots if later[_COUNT] else 0):
            partial = load(state, pointer_to(state, later + header) + slot)
            add_state(task.options, carry, slot, partial)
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
                part, cell = part_of(rows, column * itemsize, head), segment * rows.width + column
                finish(part, task.options, cell, 0, load(state, place), carry[_COUNT])
                place += 1
        carry[_COUNT] = 0

    return add_state, add_carry, finish_carry


def fold_shares(reduction: BatchReduction) -> Callable[..., None]:
    options_type, finish = reduction.fold.options, reduction.fold.finish
    add_state, add_carry, finish_carry = _carrier(reduction)

    @device_function
    def emit(
        context: Any, rows: Messages, block: Any, column: int, slot: int, state: Value
    ) -> None:
        (options, carry, are_short), (segment, count) = context, block
        if are_short:
            finish(rows, options, segment * rows.width + column, 0, state, count)
        else:
            add_state(options, carry, slot, state)

    fold_batch, add_directly = batch_folder(reduction, emit), direct_summer(reduction)

    @device_function
    def walk_share(task: _Task, work: Work) -> None:
        begin, end = group_share(work)
        (segment, at), (end_segment, end) = _path_at(task, begin), _path_at(task, end)
        offsets, empty, kept_before = task.shares.offsets, _empty(), _kept_before()
        numbers, positions, ends, segments = _numbers(), _positions(), _ends(), _segments()
        head, tail = _carry(task, 2 * group_id()), _carry(task, 2 * group_id() + 1)
        head[_COUNT], head[_SEGMENT], tail[_COUNT] = 0, -1, 0
        # `shared` is the segment that an earlier item began and this one ends, if there is one.
        shared = segment if segment < end_segment and at > offsets[segment] else -1
        while segment < end_segment or at < end:
            if at == offsets[segment] and not task.runs.position_bits:
                span = (segment, end_segment)
                segment = add_directly(task.rows, task.options, offsets, span, task.shares.filler)
                at = offsets[segment]
                if segment == end_segment and at >= end:
                    return
            batch = Batch(numbers, positions, ends, segments, 0)
            stop = min(offsets[segment + 1], end)
            most = end_segment - segment if at == offsets[segment] else 0
            shorts = _short_segments(offsets + segment, most, batch)
            count = max(shorts, 1)
            if not shorts:
                ends[0] = min(BLOCK, stop - at)
            size, carry = ends[count - 1], _carry(task, 2 * group_id() + (segment != shared))
            for number in range(count if _stage(task, at, size, batch, kept_before) else 0):
                ends[number] = kept_before[ends[number]]
            blocks = _without_empty(batch, segment, count, empty)
            if blocks:
                batch = Batch(numbers, positions, ends, segments, blocks)
                fold_batch(task.rows, task.options, batch, (task.options, carry, shorts))
            for number in range(shorts - blocks):
                _fill(task, empty[number])
            at, segment = at + size, segment + shorts
            if not shorts:
                carry[_COUNT] += ends[0]
                if at == stop and segment == shared:
                    head[_SEGMENT] = segment
                elif at == stop and segment < end_segment:
                    finish_carry(task, tail, segment)
                segment += at == stop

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
