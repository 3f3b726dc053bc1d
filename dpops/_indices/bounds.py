"""The indices of one call, their check, and the message for the first one out of range."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from dpops._core import checks
from dpops._core.builder import Builder
from dpops._core.dtypes import INT32, INT64
from dpops._core.launch import launch
from dpops._core.layout import Shape, View
from dpops._core.plan import Refusal
from dpops._indices.locator import Coordinate, Rule, coordinate_passes
from dpops._indices.shapes import Indexing
from dpops._primitives.copy import packed_once

_MODES = {"raise": "raise", "clip": "clip", "wrap": "wrap", "drop": "drop", "fill": "drop"}
_HostArray = np.ndarray[Any, Any]


def checked_mode(mode: Any) -> str:
    return _MODES[checks.choice("mode", mode, _MODES)]


def _readable(builder: Builder, source: View, writes_out: bool) -> View:
    """Kernels read int32, int64 and uint64, from memory that the call does not write."""
    if source.dtype.itemsize < 4:
        return packed_once(builder, source, INT32)
    if source.dtype.itemsize == 4 and source.dtype.kind == "u":
        return packed_once(builder, source, INT64)
    return packed_once(builder, source) if writes_out and builder.aliasing(source) else source


def _first_bad(indices: _HostArray, length: int, wrap_negative: bool) -> Shape | None:
    """An axis that only repeats is searched once, so the cost follows the array's memory."""
    once = indices[(*[slice(None if stride else 1) for stride in indices.strides], ...)]
    is_bad = once >= np.uint64(length) if once.dtype.kind == "u" else once >= np.int64(length)
    if once.dtype.kind == "i":
        is_bad |= once < np.int64(-length if wrap_negative else 0)
    return tuple(map(int, np.unravel_index(is_bad.argmax(), once.shape))) if is_bad.any() else None


def _explain(indexing: Indexing, wrap_negative: bool, *sources: _HostArray) -> str:
    """The host searches for the bad index, so that the kernels need only set a flag."""
    coordinates = list(np.moveaxis(sources[0], -1, 0)) if indexing.stacked else sources
    found = []
    for number, (indices, length) in enumerate(zip(coordinates, indexing.lengths, strict=True)):
        indices = np.asarray(indices)
        if indexing.names and indices.shape != indexing.sources[number].shape:
            continue  # This source is one row of a mask's hits, but the array holds them all.
        if (place := _first_bad(indices, length, wrap_negative)) is not None:
            position = (0,) * (len(indexing.index_shape) - len(place)) + place
            found.append((position, number, int(indices[place])))
    if not found:
        return "an index was out of range, and has been changed since"
    position, number, index = min(found)
    axis = indexing.names[number][1] if indexing.names else indexing.axis + number
    return (
        f"index {index} is out of range for axis {axis} "
        f"of size {indexing.lengths[number]} (at {indexing.describe(number, position)})"
    )


class CheckedIndices:
    """With mode "raise", every kernel that locates positions also reports bad indices."""

    def __init__(
        self,
        builder: Builder,
        indexing: Indexing,
        mode: Any,
        wrap_negative: bool,
        writes_out: bool = False,
    ) -> None:
        mode = checked_mode(mode)
        self._count = prod(indexing.index_shape)
        largest = max(self._count, prod(indexing.gathered_shape))
        if largest > builder.device.memory_bytes:
            raise MemoryError(
                f"indices select {largest:,} elements, "
                f"but {builder.device.name} has {builder.device.memory_bytes:,} bytes"
            )
        if 0 in indexing.lengths and mode != "drop":
            mode = "raise"  # there is nothing to clip or wrap to
        sources = [_readable(builder, source, writes_out) for source in indexing.sources]
        self.indexing, self.coordinates = indexing, indexing.coordinates(sources)
        self.rule = Rule(mode, bool(wrap_negative))
        # This stays true until the plan has a stage that stops at a bad index.
        self.needs_check = mode == "raise" and self._count > 0 and bool(indexing.lengths)
        self._builder = builder

    def check(self) -> None:
        """Check the indices in a separate stage, so that no later kernel runs if one is bad."""
        if self.needs_check:
            pairs = zip(self.coordinates, self.indexing.lengths, strict=True)
            coordinates = [Coordinate(view.unbroadcast(), length, 0) for view, length in pairs]
            for locator, count in coordinate_passes(self._builder, coordinates, self.rule):
                launch(self._builder, "check_indices", count, locator=locator)
            self.confirm()

    def confirm(self) -> None:
        """End the stage, and raise if an index was bad. A kernel must have located them all."""
        if self.needs_check:
            slots = tuple([source.slot for source in self.indexing.sources])
            explain = partial(_explain, self.indexing, self.rule.wrap_negative)
            self._builder.wait(Refusal(slots, explain))
        self.needs_check = False
