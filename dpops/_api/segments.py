"""The Segments class, and how a call takes one."""

import operator
from functools import cached_property, partial
from typing import Any, NoReturn

from dpops._api.calls import Planner, execute, public, runtime_in_use
from dpops._api.operands import AnyArray, Array, Mode, Operands
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._indices import segments as making
from dpops._primitives.copy import copy
from dpops._primitives.rising import differences

# The arrays that a call binds, and the options that `making.segmented` takes with them.
Parts = tuple[tuple[Any, ...], tuple[bool, bool]]


def _run(name: str, planner: Planner, value: AnyArray, *options: Any) -> Any:
    def admit(operands: Operands) -> None:
        operands.anywhere(name, value, "int64")

    return execute("Segments", planner, (value,), admit, None, options)


def _plan_attribute(builder: Builder, name: str, *facts: bool) -> tuple[View]:
    segments = making.segmented(builder.operands, *facts)
    if name == "counts":
        return (differences(builder, segments.offsets),)
    if name == "order":
        return (making.listed_positions(builder, segments.runs),)
    own = segments.ids if name == "ids" else segments.offsets
    copy(builder, out := builder.empty(own.shape, INT64, result=True), own)
    return (out,)


def _attribute(name: str, doc: str) -> "cached_property[Array]":
    """A copy, so that nothing a caller does to it can send a kernel astray."""

    def make(segments: "Segments") -> Array:
        arrays, facts = parts_of(name, segments)
        admit = partial(admit_segments, arrays=arrays)
        array: Array = execute("Segments", _plan_attribute, arrays, admit, None, (name, *facts))
        runtime_in_use().freeze(array)
        return array

    make.__doc__ = doc
    return cached_property(make)


@public
class Segments:
    """Which of `size` segments each of N positions belongs to: checked and sorted once.

    It is immutable, and keeps its own copy on the device. Making one waits for the device.
    `scatter` and `gather_nd` take it in place of ``(ids,)``.

    Parameters
    ----------
    ids : array_like
        N integers in any order. Those that are already in order are not sorted.
    size : int
        The number of segments.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        As in `scatter`. A dropped position is in no segment, so "drop" suits padding of -1.
    wrap_negative : bool
        If true, a negative id counts from the end. By default it is out of range.

    Raises
    ------
    IndexError
        With ``mode="raise"``, naming the first id that is out of range.

    Examples
    --------
    >>> segments = dpops.Segments(dpnp.asarray([2, 0, 2, 2]), 3)
    >>> print(segments.counts, segments.offsets, segments.order)
    [1 0 3] [0 1 1 4] [1 0 2 3]
    >>> print(dpops.Segments.from_offsets([0, 1, 1, 4]).ids)
    [0 2 2 2]
    """

    def __init__(
        self, ids: AnyArray, size: int, *, mode: Mode = "raise", wrap_negative: bool = False
    ) -> None:
        own, falls = _run("ids", making.checked_ids, ids, size, mode, wrap_negative)
        drops, size = mode in ("drop", "fill"), operator.index(size)
        made = _run("ids", making.sorted_ids, own, size, bool(falls), drops)
        offsets, records = made if falls else (made, own)
        vars(self)["_parts"] = (own, offsets, records), (not falls, drops)

    @classmethod
    def from_offsets(cls, offsets: AnyArray) -> "Segments":
        """From CSR's ``indptr``: ``size + 1`` integers that go from 0 to N and never fall."""
        own, positions = _run("offsets", making.checked_offsets, offsets)
        ids, segments = _run("offsets", making.ids_of_offsets, own, positions), cls.__new__(cls)
        vars(segments)["_parts"] = (ids, own, ids), (True, False)
        return segments

    @property
    def size(self) -> int:
        """The number of segments."""
        return int(parts_of("size", self)[0][1].shape[0]) - 1

    ids = _attribute("ids", "Each position's segment, or `size` if it is dropped.")
    offsets = _attribute(
        "offsets", "Where each segment starts in `order`, and where the last ends."
    )
    counts = _attribute("counts", "The number of positions in each segment.")
    order = _attribute("order", "The positions by segment, then by position. The dropped are last.")

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"a Segments is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __copy__(self, memo: Any = None) -> "Segments":
        return self

    __deepcopy__ = __copy__

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Segments is on a device: pickle ids = segments.ids.asnumpy() and size = "
            "segments.size instead, and restore it with dpops.Segments(ids, size, mode='drop')"
        )

    def __array__(self, *options: Any, **others: Any) -> NoReturn:
        raise TypeError(
            "a Segments is not an array: gather_nd and scatter take it in place of the whole "
            "tuple (ids,). Elsewhere, pass segments.ids"
        )

    def __repr__(self) -> str:
        positions = parts_of("repr", self)[0][0].shape[0]
        return f"<dpops.Segments: {positions:,} positions in {self.size:,} segments>"


def parts_of(function: str, segments: Any) -> Parts:
    if not isinstance(segments, Segments):
        raise TypeError(
            f"{function}: segments must be a Segments, got {type(segments).__name__}: make one "
            f"with dpops.Segments(ids, size) or dpops.Segments.from_offsets(offsets)"
        )
    parts: Parts = vars(segments)["_parts"]
    return parts


def admit_segments(operands: Operands, arrays: tuple[Any, ...]) -> None:
    for name, array in zip(("segments", "its offsets", "its order"), arrays, strict=True):
        operands.data(name, array)
