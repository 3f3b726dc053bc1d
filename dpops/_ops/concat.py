"""concat."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dpops._core import checks, dtypes
from dpops._core.builder import Builder
from dpops._core.layout import DType, Shape, View, contiguous_strides, single_stride
from dpops._ops.casts import copyable_as
from dpops._ops.output import deliver, destination, is_clear_of_inputs
from dpops._ops.pieces import as_pieces, copy_pieces
from dpops._primitives.copy import copy_all


class Joined(NamedTuple):
    inputs: list[View]  # those that are not empty
    axis: int | None  # None if some must still be flattened
    shape: Shape


def join(inputs: list[View], axis: Any) -> Joined:
    """The shape rules, for at least one input."""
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


def _places(out: View, joined: Joined) -> Iterator[tuple[View, View]]:
    """Each input, after the part of `out` that it goes to."""
    at, axis = 0, joined.axis
    step = out.strides[axis or 0]
    for view in joined.inputs:
        strides = out.strides
        if axis is None:
            strides = tuple([step * stride for stride in contiguous_strides(view.shape)])
        yield out.at(at * step, view.shape, strides), view
        at += view.size if axis is None else view.shape[axis]


def _result_dtype(plan: Builder, own: list[DType], asked: Any) -> DType:
    if asked is not None:
        return dtypes.supported("dtype", asked, plan.device)
    return own[0] if len(own) == 1 else dtypes.promoted(own, plan.device)


def concat(
    plan: Builder, inputs: list[View], axis: Any, dtype: Any, casting: Any = "same_kind"
) -> View:
    own_dtypes = list(dict.fromkeys([view.dtype for view in inputs]))
    dtype = _result_dtype(plan, own_dtypes, dtype)
    for own in own_dtypes:
        dtypes.castable("an array", own, dtype, casting)
    if casting == "unsafe":
        inputs = [copyable_as(plan, view, dtype) for view in inputs]
    joined, out = join(inputs, axis), plan.out
    checks.output(out, joined.shape, dtype)
    is_direct = out and is_clear_of_inputs(plan)
    written = out if out and is_direct else destination(plan, joined.shape, dtype)
    if 0 not in joined.shape:
        is_plain = own_dtypes == [dtype] and written.is_contiguous
        pieces = (
            as_pieces(joined.inputs, joined.axis) if is_plain and joined.axis is not None else None
        )
        if pieces:
            copy_pieces(plan, written, pieces)
        else:
            copy_all(plan, _places(written, joined))
    return deliver(plan, written)
