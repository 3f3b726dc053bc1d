"""Operands as the fused kernels read them: rows that are contiguous and evenly spaced."""

from math import prod

from dpops._core.builder import Builder
from dpops._core.layout import View, contiguous_from, widest_word
from dpops._ops.fold_options import vector_lanes
from dpops._primitives.copy import packed


def check_rows(name: str, x: View, positions: int | None = None, rank: int = 1) -> None:
    if len(x.shape) < rank:
        axes = "an axis of rows" if rank == 1 else "an axis of rows and one to sum over"
        raise ValueError(f"{name} must have {axes}, got shape {x.shape}")
    if positions not in (None, x.shape[0]):
        raise ValueError(
            f"{name} must have a row for each of the segments' {positions:,} positions, "
            f"got shape {x.shape}"
        )


def check_floats(name: str, x: View) -> None:
    if x.dtype.kind != "f":
        raise TypeError(f"{name} must be float16, float32 or float64, got dtype {x.dtype}")


def has_rows(x: View) -> bool:
    return contiguous_from(x.shape, x.strides) <= 1


def as_rows(builder: Builder, x: View) -> View:
    """`x` with two axes. It is copied only if its rows are not contiguous."""
    if not has_rows(x):
        x = packed(builder, x)
    return x.at(0, (x.shape[0], prod(x.shape[1:])), (x.strides[0] * (x.shape[0] > 1), 1))


def row_bytes(rows: View) -> int:
    return rows.strides[0] * rows.dtype.itemsize


def gpu_lanes(head_width: int, *arrays: View) -> int:
    """The lanes of a GPU's vector if every head of these arrays is aligned to one, or else 1."""
    lanes = vector_lanes(arrays[0].dtype)
    for rows in arrays:
        itemsize = rows.dtype.itemsize
        if widest_word(head_width * itemsize, rows.low_bits, row_bytes(rows)) < lanes * itemsize:
            return 1
    return lanes
