"""The views by which a plan refers to arrays, and the arithmetic of shapes and strides."""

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
    """A strided array in a plan. Its address is known only when the plan runs."""

    slot: int  # which memory it is in: an operand's, or some that the plan allocates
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
        """Return another view of the same memory, which starts `elements` further on."""
        moved = elements * self.dtype.itemsize
        return View(
            self.slot, self.offset + moved, self.low_bits + moved, shape, strides, self.dtype
        )

    def reshaped(self, *shape: int) -> "View":
        """The view must be contiguous."""
        return self.at(0, shape, contiguous_strides(shape))

    def transposed(self, order: Shape) -> "View":
        if len(order) < 2:
            return self
        return self.at(0, permuted(self.shape, order), permuted(self.strides, order))

    def merged(self) -> "View":
        """Return the same elements in the same order, with the fewest axes but at least one."""
        shape, strides = zip(*merge_axes(self.shape, self.strides) or [(1, 0)], strict=True)
        return self.at(0, shape, strides)

    def unbroadcast(self) -> "View":
        """Undo broadcasting: cut each axis of stride 0 to a length of at most 1."""
        if 0 not in self.strides:
            return self
        pairs = zip(self.shape, self.strides, strict=True)
        return self.at(0, tuple([n if stride else min(n, 1) for n, stride in pairs]), self.strides)

    def broadcast_to(self, shape: Shape) -> "View":
        """The caller has checked that the shapes fit."""
        if shape == self.shape:
            return self
        kept = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        strides = [0] * len(shape) + kept
        return self.at(0, shape, tuple(strides[len(kept) :]))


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
    """Return the first axis from which all the rest are contiguous together."""
    elements = 1
    for axis in range(len(shape) - 1, -1, -1):
        if shape[axis] != 1 and strides[axis] != elements:
            return axis + 1
        elements *= shape[axis]
    return 0


def reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    """Return the lowest and highest offset of any element, counted from the first element."""
    low = high = 0
    for length, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (length - 1) * stride
        else:
            high += (length - 1) * stride
    return low, high


def merge_axes(shape: Shape, *strides: Shape) -> tuple[tuple[int, ...], ...]:
    """Merge neighbouring axes wherever every set of strides allows it, and drop those of length 1.

    Each axis of the result is a tuple of its length and its stride in each set.
    """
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
    """Return the one stride that walks these axes in row-major order, if there is one."""
    merged = merge_axes(shape, strides)
    return None if len(merged) > 1 else merged[0][1] if merged else 0


def flat_parts(view: View, begin: int, end: int) -> list[View]:
    """Return views that together cover elements `begin` to `end` of `view`, in row-major order."""
    if begin >= end or not view.shape:
        return [view] * (begin < end)
    inner, stride = prod(view.shape[1:]), view.strides[0]
    first, last = ceil_div(begin, inner), end // inner

    def within(row: int, low: int, high: int) -> list[View]:
        row_view = view.at(row * stride, view.shape[1:], view.strides[1:])
        return flat_parts(row_view, low - row * inner, high - row * inner)

    if first > last:
        return within(last, begin, end)
    full_rows = view.at(first * stride, (last - first, *view.shape[1:]), view.strides)
    middle = [full_rows] if last > first else []
    return within(first - 1, begin, first * inner) + middle + within(last, last * inner, end)


def wastes_cache_lines(view: View) -> bool:
    """Whether row-major order reads one element per cache line, though another order reads more."""
    steps = [abs(step) * view.dtype.itemsize for _, step in merge_axes(view.shape, view.strides)]
    return (
        bool(steps)
        and steps[-1] >= CACHE_LINE_BYTES
        and 0 < min(filter(None, steps)) < CACHE_LINE_BYTES
    )


def overlaps_itself(view: View) -> bool:
    """Whether two elements may share an address. Axes that merely interleave count too.

    Slices and transposes never do, because each of their axes steps over all the finer ones.
    """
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
    """Return the size of the widest word that divides all these addresses, strides and lengths."""
    return gcd(WIDEST_WORD_BYTES, *byte_counts)
