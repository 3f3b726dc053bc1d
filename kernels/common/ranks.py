"""A value's rank is a signed integer that orders it.

The mapping is in the options, so one kernel serves every dtype of a size, in either direction.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numba.core.types import int64

from kernels.intrinsics.types import Value, Vector, device_function
from kernels.intrinsics.vectors import convert, where


class Order(NamedTuple):
    is_bool: int  # If set, every non-zero byte ranks as 1.
    infinity: int  # The bits of a float's infinity, or 0 for other dtypes.
    flip: int  # Ranks are XORed with this, to reverse their order or to make it unsigned.
    nan_rank: int  # The rank of every NaN.


@device_function
def of_integers(order: Order) -> Order:
    """The same order, if it is not of floats. With these constants, a rank is a single XOR."""
    return Order(order.is_bool, int64(0), order.flip, int64(0))


def bits_of(itemsize: int, lanes: int = 1) -> Vector:
    return Vector(f"int{8 * itemsize}", lanes)


def ranks_of(itemsize: int, lanes: int = 1) -> Vector:
    return bits_of(max(4, itemsize), lanes)


@cache
def ranker(itemsize: int, lanes: int = 1, *, is_narrow: bool = False) -> Callable[..., Value]:
    """Make `rank(order, bits)`. Ranks have at least 32 bits, unless they are narrow."""
    ranks = (bits_of if is_narrow else ranks_of)(itemsize, lanes)
    sign_bit, magnitude_mask = 8 * ranks.dtype.itemsize - 1, (1 << (8 * itemsize - 1)) - 1

    @device_function
    def rank(order: Order, value: Value) -> Value:
        bits = convert(value, ranks)
        if itemsize == 1:
            return where(bits != 0, where(order.is_bool != 0, 1, bits), bits) ^ order.flip
        # A negative float ranks as minus its magnitude, so both zeros rank as 0. An integer has no
        # magnitude and never counts as negative, which leaves its bits alone without a branch.
        is_float = -order.infinity >> 63
        magnitude = bits & (is_float & magnitude_mask)
        signed = where(bits < (~is_float << sign_bit), 0 - magnitude, bits)
        return where(magnitude > order.infinity, order.nan_rank, signed ^ order.flip)

    return rank
