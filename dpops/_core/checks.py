"""The checks of a caller's options and `out` that several operations share."""

import operator
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dpops._core.layout import DType, Shape, View, overlaps_itself


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None


def non_negative(name: str, value: Any) -> int:
    number = integer(name, value)
    if number < 0:
        raise ValueError(f"{name} must not be negative, got {number}")
    return number


def axis_number(axis: Any, rank: int) -> int:
    number = integer("axis", axis)
    if not -rank <= number < rank:
        raise np.exceptions.AxisError(f"axis {number} is out of range for an array of rank {rank}")
    return number % rank


def choice(
    name: str, value: Any, allowed: Collection[str], spellings: Mapping[str, str] | None = None
) -> str:
    """`spellings` maps the words of other libraries to ours, which the error then suggests."""
    if isinstance(value, str) and value in allowed:
        return value
    meant = spellings.get(value) if spellings and isinstance(value, str) else None
    advice = f"; did you mean {meant!r}?" if meant in allowed else ""
    options = ", ".join(map(repr, allowed))
    raise ValueError(f"{name} must be one of {options}, got {value!r}{advice}")


def output(out: View | None, shape: Shape, dtype: DType) -> None:
    if out is None:
        return
    if out.shape != shape:
        raise ValueError(f"out must have the result's shape {shape}, got {out.shape}")
    if out.dtype != dtype:
        raise TypeError(f"out must have the result's dtype {dtype}, got {out.dtype}")
    if overlaps_itself(out):
        raise ValueError(
            f"the array to be written overlaps itself or is interleaved: "
            f"shape {out.shape}, strides {out.strides}"
        )
