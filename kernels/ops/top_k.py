"""The steps around top_k's sorts. Only a row's best blocks are searched for its best values."""

from collections.abc import Callable
from typing import NamedTuple

from kernels.common.ranks import bits_of
from kernels.common.work import Work, item_share
from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Int64s


class Chosen(NamedTuple):
    blocks: Int64s  # The numbers of each row's k chosen blocks, in rising order.
    k: int
    block_bits: int  # A block has 2 ** block_bits values. This is 0 if there are no blocks.


def gather_blocks(itemsize: int) -> Callable[..., None]:
    bits = bits_of(itemsize)

    def kernel(
        rows: Bytes, length: int, chosen: Chosen, worst: int, out: Bytes, work: Work
    ) -> None:
        """Copy the chosen blocks, and pad a row's last one with `worst`. Unit: values."""
        at, end = item_share(work)
        size, gathered = 1 << chosen.block_bits, pointer_to(bits, out)
        while at < end:
            block, skipped = at >> chosen.block_bits, at & size - 1
            first = (chosen.blocks[block] << chosen.block_bits) + skipped
            values = pointer_to(bits, rows) + (divide(block, chosen.k)[0] * length + first)
            count = min(size - skipped, end - at)
            inside = max(min(count, length - first), 0)
            for step in range(inside):
                gathered[at + step] = values[step]
            for step in range(inside, count):
                gathered[at + step] = worst
            at += count

    return kernel


def take_first(itemsize: int) -> Callable[..., None]:
    bits = bits_of(itemsize)

    def kernel(
        values: Bytes,
        positions: Int64s,
        length: int,
        chosen: Chosen,
        out_values: Bytes,
        out_positions: Int64s,
        work: Work,
    ) -> None:
        """Copy the first k of each row, with their positions before any gather. Unit: results."""
        begin, end = item_share(work)
        row, column = divide(begin, chosen.k)
        for at in range(begin, end):
            position = positions[row * length + column]
            if chosen.block_bits:
                block = chosen.blocks[row * chosen.k + (position >> chosen.block_bits)]
                position = block << chosen.block_bits | position & (1 << chosen.block_bits) - 1
            pointer_to(bits, out_values)[at] = pointer_to(bits, values)[row * length + column]
            out_positions[at] = position
            is_last = column + 1 == chosen.k
            row, column = row + is_last, 0 if is_last else column + 1

    return kernel
