"""An array's place in device memory, and the arithmetic of layouts, cached for small calls."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import gcd, prod
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]
DType = np.dtype[Any]

CACHE_LINE_BYTES = 64
_WIDEST_WORD_BYTES = 16


class View(NamedTuple):
    memory: Any  # the Stream's handle on the allocation, which keeps it alive
    offset: int  # bytes from the allocation's start to the first element
    address: int  # of the first element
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
        return contiguous_from(self.shape, self.strides) == 0 or 0 in self.shape

    def at(self, elements: int, shape: Shape = (), strides: Shape = ()) -> "View":
        """Another view of the same memory, that starts `elements` further on."""
        moved = elements * self.dtype.itemsize
        return View(
            self.memory, self.offset + moved, self.address + moved, shape, strides, self.dtype
        )

    def reshaped(self, *shape: int) -> "View":
        """Only for a contiguous view."""
        return self.at(0, shape, contiguous_strides(shape))

    def broadcast_to(self, shape: Shape) -> "View":
        """The caller has checked that the shapes fit."""
        if shape == self.shape:
            return self
        own = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        strides = [0] * len(shape) + own
        return self.at(0, shape, tuple(strides[len(own) :]))

    def bounds(self) -> tuple[int, int]:
        """The lowest address, and the one after the highest."""
        low, high = reach(self.shape, self.strides)
        itemsize = self.dtype.itemsize
        return self.address + low * itemsize, self.address + (high + 1) * itemsize


class Views(NamedTuple):
    """Many views, field by field: for thousands of inputs, an object each costs too much."""

    addresses: list[int]
    shapes: list[Shape]
    strides: list[Shape]
    dtypes: list[DType]
    view: Callable[[int], View]  # makes one on demand, and keeps them all alive

    @classmethod
    def of(cls, views: list[View]) -> "Views":
        _, _, *fields = map(list, zip(*views, strict=True))
        addresses, shapes, strides, dtypes = fields
        return cls(addresses, shapes, strides, dtypes, views.__getitem__)

    def each(self) -> Iterator[View]:
        return map(self.view, range(len(self.addresses)))

    def distinct_dtypes(self) -> set[DType]:
        first = self.dtypes[0]
        return {first} if self.dtypes.count(first) == len(self.dtypes) else set(self.dtypes)


@lru_cache(maxsize=1024)
def contiguous_strides(shape: Shape) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


@lru_cache(maxsize=1024)
def contiguous_from(shape: Shape, strides: Shape) -> int:
    """The first of the trailing axes that together are one contiguous run."""
    run = 1
    for axis in range(len(shape) - 1, -1, -1):
        if shape[axis] != 1 and strides[axis] != run:
            return axis + 1
        run *= shape[axis]
    return 0


@lru_cache(maxsize=1024)
def reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    """The lowest and highest offset that these axes arrive at."""
    low = high = 0
    for length, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (length - 1) * stride
        else:
            high += (length - 1) * stride
    return low, high


@lru_cache(maxsize=1024)
def merge_axes(shape: Shape, *strides: Shape) -> tuple[tuple[int, ...], ...]:
    """The fewest axes, as (length, stride, ...), that walk every set of strides in this order."""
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


def overlaps(first: View, second: View) -> bool:
    """Whether the two may share memory. By address: one allocation can have many handles."""
    (first_low, first_high), (second_low, second_high) = first.bounds(), second.bounds()
    return first_low < second_high and second_low < first_high and first.size * second.size > 0


def overlaps_itself(view: View) -> bool:
    """False only where each axis steps over all the finer ones, as slices and transposes do."""
    covered = 0
    for stride, length in sorted(zip(map(abs, view.strides), view.shape, strict=True)):
        if length > 1 and stride <= covered:
            return view.size > 0
        covered += (length - 1) * stride
    return False


def widest_word(*byte_counts: int) -> int:
    """The widest word that every address, stride and length here is a multiple of."""
    return gcd(_WIDEST_WORD_BYTES, *byte_counts)
