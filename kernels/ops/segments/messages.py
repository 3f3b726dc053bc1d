"""Messages: updates that are a gathered row times a weight, and never exist in memory."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from kernels.intrinsics.integers import divide
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret
from kernels.ops.scatter.folds import Fold, arithmetic
from kernels.ops.scatter.means import float_mean
from kernels.ops.scatter.rows import UpdateSource
from kernels.ops.scatter.selections import selection
from kernels.ops.segments.picks import Picks, picked, read_several


class Messages(NamedTuple):
    """The first seven fields are those that folds read from `Rows`. `picks` index `updates`."""

    out: Bytes
    cell_bytes: int
    updates: Bytes
    update_bytes: int
    byte_mask: int
    width: int
    sign: int
    picks: Picks
    weights: Bytes
    weight_bytes: int  # The weights' stride from position to position.
    head_bytes: int  # The weights' stride from head to head.
    heads: int
    head_width: int  # A head is this many columns, which share a weight.


@device_function
def part_of(rows: Messages, nbytes: int, head: int) -> Messages:
    """The rows from this byte on, with the weights of this head."""
    return Messages(
        rows.out,
        rows.cell_bytes,
        rows.updates + nbytes,
        rows.update_bytes,
        -1,
        rows.width,
        1,
        rows.picks,
        rows.weights + head * rows.head_bytes,
        rows.weight_bytes,
        rows.head_bytes,
        rows.heads,
        rows.head_width,
    )


@device_function
def _number_of(rows: Messages, position: int) -> int:
    return picked(rows.picks, position)


@device_function
def _row_of(rows: Messages, position: int) -> Bytes:
    return rows.updates + _number_of(rows, position) * rows.update_bytes


@device_function
def _number_several(rows: Messages, positions: Pointer, numbers: Pointer) -> bool:
    return read_several(rows.picks, positions, numbers)


@device_function
def _for_column(rows: Messages, column: int) -> Messages:
    return part_of(rows, 0, divide(column, rows.head_width)[0] if rows.heads > 1 else 0)


def working_dtype(dtype: str) -> str:
    return dtype.replace("float16", "float32")


@cache
def _weight_reader(dtype: str) -> Callable[[Messages, int], Value]:
    number = Vector(dtype)
    return device_function(
        lambda rows, position: pointer_to(number, rows.weights + position * rows.weight_bytes)[0]
    )


@cache
def messages(dtype: str) -> UpdateSource:
    weight_at = _weight_reader(dtype)

    def weigher(bits: Vector) -> Callable[..., Value]:
        numbers, working = Vector(dtype, bits.lanes), Vector(working_dtype(dtype), bits.lanes)

        @device_function
        def weigh(rows: Messages, raw: Value, position: int) -> Value:
            product = convert(reinterpret(raw, numbers), working) * weight_at(rows, position)
            return reinterpret(convert(product, numbers), bits)

        return weigh

    return UpdateSource(Messages, _row_of, _number_of, _number_several, _for_column, weigher)


def message_fold(name: str, dtype: str, lanes: int, aligned: bool, state: str = "") -> Fold:
    """`name` is "add", "mean", "min" or "select". Products of float16 are added unrounded."""
    if name == "mean":
        return float_mean(message_fold("add", dtype, lanes, aligned), dtype)
    if name == "select":
        return selection(Vector(dtype).nbytes, lanes, aligned, messages(dtype))
    fold = arithmetic(name, dtype, state or working_dtype(dtype), lanes, aligned)
    unweighted, weight_at = fold.lift, _weight_reader(dtype)

    @device_function
    def lift(rows: Messages, options: Any, row: Bytes, position: int, column: int) -> Value:
        return unweighted(rows, options, row, position, column) * weight_at(rows, position)

    return fold._replace(lift=lift)
