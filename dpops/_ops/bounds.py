"""The indices of one call, and the search for the first that is out of range."""

from math import prod
from typing import Any

import numpy as np

from dpops._ops import checks
from dpops._ops.arrays import INT32, INT64, packed
from dpops._ops.indexing import Indexing
from dpops._ops.launch import launch
from dpops._ops.locator import Coordinate, Rule, coordinate_passes
from dpops._ops.stream import Stream
from dpops._ops.view import View, overlaps

_MODES = {"raise": "raise", "clip": "clip", "wrap": "wrap", "drop": "drop", "fill": "drop"}


def _readable(stream: Stream, source: View, written: View | None) -> View:
    """Kernels read int32, int64 and uint64, from memory that the call does not write."""
    if source.dtype.itemsize < 4:
        return packed(stream, source, INT32)
    if source.dtype.itemsize == 4 and source.dtype.kind == "u":
        return packed(stream, source, INT64)
    return packed(stream, source) if written and overlaps(source, written) else source


class CheckedIndices:
    """With mode "raise", every kernel that locates positions also reports bad indices."""

    def __init__(
        self,
        stream: Stream,
        indexing: Indexing,
        mode: Any,
        wrap_negative: bool,
        written: View | None = None,
    ) -> None:
        mode = _MODES[checks.choice("mode", mode, _MODES)]
        self._count = prod(indexing.index_shape)
        largest = max(self._count, prod(indexing.gathered_shape))
        if largest > stream.device.memory_bytes:
            raise MemoryError(
                f"indices select {largest:,} elements, "
                f"but {stream.device.name} has {stream.device.memory_bytes:,} bytes"
            )
        if 0 in indexing.lengths and mode != "drop":
            mode = "raise"  # there is nothing to clip or wrap to
        sources = [_readable(stream, source, written) for source in indexing.sources]
        self.indexing, self.coordinates = indexing, indexing.coordinates(sources)
        self.rule = Rule(mode, bool(wrap_negative), stream.mailbox())
        self._stream = stream
        self._in_doubt = mode == "raise" and self._count > 0

    def check(self) -> None:
        """Raise for a bad index, before any other kernel has seen the indices."""
        if self._in_doubt:
            self._scan(range(len(self.coordinates)), self.rule, 0, self._count)
            self.confirm()

    def confirm(self) -> None:
        """Raise for a bad index, after a kernel has located every position."""
        if self._in_doubt and self._stream.read(self.rule.outside):
            raise IndexError(self._describe_first_bad())
        self._in_doubt = False

    def _scan(self, numbers: range, rule: Rule, begin: int, end: int) -> None:
        chosen = [Coordinate(self.coordinates[n], self.indexing.lengths[n], 0) for n in numbers]
        for locator in coordinate_passes(self._stream, chosen, rule):
            launch(self._stream, "check_indices", end, begin=begin, locator=locator)

    def _any_bad(self, numbers: range, begin: int, end: int) -> bool:
        rule = self.rule._replace(outside=self._stream.mailbox())
        self._scan(numbers, rule, begin, end)
        return bool(self._stream.read(rule.outside))

    def _describe_first_bad(self) -> str:
        """Bisect, so that good indices pay for no more than a flag."""
        stream, indexing, numbers = self._stream, self.indexing, range(len(self.coordinates))
        low, high = 0, self._count
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._any_bad(numbers, low, middle) else (middle, high)
        number = next((n for n in numbers if self._any_bad(range(n, n + 1), low, high)), 0)

        position = tuple(map(int, np.unravel_index(low, indexing.index_shape)))
        view = self.coordinates[number]
        element = view.at(
            sum(at * stride for at, stride in zip(position, view.strides, strict=True))
        )
        mailbox = stream.mailbox()
        stream.copy(mailbox, element)
        index = stream.read(mailbox)
        if view.dtype.kind == "u":
            index %= 1 << 64
        return (
            f"index {index} is out of range for axis {indexing.axis + number} "
            f"of size {indexing.lengths[number]} (at {indexing.describe(number, position)})"
        )
