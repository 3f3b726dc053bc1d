"""Dot products of pairs of gathered rows: one for each position and head."""

from collections.abc import Callable
from typing import NamedTuple

from numba.core.types import int64

from kernels.common.locator_cpu import CHUNK, PREFETCH_BYTES, PREFETCH_ROWS
from kernels.common.reducers import REDUCERS, across_lanes
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share, switch, unrolled
from kernels.intrinsics.groups import barrier, item_id
from kernels.intrinsics.integers import divide, divide_32
from kernels.intrinsics.memory import (
    accessors,
    load_volatile,
    local_array,
    pointer_to,
    prefetch,
    private_array,
)
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, where
from kernels.ops.segments.messages import working_dtype
from kernels.ops.segments.picks import Picks, pick_several
from kernels.ops.segments.staging import LIST_LENGTH, count_from, stage_numbers

# Products are added in blocks of this many, and the blocks by Kahan's compensated summation.
_BLOCK = 64
_item_positions, _item_a, _item_b = (private_array(int64, WORDS_PER_ITEM) for _ in range(3))
_staged_positions, _staged_a, _staged_b = (private_array(int64, LIST_LENGTH) for _ in range(3))


class Side(NamedTuple):
    start: Bytes
    row_bytes: int  # The stride from row to row.
    picks: Picks


class Dots(NamedTuple):
    out: Bytes
    a: Side
    b: Side
    heads: int
    width: int  # A head's length: in words on a GPU, and in numbers on a CPU.


@device_function
def _compensated(total: Value, excess: Value, block: Value) -> tuple[Value, Value]:
    """Kahan's step. An infinite total has no excess."""
    later = total + (block - excess)
    return later, where(later - later == 0, (later - total) - (block - excess), 0)


def _multiplier(dtype: str, lanes: int, aligned: bool) -> Callable[[Bytes, Bytes, int], Value]:
    kind, (read, _) = Vector(working_dtype(dtype), lanes), accessors(Vector(dtype, lanes), aligned)
    return device_function(
        lambda a, b, nbytes: convert(read(a + nbytes), kind) * convert(read(b + nbytes), kind)
    )


def dots_gpu(dtype: str, lanes: int) -> Callable[..., None]:
    number, kind, nbytes = Vector(dtype), Vector(working_dtype(dtype)), Vector(dtype, lanes).nbytes
    product, total_of = _multiplier(dtype, lanes, True), across_lanes(REDUCERS["add"], lanes)
    item_blocks, item_totals, item_excess = (private_array(kind, WORDS_PER_ITEM) for _ in range(3))
    team_sums = local_array("team_sums", kind, GROUP_SIZE * WORDS_PER_ITEM)

    @device_function
    def add_product(step: int, dots: Dots, a: Pointer, b: Pointer, sums: Pointer, at: int) -> None:
        sums[step] += total_of(product(dots.a.start + a[step], dots.b.start + b[step], at * nbytes))

    add_products = unrolled(WORDS_PER_ITEM, add_product)

    def kernel(dots: Dots, team_bits: int, work: Work) -> None:
        """Unit: dots. A team owns WORDS_PER_ITEM of them, and its items share their words.

        The barrier publishes the partial sums, so that one item can add up those of each dot.
        """
        begin, end = group_share(work)
        teams, team, size = GROUP_SIZE >> team_bits, item_id() >> team_bits, 1 << team_bits
        positions, a, b = _item_positions(), _item_a(), _item_b()
        first, lead = divide(begin, dots.heads)
        for step in range(WORDS_PER_ITEM):
            within = lead + min(step * teams + team, end - begin - 1)
            positions[step] = first + divide_32(within, dots.heads)
        pick_several(dots.a.picks, positions, a)
        pick_several(dots.b.picks, positions, b)
        blocks, totals, excess, dropped = item_blocks(), item_totals(), item_excess(), 0
        for step in range(WORDS_PER_ITEM):
            head = min(begin + step * teams + team, end - 1) - positions[step] * dots.heads
            dropped |= ((a[step] | b[step]) < 0) << step
            a[step] = max(a[step], 0) * dots.a.row_bytes + head * dots.width * nbytes
            b[step] = max(b[step], 0) * dots.b.row_bytes + head * dots.width * nbytes
            blocks[step] = totals[step] = excess[step] = 0
        for start in range(item_id() & (size - 1), dots.width, _BLOCK * size):
            for word in range(start, min(start + _BLOCK * size, dots.width), size):
                add_products((dots, a, b, blocks, word))
            for step in range(WORDS_PER_ITEM):
                totals[step], excess[step] = _compensated(totals[step], excess[step], blocks[step])
                blocks[step] = 0
        sums = team_sums()
        for step in range(WORDS_PER_ITEM):
            sums[step * GROUP_SIZE + item_id()] = where(dropped >> step & 1 != 0, 0, totals[step])
        barrier()
        for dot in range(item_id(), end - begin, GROUP_SIZE):
            total = convert(0, kind)
            for member in range(size):  # Items start at different members, to avoid bank conflicts.
                total += sums[(dot << team_bits) + ((member + (dot >> 5 - team_bits)) & (size - 1))]
            pointer_to(number, dots.out)[begin + dot] = total

    return kernel


