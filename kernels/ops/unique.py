"""The kernels after unique's sort: equal neighbours become runs, and each run is described."""

from collections.abc import Callable

from numba.core.types import int32, int64

from kernels.common.places import is_in_tile, item_place
from kernels.common.ranks import Order, bits_of, ranker, ranks_of
from kernels.common.work import GROUP_SIZE, Work, group_share, item_share
from kernels.intrinsics.groups import atomic_or, barrier, item_id
from kernels.intrinsics.memory import (
    accessors,
    load_volatile,
    local_array,
    pointer_to,
    private_array,
    store,
)
from kernels.intrinsics.types import Bytes, Index, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where
from kernels.ops.ordering import Table
from kernels.primitives.rising import lower_bound

# A CPU's vector has this many values, and a GPU's item has as many comparisons in flight.
_LANES = 8
HEADS_TILE = _LANES * GROUP_SIZE
# A comparison of a row with the one before gives these bits, ORed over the columns.
_DIFFERS, _HAS_NAN, _EARLIER_HAS_NAN = 1, 2, 4
_BOTH_HAVE_NAN = _HAS_NAN | _EARLIER_HAS_NAN
_row_findings = local_array("row_findings", int32, GROUP_SIZE)
_private_findings = private_array(Index, _LANES)


def _comparer(itemsize: int, lanes: int = 1) -> Callable[..., Value]:
    rank, ranks, words = ranker(itemsize, lanes), ranks_of(itemsize, lanes), bits_of(4, lanes)
    # Intel's GPU compiler would join the loads of two narrow neighbours into a misaligned one.
    read = load_volatile if lanes == 1 else accessors(bits_of(itemsize, lanes), aligned=False)[0]

    @device_function
    def compare(order: Order, value: Pointer, columns: int) -> Value:
        own, earlier = rank(order, read(value)), rank(order, read(value + -columns))
        nans = convert(_BOTH_HAVE_NAN if order.infinity else 0, ranks)
        findings = where(own != earlier, convert(_DIFFERS, ranks), 0)
        findings |= where(own == order.nan_rank, nans & _HAS_NAN, 0)
        return convert(
            findings | where(earlier == order.nan_rank, nans & _EARLIER_HAS_NAN, 0), words
        )

    return compare


def _head_finder(lanes: int) -> Callable[..., Value]:
    flags = Vector("uint8", lanes)

    @device_function
    def is_head(findings: Value, equal_nan: int) -> Value:
        """A row with a NaN equals no other or, with `equal_nan`, every other row with one."""
        if equal_nan:
            findings = where(findings >= _BOTH_HAVE_NAN, 0, findings)
        return convert(min(findings, 1), flags)

    return is_head


_is_head, _are_heads = _head_finder(1), _head_finder(_LANES)


def mark_heads_gpu(itemsize: int) -> Callable[..., None]:
    bits, compare = bits_of(itemsize), _comparer(itemsize)

    @device_function
    def mark_values(order: Order, values: Pointer, size: int, equal_nan: int, heads: Bytes) -> None:
        findings = _private_findings()
        for step in range(_LANES):
            findings[step] = compare(order, values + item_place(step, size), 1)
        for step in range(_LANES):
            if is_in_tile(step, size):
                (heads + item_id())[step * GROUP_SIZE] = _is_head(findings[step], equal_nan)

    def kernel(
        table: Table, order: Order, equal_nan: int, team_bits: int, heads: Bytes, work: Work
    ) -> None:
        """Mark each sorted row that starts a run. Unit: rows.

        A team shares each row of several columns. Barriers end the clearing and the joining.
        """
        begin, end = group_share(work)
        item = convert(item_id(), Index)
        if begin == 0:
            begin = 1
            if item == 0:
                heads[0] = 1
        rows, count = pointer_to(bits, table.values) + begin * table.columns, int32(end - begin)
        if table.columns == 1:
            if count:
                mark_values(order, rows, count, equal_nan, heads + begin)
            return

        joined, row, team = _row_findings(), item >> team_bits, 1 << team_bits
        joined[item] = 0
        barrier()
        if row < count:
            own, findings = rows + convert(row, int64) * table.columns, convert(0, Index)
            for column in range(item_id() & team - 1, table.columns, team):
                findings |= compare(order, own + column, table.columns)
            atomic_or(joined + row, findings)
        barrier()
        if item < count:
            (heads + begin)[item] = _is_head(convert(joined[item], Index), equal_nan)

    return kernel


def mark_heads_cpu(itemsize: int) -> Callable[..., None]:
    bits = bits_of(itemsize)
    compare, compare_vector = _comparer(itemsize), _comparer(itemsize, _LANES)

    def kernel(table: Table, order: Order, equal_nan: int, heads: Bytes, work: Work) -> None:
        """As `mark_heads_gpu`. Rows of one value go a vector at a time."""
        at, end = group_share(work)
        values, columns = pointer_to(bits, table.values), table.columns
        if at == 0:
            heads[0], at = 1, 1
        while columns == 1 and at + _LANES <= end:
            store(heads + at, _are_heads(compare_vector(order, values + at, 1), equal_nan))
            at += _LANES
        for row in range(at, end):
            findings = convert(0, Index)
            for column in range(row * columns, (row + 1) * columns):
                findings |= compare(order, values + column, columns)
                if findings != 0 and not equal_nan:
                    break
            heads[row] = _is_head(findings, equal_nan)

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
