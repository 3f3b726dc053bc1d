"""Softmax: a fold finds each segment's maximum (its peak) and sum, and then a pass normalises."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kernels.common.exponentials import exponential, log_one_plus
from kernels.common.locator_cpu import CHUNK
from kernels.common.reducers import REDUCERS, across_lanes
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share
from kernels.intrinsics.groups import item_id
from kernels.intrinsics.integers import divide, divide_32
from kernels.intrinsics.memory import (
    accessors,
    load,
    load_volatile,
    pointer_to,
    private_array,
    store,
)
from kernels.intrinsics.types import Bytes, Int64s, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, halves, pair, where
from kernels.ops.scatter.folds import Fold
from kernels.ops.scatter.rows import Rows, cell_row
from kernels.ops.segments.batches import SCALAR_LANES, scalar_reader
from kernels.ops.segments.messages import working_dtype

_LOWEST = -np.inf


class Softmax(NamedTuple):
    log: int  # Whether the result is the logarithm of the softmax.
    is_logsumexp: int  # Whether the fold writes the peak plus the sum's logarithm, and no scale.
    scale_bytes: int  # The offset from a peak to its scale, which is 1 / sum or log(sum).


class Normalised(NamedTuple):
    out: Bytes
    x: Bytes
    row_bytes: int  # The stride of `x` from row to row.
    width: int  # A row's length: in words on a GPU, and in numbers on a CPU.
    ids: Int64s  # Each position's segment. An id of `segments` or more is dropped.
    segments: int
    peaks: Bytes  # A row of peaks for each segment, followed by the rows of scales.


@device_function
def _higher(old: Value, new: Value) -> Value:
    return where(new > old, new, old)


@device_function
def _below_peak(value: Value, peak: Value) -> Value:
    """`value - peak`, which is 0 at the peak even if that is infinite."""
    return where(value == peak, 0, value - peak)


def softmax_fold(dtype: str, lanes: int, aligned: bool, state_dtype: str = "") -> Fold:
    """A state is a peak, and the sum of exp(x - peak) over the other terms. A NaN makes it NaN.

    The peak's term, 1, is left out, so that the logarithm still sees terms that are tiny beside it.
    """
    half = Vector(state_dtype or working_dtype(dtype), lanes)
    stored = Vector(working_dtype(dtype), lanes)
    (read, _), (_, write) = accessors(Vector(dtype, lanes), aligned), accessors(stored, aligned)
    exp, log = exponential(half), log_one_plus(half)
    nbytes, stored_bytes = Vector(dtype, lanes).nbytes, stored.nbytes

    @device_function
    def lift(rows: Rows, options: Softmax, row: Bytes, position: int, column: int) -> Value:
        return pair(convert(read(row + column * nbytes), half), convert(0, half))

    @device_function
    def combine(options: Softmax, old: Value, new: Value) -> Value:
        (peak, rest), (other_peak, other) = halves(old), halves(new)
        rises, gap = other_peak > peak, _below_peak(other_peak, peak)
        lower = (where(rises, rest, other) + 1) * exp(where(rises, 0 - gap, gap))
        return pair(where(rises, other_peak, peak), where(rises, other, rest) + lower)

    @device_function
    def finish(rows: Rows, options: Softmax, cell: int, column: int, state: Value, _: int) -> None:
        (peak, rest), address = halves(state), cell_row(rows, cell) + column * stored_bytes
        scale = log(rest) if options.log else 1 / (rest + 1)
        if options.is_logsumexp:
            write(address, peak + scale)
        else:
            write(address, peak)
            write(address + options.scale_bytes, scale + (peak - peak))  # NaN for an infinite peak

    return Fold(Softmax, Vector(half.dtype.name, 2 * lanes), lift, combine, finish)


def scalar_softmax(dtype: str) -> tuple[Vector, Callable[..., Value], Callable[..., Value]]:
    """The `scalars` of a CPU's `BatchReduction`."""
    number, kind = Vector(dtype), Vector(working_dtype(dtype))
    vector = Vector(kind.dtype.name, SCALAR_LANES)
    read, exp = scalar_reader(kind.dtype.name, _LOWEST), exponential(vector)
    peak_of, total_of = (across_lanes(join, SCALAR_LANES) for join in (_higher, REDUCERS["add"]))

    @device_function
    def scalar_of(rows: Any, options: Softmax, row: Bytes, position: int, column: int) -> Value:
        return convert(load(number, row), kind)

    @device_function
    def state_of(scalars: Pointer, count: int) -> Value:
        peaks = read(scalars, count)
        for at in range(SCALAR_LANES, count, SCALAR_LANES):
            peaks = _higher(peaks, read(scalars + at, count - at))
        peak = peak_of(peaks)
        lower = ties = convert(0, vector)
        for at in range(0, count, SCALAR_LANES):
            terms = read(scalars + at, count - at)
            lower += where(terms == peak, 0, exp(terms - peak))
            ties += where(terms == peak, convert(1, vector), 0)
        return pair(peak, total_of(lower) + (total_of(ties) - 1))

    return kind, scalar_of, state_of