@device_function
def _prefetch_new_row(start: Bytes, row_bytes: int, number: Pointer, nbytes: int) -> None:
    if number[0] != number[-1]:
        prefetch(start + number[0] * row_bytes, nbytes)


def _dot_walker(dtype: str, lanes: int) -> Callable[..., None]:
    number, kind = Vector(dtype), Vector(working_dtype(dtype), lanes)
    product, total_of = _multiplier(dtype, lanes, False), across_lanes(REDUCERS["add"], lanes)
    itemsize, lane_type = number.nbytes, Vector(f"int{8 * kind.dtype.itemsize}", lanes)
    nbytes, block_bytes = lanes * itemsize, _BLOCK * lanes * itemsize

    @device_function
    def block_of(a: Bytes, b: Bytes, first: int, end: int, block: Value) -> Value:
        while first < end:
            block, first = block + product(a, b, first), first + nbytes
        return block

    @device_function
    def walk(dots: Dots, a: Pointer, b: Pointer, first: int, count: int) -> None:
        """A head's last vector overlaps the one before, so only its new lanes count."""
        last = (dots.width - lanes) * itemsize
        is_new = lane_numbers(lane_type) >= (-dots.width & lanes - 1)
        prefetch_bytes = min(last + nbytes, PREFETCH_BYTES) if last >= nbytes and lanes > 4 else 0
        for head in range(dots.heads):
            out = pointer_to(number, dots.out) + (first * dots.heads + head)
            skip = head * dots.width * itemsize
            a_start, b_start = dots.a.start + skip, dots.b.start + skip
            for at in range(count):
                if prefetch_bytes and at + PREFETCH_ROWS < count:
                    _prefetch_new_row(
                        a_start, dots.a.row_bytes, a + (at + PREFETCH_ROWS), prefetch_bytes
                    )
                    _prefetch_new_row(
                        b_start, dots.b.row_bytes, b + (at + PREFETCH_ROWS), prefetch_bytes
                    )
                a_row = a_start + load_volatile(a + at) * dots.a.row_bytes
                b_row = b_start + b[at] * dots.b.row_bytes
                total = where(is_new, product(a_row, b_row, last), 0) + 0
                total = block_of(a_row, b_row, 0, min(last, block_bytes), total)
                excess, start = convert(0, kind), block_bytes
                while start < last:
                    stop = min(last, start + block_bytes)
                    block = block_of(a_row, b_row, start, stop, convert(0, kind))
                    (total, excess), start = _compensated(total, excess, block), start + block_bytes
                out[at * dots.heads] = total_of(total)

    return walk


def dots_cpu(dtype: str) -> Callable[..., None]:
    walk, number = switch([_dot_walker(dtype, lanes) for lanes in (1, 4, 16)]), Vector(dtype)

    def kernel(dots: Dots, work: Work) -> None:
        """Unit: positions. A dropped index reads row 0, and its dots are then set to 0."""
        begin, end = group_share(work)
        positions, a, b = _staged_positions(), _staged_a(), _staged_b()
        for first in range(begin, end, CHUNK):
            count, dropped = min(CHUNK, end - first), 0
            count_from(first, count, positions)
            drops = stage_numbers(dots.a.picks, positions, count, True, a)
            drops |= stage_numbers(dots.b.picks, positions, count, True, b)
            for at in range(count if drops else 0):
                positions[dropped] = first + at
                dropped += (a[at] | b[at]) < 0
                a[at], b[at] = max(a[at], 0), max(b[at], 0)
            walk((dots.width >= 4) + (dots.width >= 16), (dots, a, b, first, count))
            for at in range(dropped):
                for head in range(dots.heads):
                    pointer_to(number, dots.out)[positions[at] * dots.heads + head] = 0

    return kernel
