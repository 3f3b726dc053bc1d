"""The Segments class, and how a call takes one."""

import operator
from functools import cached_property, partial
from typing import Any, NoReturn

from dpops._api.calls import Planner, execute, public, runtime_in_use
from dpops._api.operands import AnyArray, Array, Mode, Operands
from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._indices import segments as planners
from dpops._primitives.copy import copy
from dpops._primitives.rising import differences

# A Segments' arrays (ids, offsets, records) and its flags (is_in_order, drops), which are the
# arguments of `planners.segmented`. Ids that are in order also serve as the records.
Parts = tuple[tuple[Any, ...], tuple[bool, bool]]


def _run(name: str, planner: Planner, value: AnyArray, *options: Any) -> Any:
    def add_operands(operands: Operands) -> None:
        operands.host_or_device(name, value, "int64")

    return execute("Segments", planner, (value,), add_operands, None, options)


def _plan_attribute(builder: Builder, name: str, *flags: bool) -> tuple[View]:
    segments = planners.segmented(builder.operands, *flags)
    if name == "counts":
        return (differences(builder, segments.offsets),)
    if name == "order":
        return (planners.listed_positions(builder, segments.runs),)
    source = segments.ids if name == "ids" else segments.offsets
    out = builder.empty(source.shape, INT64, result=True)
    copy(builder, out, source)
    return (out,)


def _attribute(name: str, doc: str) -> "cached_property[Array]":
    """Make a property that returns a copy, so that no caller can corrupt what the kernels trust."""

    def make(segments: "Segments") -> Array:
        arrays, flags = parts_of(name, segments)
        add_operands = partial(add_segments, arrays=arrays)
        array: Array = execute(
            "Segments", _plan_attribute, arrays, add_operands, None, (name, *flags)
        )
        runtime_in_use().freeze(array)
        return array

    make.__doc__ = doc
    return cached_property(make)


@public
class Segments:
    """An assignment of N positions to `size` segments, which is checked and sorted only once.

    A Segments is immutable, and keeps a copy of the ids on the device. Making one waits for the
    device. `scatter` and `gather_nd` accept it in place of ``(ids,)``.

    Parameters
    ----------
    ids : array_like
        The segment of each position, as N integers in any order. Ordered ids skip the sort.
    size : int
        The number of segments.
    mode : {"raise", "clip", "wrap", "drop", "fill"}
        What to do with an id that is out of range, as in `scatter`. A dropped position is in no
        segment, so "drop" suits ids that are padded with -1.
    wrap_negative : bool
        If true, a negative id counts from the end. By default it is out of range.

    Raises
    ------
    IndexError
        If `mode` is "raise" and an id is out of range. The message names the first such id.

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
        checked, needs_sort = _run("ids", planners.checked_ids, ids, size, mode, wrap_negative)
        drops, size = mode in ("drop", "fill"), operator.index(size)
        results = _run("ids", planners.sorted_ids, checked, size, bool(needs_sort), drops)
        offsets, records = results if needs_sort else (results, checked)
        vars(self)["_parts"] = (checked, offsets, records), (not needs_sort, drops)

    @classmethod
    def from_offsets(cls, offsets: AnyArray) -> "Segments":
        """Make a Segments from offsets, such as the ``indptr`` of a CSR matrix.

        The offsets are ``size + 1`` integers that start at 0, end at N and never decrease.
        """
        checked, positions = _run("offsets", planners.checked_offsets, offsets)
        ids = _run("offsets", planners.ids_of_offsets, checked, positions)
        segments, is_in_order, drops = cls.__new__(cls), True, False
        vars(segments)["_parts"] = (ids, checked, ids), (is_in_order, drops)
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
    order = _attribute("order", "The positions, stably sorted by segment. Dropped ones come last.")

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


def add_segments(operands: Operands, arrays: tuple[Any, ...]) -> None:
    for name, array in zip(("segments", "its offsets", "its order"), arrays, strict=True):
        operands.data(name, array)
