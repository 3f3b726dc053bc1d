"""An array's place in a plan, and the arithmetic of shapes and strides."""

from functools import lru_cache
from math import gcd, prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

Shape = tuple[int, ...]
DType = np.dtype[Any]
# All that a plan may depend on in an operand: its shape, its strides (None if contiguous), its
# dtype, its address modulo WIDEST_WORD_BYTES, and its USM type (None if it came from the host).
Layout = tuple[Shape, Shape | None, DType, int, str | None]
_Value = TypeVar("_Value")

CACHE_LINE_BYTES = 64
WIDEST_WORD_BYTES = 16


class View(NamedTuple):
    slot: int  # the memory that a run binds: an operand, or one that the plan asks for
    offset: int  # bytes from the slot's address to the first element
    low_bits: int  # equals the first element's address, modulo WIDEST_WORD_BYTES
    shape: Shape
    strides: Shape  # in elements
    dtype: DType

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    @property
    def is_contiguous(self) -> bool:
        shape, strides = self.shape, self.strides
        return (
            strides == contiguous_strides(shape)
            or not contiguous_from(shape, strides)
            or 0 in shape
        )

    def at(self, elements: int, shape: Shape = (), strides: Shape = ()) -> "View":
        """Another view of the same memory, that starts `elements` further on."""
        moved = elements * self.dtype.itemsize
        return View(
            self.slot, self.offset + moved, self.low_bits + moved, shape, strides, self.dtype
        )

    def reshaped(self, *shape: int) -> "View":
        """Only for a contiguous view."""
        return self.at(0, shape, contiguous_strides(shape))

    def transposed(self, order: Shape) -> "View":
        if len(order) < 2:
            return self
        return self.at(0, permuted(self.shape, order), permuted(self.strides, order))

    def merged(self) -> "View":
        """The same elements in the same order, with the fewest axes, and at least one."""
        shape, strides = zip(*merge_axes(self.shape, self.strides) or [(1, 0)], strict=True)
        return self.at(0, shape, strides)

    def once(self) -> "View":
        """Without the repeats of broadcasting."""
        if 0 not in self.strides:
            return self
        pairs = zip(self.shape, self.strides, strict=True)
        return self.at(0, tuple([n if stride else min(n, 1) for n, stride in pairs]), self.strides)

    def broadcast_to(self, shape: Shape) -> "View":
        """The caller has checked that the shapes fit."""
        if shape == self.shape:
            return self
        own = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        strides = [0] * len(shape) + own
        return self.at(0, shape, tuple(strides[len(own) :]))


def permuted(values: tuple[_Value, ...], order: Shape) -> tuple[_Value, ...]:
    return tuple(map(values.__getitem__, order))


def inverse(order: Shape) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


@lru_cache(maxsize=256)
def contiguous_strides(shape: Shape) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


def contiguous_from(shape: Shape, strides: Shape) -> int:
    """The first of the trailing axes that together are one contiguous run."""
    run = 1
    for axis in range(len(shape) - 1, -1, -1):
        if shape[axis] != 1 and strides[axis] != run:
            return axis + 1
        run *= shape[axis]
    return 0


def reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    """The lowest and highest offset that these axes arrive at."""
    low = high = 0
    for length, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (length - 1) * stride
        else:
            high += (length - 1) * stride
    return low, high


def merge_axes(shape: Shape, *strides: Shape) -> tuple[tuple[int, ...], ...]:
    """The fewest axes, as (length, stride, ...), that walk every set of strides in this order."""
    if len(shape) == 1:
        return () if shape[0] == 1 else (sum(strides, shape),)
    merged: list[tuple[int, ...]] = []
    for length, *steps in zip(shape, *strides, strict=True):
        if length == 1:
            continue
        if merged and list(merged[-1][1:]) == [step * length for step in steps]:
            length *= merged.pop()[0]
        merged.append((length, *steps))
    return tuple(merged)


def single_stride(shape: Shape, strides: Shape) -> int | None:
    """The one stride that walks these axes in row-major order, if there is one."""
    merged = merge_axes(shape, strides)
    return None if len(merged) > 1 else merged[0][1] if merged else 0


def flat_parts(view: View, begin: int, end: int) -> list[View]:
    """Views that together are these elements of `view`, counted in row-major order."""
    if begin >= end or not view.shape:
        return [view] * (begin < end)
    inner, stride = prod(view.shape[1:]), view.strides[0]
    first, last = ceil_div(begin, inner), end // inner

    def within(row: int, low: int, high: int) -> list[View]:
        own = view.at(row * stride, view.shape[1:], view.strides[1:])
        return flat_parts(own, low - row * inner, high - row * inner)

    if first > last:
        return within(last, begin, end)
    whole = [view.at(first * stride, (last - first, *view.shape[1:]), view.strides)] * (
        last > first
    )
    return within(first - 1, begin, first * inner) + whole + within(last, last * inner, end)


def is_read_across(view: View) -> bool:
    """Whether row-major order takes one element from each cache line, where another would not."""
    steps = [abs(step) * view.dtype.itemsize for _, step in merge_axes(view.shape, view.strides)]
    return (
        bool(steps)
        and steps[-1] >= CACHE_LINE_BYTES
        and 0 < min(filter(None, steps)) < CACHE_LINE_BYTES
    )


def overlaps_itself(view: View) -> bool:
    """False only where each axis steps over all the finer ones, as slices and transposes do."""
    covered = 0
    for stride, length in sorted(zip(map(abs, view.strides), view.shape, strict=True)):
        if length > 1 and stride <= covered:
            return view.size > 0
        covered += (length - 1) * stride
    return False


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def widest_word(*byte_counts: int) -> int:
    """The widest word that every address, stride and length here is a multiple of."""
    return gcd(WIDEST_WORD_BYTES, *byte_counts)
