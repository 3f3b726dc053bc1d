"""How kernels turn a value's bits into its rank: a signed integer that orders it."""

from typing import NamedTuple

import numpy as np

from dpops._core.layout import DType

_INFINITIES = {
    code: int(np.array(np.inf, code).view(f"i{np.dtype(code).itemsize}")) for code in "efd"
}


class Order(NamedTuple):
    """The kernels' `Order`."""

    is_bool: bool
    infinity: int  # The bits of a float's infinity, or 0 for other dtypes.
    flip: int  # Ranks are XORed with this, to reverse their order or to make it unsigned.
    nan_rank: int

    def with_nan_first(self) -> "Order":
        return self._replace(nan_rank=~(self.infinity + 1))

    def unsigned(self, dtype: DType) -> "Order":
        """The same order, for a kernel that reads ranks as unsigned numbers of the dtype's size."""
        sign_bit = -1 << 8 * dtype.itemsize - 1
        return self._replace(flip=self.flip ^ sign_bit, nan_rank=self.nan_rank ^ sign_bit)


def order_of(dtype: DType, descending: bool = False) -> Order:
    """NaN counts as the largest value, and -0.0 equals 0.0."""
    infinity, reversal = _INFINITIES.get(dtype.char, 0), -1 if descending else 0
    sign_bit = -1 << (8 * dtype.itemsize - 1) if dtype.kind == "u" else 0
    return Order(dtype.kind == "b", infinity, sign_bit ^ reversal, infinity + 1 ^ reversal)


def rank_dtype(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}")
