"""NumPy's rules for an index: from its entries to a view, and to indices into that view."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dpops._core.layout import View
from dpops._indices.shapes import Indexing, nd_indexing

# An entry of an index is None, an integer, a slice as (start, stop, step), or one of these.
ELLIPSIS = "..."
ARRAY = "array"  # The next operand holds integers or is a mask.
HITS = "hits"  # The entry is (HITS, *mask.shape), and the next operand has the mask's coordinates.
Entry = Any


class IndexArray(NamedTuple):
    """An array among the entries."""

    array: View
    first: int  # The first of the view's axes that it addresses.
    axis: int  # The same axis, as numbered in the caller's array.
    number: int  # The entry's number in the index.

    @property
    def is_mask(self) -> bool:
        return self.array.dtype.kind == "b"

    @property
    def rank(self) -> int:
        return len(self.array.shape) if self.is_mask else 1


class Selection(NamedTuple):
    view: View  # The array after slices, integers and new axes are applied.
    index_arrays: list[IndexArray]
    axis: int  # The first axis that the arrays address, once the view is in `order`.
    order: tuple[int, ...]  # This transposition makes the addressed axes adjacent.

    def indexing(self, arrays: Sequence[View]) -> Indexing:
        """For the view in `order`, given an array of integers for each addressed axis."""
        shapes = [array.shape for array in arrays]
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"index arrays must broadcast together, got shapes {shapes}") from None
        names = [
            (f"index[{entry.number}]", entry.axis + at)
            for entry in self.index_arrays
            for at in range(entry.rank)
        ]
        shape = self.view.transposed(self.order).shape
        return nd_indexing(shape, tuple(arrays), 0, self.axis)._replace(names=tuple(names))


def _consumed(entry: Entry, array: View | None) -> int:
    """How many of the array's axes an entry addresses."""
    if array is None:
        return entry is not None and entry != ELLIPSIS
    if entry != ARRAY:
        return len(entry) - 1
    if array.dtype.kind not in "biu":
        raise IndexError(f"an array in an index must hold integers or bools, got {array.dtype}")
    return len(array.shape) if array.dtype.kind == "b" else 1


def _check_mask(shape: tuple[int, ...], x: View, axis: int) -> None:
    """As in NumPy, an empty axis of a mask fits any."""
    for at, length in enumerate(shape, axis):
        if length and length != x.shape[at]:
            raise IndexError(
                f"a mask of shape {shape} does not match axis {at} of size {x.shape[at]}"
            )


def has_operand(entry: Entry) -> bool:
    return bool(entry == ARRAY or (type(entry) is tuple and entry[0] == HITS))


def _are_adjacent(entries: Sequence[Entry]) -> bool:
    """Whether NumPy's advanced indices are adjacent. Beside an array, an integer is one too."""
    places = [n for n, entry in enumerate(entries) if type(entry) is int or has_operand(entry)]
    return places[-1] - places[0] < len(places)


def axes_after_mask(entries: Sequence[Entry], rank: int, mask_rank: int) -> int:
    """In an index with no other array, how many of the result's axes follow that of the hits."""
    place = entries.index(ARRAY)
    before, after = entries[:place], entries[place + 1 :]
    if not _are_adjacent(entries):
        before, after = (), (*before, *after)
    named = sum([entry is None or type(entry) is tuple for entry in after])
    consumed = mask_rank + sum([type(entry) in (int, tuple) for entry in entries])
    return named + (0 if ELLIPSIS in before else max(0, rank - consumed))


def select(x: View, entries: Sequence[Entry], operands: Sequence[View]) -> Selection:
    remaining = iter(operands)
    arrays = [next(remaining) if has_operand(entry) else None for entry in entries]
    consumed = [*map(_consumed, entries, arrays)]
    if entries.count(ELLIPSIS) > 1:
        raise IndexError("an index can have only one ellipsis")
    if sum(consumed) > len(x.shape):
        raise IndexError(
            f"too many indices: {sum(consumed)} axes are indexed, of an array of shape {x.shape}"
        )

    axes: list[tuple[int, int]] = []  # Each is a length and a stride.
    index_arrays, axis, start = [], 0, 0
    for number, (entry, array, count) in enumerate(zip(entries, arrays, consumed, strict=True)):
        count = len(x.shape) - sum(consumed) if entry == ELLIPSIS else count
        end = axis + count
        entry_axes = [*zip(x.shape[axis:end], x.strides[axis:end], strict=True)]
        if array and entry == ARRAY:
            if array.dtype.kind == "b":
                _check_mask(array.shape, x, axis)
                array = array if count else array.at(0, (1,), (0,))
            index_arrays.append(IndexArray(array, len(axes), axis, number))
        elif array:
            _check_mask(entry[1:], x, axis)
            for at in range(count or 1):
                row = array.at(at * array.strides[0], array.shape[1:], array.strides[1:])
                index_arrays.append(IndexArray(row, len(axes) + at, axis + at, number))
        elif type(entry) is int:
            length, stride = entry_axes.pop()
            if not -length <= entry < length:
                raise IndexError(f"index {entry} is out of range for axis {axis} of size {length}")
            start += entry % length * stride
        elif type(entry) is tuple:
            length, stride = entry_axes.pop()
            kept = range(length)[slice(*entry)]
            entry_axes = [(len(kept), kept.step * stride if len(kept) > 1 else stride)]
            start += kept.start * stride if kept else 0
        axes += entry_axes if count or entry == ELLIPSIS else [(1, 0)]
        axis = end
    axes += zip(x.shape[axis:], x.strides[axis:], strict=True)

    view = x.at(start, tuple([n for n, _ in axes]), tuple([stride for _, stride in axes]))
    picked = [entry.first + at for entry in index_arrays for at in range(entry.rank)]
    others = [at for at in range(len(axes)) if at not in picked]
    first = picked[0] if index_arrays and _are_adjacent(entries) else 0
    return Selection(view, index_arrays, first, (*others[:first], *picked, *others[first:]))