def _normaliser(kind: Vector) -> Callable[..., Value]:
    exp = exponential(kind)

    @device_function
    def normalised(options: Softmax, shifted: Value, scale: Value) -> Value:
        if options.log:
            return shifted - scale
        return exp(shifted) * scale

    return normalised


def _term_reader(dtype: str, lanes: int, aligned: bool) -> Callable[..., tuple[Value, Value]]:
    """A function that reads `x - peak` and the scale. A dropped position reads -inf and 0."""
    number, kind = Vector(dtype, lanes), Vector(working_dtype(dtype), lanes)
    (read, _), (read_stored, _) = accessors(number, aligned), accessors(kind, aligned)
    itemsize, stored_size, unit = (
        number.dtype.itemsize,
        kind.dtype.itemsize,
        lanes if aligned else 1,
    )

    @device_function
    def read_terms(rows: Normalised, options: Softmax, position: int, first: int) -> Any:
        segment = rows.ids[position] if aligned else load_volatile(rows.ids + position)
        is_kept = segment < rows.segments
        peak = rows.peaks + ((segment if is_kept else 0) * rows.width * unit + first) * stored_size
        term = convert(read(rows.x + (position * rows.row_bytes + first * itemsize)), kind)
        scale = read_stored(peak + options.scale_bytes)
        return where(is_kept, term - read_stored(peak), _LOWEST), where(is_kept, scale, 0)

    return read_terms


def normalise_gpu(dtype: str, lanes: int) -> Callable[..., None]:
    number, kind = Vector(dtype, lanes), Vector(working_dtype(dtype), lanes)
    read_terms, normalised = _term_reader(dtype, lanes, True), _normaliser(kind)
    item_shifted, item_scales = (private_array(kind, WORDS_PER_ITEM) for _ in range(2))

    def kernel(rows: Normalised, options: Softmax, work: Work) -> None:
        """Unit: words. An item owns words a group's width apart, and loads all before storing."""
        begin, end = group_share(work)
        shifted, scales = item_shifted(), item_scales()
        first, lead = divide(begin, rows.width)
        for step in range(WORDS_PER_ITEM):
            within = lead + min(step * GROUP_SIZE + item_id(), end - begin - 1)
            later = divide_32(within, rows.width)
            column = (within - later * rows.width) * lanes
            shifted[step], scales[step] = read_terms(rows, options, first + later, column)
        for step in range(WORDS_PER_ITEM):
            at = begin + step * GROUP_SIZE + item_id()
            if at < end:
                pointer_to(number, rows.out)[at] = normalised(options, shifted[step], scales[step])

    return kernel


def normalise_cpu(dtype: str) -> Callable[..., None]:
    one, kind = Vector(working_dtype(dtype)), Vector(working_dtype(dtype), SCALAR_LANES)
    number, numbers, normalised = Vector(dtype), Vector(dtype, SCALAR_LANES), _normaliser(kind)
    read_one, read_four, read_vector = (_term_reader(dtype, n, False) for n in (1, 4, SCALAR_LANES))
    staged_shifted, staged_scales = (private_array(one, CHUNK + SCALAR_LANES) for _ in range(2))

    @device_function
    def short_rows(rows: Normalised, options: Softmax, first: int, count: int) -> None:
        """The terms are staged contiguously first, so that a vector can span several rows."""
        shifted, scales, width = staged_shifted(), staged_scales(), rows.width
        for column in range(0, width & -4, 4):
            for at in range(count):
                term, scale = read_four(rows, options, first + at, column)
                store(shifted + (at * width + column), term)
                store(scales + (at * width + column), scale)
        for column in range(width & -4, width):
            for at in range(count):
                term_one, scale_one = read_one(rows, options, first + at, column)
                shifted[at * width + column], scales[at * width + column] = term_one, scale_one
        out, size = pointer_to(number, rows.out) + first * width, count * width
        for at in range(0, size, SCALAR_LANES):
            result = normalised(options, load(kind, shifted + at), load(kind, scales + at))
            if at + SCALAR_LANES <= size:
                store(out + at, convert(result, numbers))
            else:
                store(shifted + at, result)
        for at in range(size & -SCALAR_LANES, size):
            out[at] = shifted[at]

    def kernel(rows: Normalised, options: Softmax, work: Work) -> None:
        """Unit: positions. A long row's last vector may overlap the one before."""
        begin, end = group_share(work)
        if rows.width < SCALAR_LANES:
            count = divide(CHUNK, rows.width)[0]
            for first in range(begin, end, count):
                short_rows(rows, options, first, min(count, end - first))
            return
        for position in range(begin, end):
            out = pointer_to(number, rows.out) + position * rows.width
            for first in range(0, rows.width, SCALAR_LANES):
                column = min(first, rows.width - SCALAR_LANES)
                result = normalised(options, *read_vector(rows, options, position, column))
                store(out + column, convert(result, numbers))

    return kernel
