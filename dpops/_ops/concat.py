"""concat: the rules for shapes and dtypes, and the choice between its kernels and a copy."""

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.layout import (
    CACHE_LINE_BYTES,
    DType,
    Shape,
    View,
    contiguous_strides,
    single_stride,
)
from dpops._ops.casts import copyable_as
from dpops._ops.output import deliver, destination, is_clear_of_inputs
from dpops._ops.pieces import Pieces, as_pieces, copy_pieces, row_stride
from dpops._primitives.copy import copy_all, packed_all


class Joined(NamedTuple):
    inputs: list[View]  # Empty inputs are left out.
    axis: int | None  # It is None if the inputs are joined flat, and one has no flat view.
    shape: Shape


def join(inputs: list[View], axis: Any) -> Joined:
    """Check the shapes of one or more inputs, and find the result's."""
    if axis is None:
        inputs = [view for view in inputs if 0 not in view.shape]
        shape: Shape = (sum([view.size for view in inputs]),)
        flat = []
        for view in inputs:
            if (stride := single_stride(view.shape, view.strides)) is None:
                return Joined(inputs, None, shape)
            flat.append(view.at(0, (view.size,), (stride,)))
        return Joined(flat, 0, shape)
    shapes = [view.shape for view in inputs]
    first = shapes[0]
    if not first:
        raise ValueError("arrays of rank 0 have no axis to join along: pass axis=None")
    axis = checks.axis_number(axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    for shape in dict.fromkeys(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"arrays must have the same shape but for axis {axis}, "
                f"got {first} at arrays[0] and {shape} at arrays[{shapes.index(shape)}]"
            )
    length = sum([shape[axis] for shape in shapes])
    return Joined([view for view in inputs if view.shape[axis]], axis, (*before, length, *after))


def _copies(out: View, joined: Joined) -> Iterator[tuple[View, View]]:
    """For each input, the part of `out` that it goes to, and the input itself."""
    at, axis = 0, joined.axis
    step = out.strides[axis or 0]
    for view in joined.inputs:
        strides = out.strides
        if axis is None:
            strides = tuple([step * stride for stride in contiguous_strides(view.shape)])
        yield out.at(at * step, view.shape, strides), view
        at += view.size if axis is None else view.shape[axis]


def _are_narrow(builder: Builder, out: View, joined: Joined, axis: int) -> bool:
    """Whether copying input after input would write each cache line of `out` several times.

    Packing is then the cheaper way, unless it would write out a broadcast.
    """
    rows = prod(out.shape[:axis])
    return (
        len(joined.inputs) > 2
        and out.nbytes > builder.tuning.small_bytes
        and out.nbytes < rows * len(joined.inputs) * CACHE_LINE_BYTES // 4
        and all(view.unbroadcast().size == view.size for view in joined.inputs)
    )


def _as_pieces(builder: Builder, out: View, joined: Joined, needs_no_cast: bool) -> Pieces | None:
    """None if a copy is better. Narrow inputs are first packed if they need a cast or lack rows."""
    inputs, axis, _ = joined
    if axis is None or not out.is_contiguous:
        return None
    pieces = as_pieces(inputs, axis) if needs_no_cast else None
    if pieces or not _are_narrow(builder, out, joined, axis):
        return pieces
    awkward = [
        view
        for view in dict.fromkeys(inputs)
        if view.dtype != out.dtype or row_stride(view.shape, view.strides, axis) is None
    ]
    copies = dict(zip(awkward, packed_all(builder, awkward, out.dtype), strict=True))
    return as_pieces([copies.get(view, view) for view in inputs], axis)


def _result_dtype(builder: Builder, distinct: list[DType], asked: Any) -> DType:
    if asked is not None:
        return dtypes.supported("dtype", asked, builder.device)
    return distinct[0] if len(distinct) == 1 else dtypes.promoted(distinct, builder.device)


def concat(
    builder: Builder, inputs: list[View], axis: Any, dtype: Any, casting: Any = "same_kind"
) -> View:
    all_dtypes = [view.dtype for view in inputs]
    distinct_dtypes = list(dict.fromkeys(all_dtypes))
    dtype = _result_dtype(builder, distinct_dtypes, dtype)
    for source in distinct_dtypes:
        dtypes.castable(f"arrays[{all_dtypes.index(source)}]", source, dtype, casting)
    if casting == "unsafe":
        inputs = [copyable_as(builder, view, dtype) for view in inputs]
    joined, out = join(inputs, axis), builder.out
    checks.output(out, joined.shape, dtype)
    is_direct = out and is_clear_of_inputs(builder)
    written = out if out and is_direct else destination(builder, joined.shape, dtype)
    if 0 not in joined.shape:
        if pieces := _as_pieces(builder, written, joined, distinct_dtypes == [dtype]):
            copy_pieces(builder, written, pieces)
        else:
            copy_all(builder, _copies(written, joined))
    return deliver(builder, written)
