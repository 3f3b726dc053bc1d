"""Ordering what has more than one key: complex numbers, and rows of many columns."""

from collections.abc import Callable
from typing import NamedTuple

from kernels.common.ranks import Order, bits_of, ranker
from kernels.common.work import Work, item_share
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s, device_function
from kernels.intrinsics.vectors import where


def complex_keys(part_bytes: int) -> Callable[..., None]:
    bits, rank = bits_of(part_bytes), ranker(part_bytes)
    sign = -1 << (8 * part_bytes - 1)
    # The two keys of a complex64 are read as one little-endian uint64.
    major_at, minor_at = (1, 0) if part_bytes == 4 else (0, 1)

    def kernel(parts: Bytes, order: Order, out: Bytes, work: Work) -> None:
        """Two unsigned keys for each number, in NumPy's order. Unit: numbers.

        After the numbers without NaN come those whose imaginary part is NaN, then those whose real
        part is, and then those with two. Each kind is ordered by its other part.
        """
        begin, end = item_share(work)
        numbers, keys, nan = pointer_to(bits, parts), pointer_to(bits, out), order.nan_rank
        for at in range(2 * begin, 2 * end, 2):
            real, imaginary = rank(order, numbers[at]), rank(order, numbers[at + 1])
            major = where(real == nan, nan + 1, where(imaginary == nan, nan, real))
            keys[at + major_at] = major ^ sign
            keys[at + minor_at] = where(imaginary == nan, real, imaginary) ^ sign

    return kernel


class Table(NamedTuple):
    """Rows with contiguous columns. The first column in which two rows differ orders them."""

    values: Bytes
    rows: int
    columns: int


def merge_rows(itemsize: int) -> Callable[..., None]:
    bits, rank = bits_of(itemsize), ranker(itemsize)

    @device_function
    def precedes(table: Table, order: Order, row: int, other: int) -> bool:
        own = pointer_to(bits, table.values) + row * table.columns
        others, column = pointer_to(bits, table.values) + other * table.columns, 0
        while column + 1 < table.columns and rank(order, own[column]) == rank(
            order, others[column]
        ):
            column += 1
        return bool(rank(order, own[column]) < rank(order, others[column]))

    @device_function
    def row_at(positions: Int64s, length: int, at: int) -> int:
        return positions[at] if length > 1 else at

    def kernel(
        table: Table, order: Order, positions: Int64s, length: int, out: Int64s, work: Work
    ) -> None:
        """Stably merge pairs of sorted lists of `length` row numbers. Unit: places in the result.

        `length` is a power of two. If it is 1, `positions` is unused. An item finds where its
        places start in both lists by a search along the merge path, and merges from there.
        """
        at, end = item_share(work)
        while at < end:
            start = at & -2 * length
            middle, stop = min(start + length, table.rows), min(start + 2 * length, table.rows)
            left, most = max(start, at - (stop - middle)), min(at, middle)
            while left < most:
                guess = (left + most) >> 1
                opposite = row_at(positions, length, middle + at - guess - 1)
                if precedes(table, order, opposite, row_at(positions, length, guess)):
                    most = guess
                else:
                    left = guess + 1
            right = middle + at - left
            for place in range(at, min(stop, end)):
                first = row_at(positions, length, min(left, middle - 1))
                second = row_at(positions, length, min(right, stop - 1))
                takes_second = right < stop
                if takes_second and left < middle:
                    takes_second = precedes(table, order, second, first)
                out[place] = second if takes_second else first
                left, right = left + 1 - takes_second, right + takes_second
            at = stop

    return kernel
