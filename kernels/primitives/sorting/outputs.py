"""Where a sort leaves its rows."""

from typing import NamedTuple

from kernels.intrinsics.types import Bytes, Int64s


class Outputs(NamedTuple):
    values: Bytes  # Even if they are not wanted, a sort may need this as scratch.
    positions: Int64s  # Where each value was in its row.
    wants_values: int
    wants_positions: int
