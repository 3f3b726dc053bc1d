"""The kernels after unique's sort: equal neighbours become runs, and each run is described."""

from collections.abc import Callable

from numba.core.types import int64

from kernels.common.ranks import Order, bits_of, ranker
from kernels.common.work import GROUP_SIZE, Work, group_share, item_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.memory import accessors, load_volatile, pointer_to, store
from kernels.intrinsics.types import Bytes, Index, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.ordering import Table
from kernels.primitives.rising import lower_bound

_LANES = 8


def _head_finder(itemsize: int, lanes: int) -> Callable[..., Value]:
    vector, rank = bits_of(itemsize, lanes), ranker(itemsize, lanes)
    flags = Vector("uint8", lanes)
    # Intel's GPU compiler would join the loads of two narrow neighbours into a misaligned one.
    read = load_volatile if lanes == 1 else accessors(vector, aligned=False)[0]

    @device_function
    def is_head(order: Order, row: Pointer, columns: int, equal_nan: int) -> Value:
        """NaN has the highest rank, so a row's highest tells whether it has one."""
        highest, highest_before = rank(order, read(row)), rank(order, read(row + -columns))
        differences = highest ^ highest_before
        for column in range(1, columns):
            own, before = (
                rank(order, read(row + column)),
                rank(order, read(row + (column - columns))),
            )
            highest, highest_before = max(highest, own), max(highest_before, before)
            differences |= own ^ before
        if_nan = highest ^ highest_before | (equal_nan == 0)
        if order.infinity:
            differences = where(highest == order.nan_rank, if_nan, differences)
        return where(differences != 0, convert(1, flags), 0)

    return is_head


def mark_heads_gpu(itemsize: int) -> Callable[..., None]:
    bits, is_head = bits_of(itemsize), _head_finder(itemsize, 1)

    def kernel(table: Table, order: Order, equal_nan: int, heads: Bytes, work: Work) -> None:
        """Mark each sorted row that starts a run. Unit: rows.

        A row with a NaN equals no other or, with `equal_nan`, every other row with one.
        """
        begin, end = group_share(work)
        if begin == 0:
            begin = 1
            if item_id() == 0:
                heads[0] = 1
        values, place = pointer_to(bits, table.values), convert(item_id(), Index)
        while table.columns == 1 and place < end - begin:
            (heads + begin)[place] = is_head(order, values + begin + place, 1, equal_nan)
            place += GROUP_SIZE
        for row in range(begin + convert(place, int64), end, GROUP_SIZE):
            heads[row] = is_head(order, values + row * table.columns, table.columns, equal_nan)

    return kernel


def mark_heads_cpu(itemsize: int) -> Callable[..., None]:
    bits, is_head, are_heads = bits_of(itemsize), *[_head_finder(itemsize, n) for n in (1, _LANES)]

    def kernel(table: Table, order: Order, equal_nan: int, heads: Bytes, work: Work) -> None:
        """As `mark_heads_gpu`. Rows of one value go a vector at a time."""
        at, end = group_share(work)
        values = pointer_to(bits, table.values)
        if at == 0:
            heads[0], at = 1, 1
        while table.columns == 1 and at + _LANES <= end:
            store(heads + at, are_heads(order, values + at, 1, equal_nan))
            at += _LANES
        for row in range(at, end):
            heads[row] = is_head(order, values + row * table.columns, table.columns, equal_nan)

    return kernel


def describe_runs(
    starts: Int64s,
    runs: Int64s,
    size: int,
    positions: Int64s,
    firsts: Int64s,
    wants_firsts: int,
    counts: Int64s,
    wants_counts: int,
    work: Work,
) -> None:
    """Write each run's first position and its size. Only the device knows the number of `runs`.

    Unit: sorted values, of which there are `size`.
    """
    begin, end = item_share(work)
    for run in range(begin, min(end, runs[0])):
        if wants_firsts:
            firsts[run] = positions[starts[run]]
        if wants_counts:
            counts[run] = (starts[run + 1] if run + 1 < runs[0] else size) - starts[run]


def number_positions(
    starts: Int64s, runs: Int64s, heads: Bytes, positions: Int64s, out: Int64s, work: Work
) -> None:
    """Give each position its run's number. Unit: sorted values."""
    begin, end = item_share(work)
    run = lower_bound(starts, 0, runs[0] if begin < end else 0, begin) - 1
    for at in range(begin, end):
        run += heads[at]
        # This load is a prefetch: the cache misses of loads overlap, and those of stores do not.
        load_volatile(out + positions[at])
        out[positions[at]] = run
