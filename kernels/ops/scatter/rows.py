"""What every scatter kernel is given: rows to write, and rows to read."""

from typing import NamedTuple

from kernels.intrinsics.types import Bytes


class Rows(NamedTuple):
    out: Bytes
    cell_bytes: int
    updates: Bytes
    update_bytes: int  # from one position's row to the next: 0 repeats one row
    width: int  # of a row, in the kernel's words
    sign: int  # -1 turns add into sub
