"""Updates that need no indices: each element of a view is combined with a value, under a mask.

A module is named for the dtype of the values, in which it computes. The view may be narrower.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.moves import copy_bytes
from kernels.common.narrow import Storage, narrow_accessors, stored_forms
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, group_share, switch, unrolled
from kernels.intrinsics.groups import group_id, item_id
from kernels.intrinsics.integers import divide, divide_small, reciprocal, trailing_zeros
from kernels.intrinsics.memory import load, pointer_to, private_array, store
from kernels.intrinsics.types import Bytes, Pointer, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, lane_numbers, or_lanes, reinterpret, where
from kernels.ops.scatter.folds import Arithmetic, arithmetic
from kernels.primitives.tiles import (
    LANES,
    MaskVector,
    Strides,
    Tile,
    Tiling,
    eight_bits,
    stage_mask,
    stager,
    tile_at,
)

# Only int64 divides, and only numbers that are not negative.
OPERATIONS = ["set", "add", "mul", "min", "divide"]
_MUL, _DIVIDE = OPERATIONS.index("mul"), OPERATIONS.index("divide")
# These modules also update narrower elements. The float ones update complex numbers too.
_WIDE_DTYPES = ("int64", "float32", "float64")
_MaskWords = Vector("int64", 2)


class Update(NamedTuple):
    out: Bytes
    old: Bytes  # It is `out` itself, unless both are contiguous, real and of the values' dtype.
    is_in_place: int
    values: Bytes
    mask: Bytes
    operation: int  # An index into OPERATIONS.
    sign: int  # A sum multiplies each value by this.
    is_complex: int
    halvings: int  # An element of `out` is a value's size shifted right by this.
    lowest: int  # The minimum of `out`'s dtype if it is signed and narrower than the values, or 0.
    are_unsigned: int  # Whether the values are unsigned.


class Spans(NamedTuple):
    """How a CPU cuts a tile into spans of evenly spaced elements."""

    joins_rows: int  # Whether the tile is one span. Otherwise each row is a span.
    by_vectors: int  # Vectors suit contiguous real numbers, but not integers narrower than values.
    masks_spans: int  # Whether one byte of the mask stands for a whole span.
    all_hits: Bytes  # A span's worth of ones, which is then its mask.
    stages_mask: int  # Whether the mask must first be copied, to be contiguous along a span.
    stages_values: int  # The same, for the values.
    stages: Bytes  # Scratch for those copies.
    stage_bytes: int  # Each group's part of the scratch, which has its values and then its mask.
    value_bytes: int  # The values take this much of that part.


def _operations(dtype: str, lanes: int) -> list[Callable[..., Value]]:
    """A function of (job, options, old, new) for each operation except "divide"."""
    number, state = Vector(dtype, lanes), Vector(dtype.replace("float16", "float32"), lanes)

    def case(name: str) -> Callable[..., Value]:
        combine, is_sum = arithmetic(name, dtype, state.dtype.name, lanes).combine, name == "add"

        @device_function
        def apply(job: Update, options: Arithmetic, old: Value, new: Value) -> Value:
            term = convert(new, state) * job.sign if is_sum else convert(new, state)
            return convert(combine(options, convert(old, state), term), number)

        return apply

    replace = device_function(lambda job, options, old, new: new)
    return [replace, *map(case, OPERATIONS[1:_DIVIDE])]


def _combiner(dtype: str, lanes: int) -> Callable[..., Value]:
    """A function that applies the operation that `job.operation` selects."""
    apply = switch(_operations(dtype, lanes))
    return device_function(
        lambda job, options, old, new: apply(job.operation, (job, options, old, new))
    )


def _scalar_combiner(dtype: str) -> Callable[..., Value]:
    """`_combiner` for one lane. For int64 it also divides, and widens narrower integers."""
    number, combined = Vector(dtype), _combiner(dtype, 1)

    @device_function
    def combined_int64(job: Update, options: Arithmetic, stored: Value, new: Value) -> Value:
        old = (stored ^ (0 - job.lowest)) + job.lowest  # This extends the sign.
        if job.operation == _DIVIDE:
            return convert(divide(convert(old, int64), max(convert(new, int64), 1))[0], number)
        if job.are_unsigned and job.lowest and convert(old, int64) < 0:
            return new if options.flip & 1 else old  # A maximum flips the low bit.
        return combined(job, options, old, new)

    return combined_int64 if dtype == "int64" else combined


def _complex_updater(dtype: str) -> Callable[..., None]:
    """A function that updates one complex number in place. It is a no-op for other dtypes."""
    if dtype not in ("float32", "float64"):
        return device_function(lambda job, options, out, value: None)
    part, combined = Vector(dtype), _combiner(dtype, 1)
    nbytes, (read, write) = part.nbytes, narrow_accessors(part)

    @device_function
    def update(job: Update, options: Arithmetic, out: Bytes, value: Bytes) -> None:
        second = out + (nbytes >> job.halvings)
        a, b = read(job.halvings, (out,)), read(job.halvings, (second,))
        c, d = pointer_to(part, value)[0], pointer_to(part, value)[1]
        real, imaginary = a * c - b * d, a * d + b * c
        if job.operation != _MUL:
            real, imaginary = combined(job, options, a, c), combined(job, options, b, d)
        write(job.halvings, (out, real))
        write(job.halvings, (second, imaginary))

    return update


@device_function
def _offset(strides: Strides, row: int, column: int) -> int:
    """On a GPU the host keeps a tile's offsets within 32 bits, which are cheaper to multiply."""
    return int32(int32(row) * int32(strides.row) + int32(column) * int32(strides.column))


def update_gpu(dtype: str) -> Callable[..., None]:
    number, (read, write) = Vector(dtype), narrow_accessors(Vector(dtype))
    combined, update_complex = _scalar_combiner(dtype), _complex_updater(dtype)
    item_old, item_new = (private_array(number, WORDS_PER_ITEM) for _ in range(2))
    item_out_offsets, item_value_offsets, item_hits = (
        private_array(int32, WORDS_PER_ITEM) for _ in range(3)
    )

    @device_function
    def find(step: int, tiling: Tiling, tile: Tile, mask: Bytes, slots: Any) -> None:
        """Find one element's offsets, and mark it 1 for a hit, 0 for a miss or -1 past the end."""
        outs, values, hits = slots
        at = step * GROUP_SIZE + item_id()
        row, column = divide_small(at, tile.width, reciprocal(tile.width))
        outs[step] = _offset(tiling.out, row, column)
        values[step] = _offset(tiling.values, row, column)
        hits[step] = -1
        if row < tile.height:
            hits[step] = int32(mask[_offset(tiling.mask, row, column)] != 0)

    @device_function
    def fetch(step: int, job: Update, tile: Tile, slots: Any, old: Pointer, new: Pointer) -> None:
        outs, values, hits = slots
        if hits[step] >= job.is_in_place:
            old[step] = read(job.halvings, (job.old + (tile.out + outs[step]),))
            new[step] = pointer_to(number, job.values + (tile.values + values[step]))[0]

    @device_function
    def put(step: int, job: Update, options: Any, out: Bytes, slots: Any, loaded: Any) -> None:
        (outs, _, hits), (old, new) = slots, loaded
        if hits[step] >= job.is_in_place:
            result = combined(job, options, old[step], new[step])
            write(job.halvings, (out + outs[step], where(hits[step] > 0, result, old[step])))

    find_all, fetch_all, put_all = (unrolled(WORDS_PER_ITEM, body) for body in (find, fetch, put))
    has_complex = dtype in ("float32", "float64")

    def kernel(job: Update, options: Arithmetic, tiling: Tiling, work: Work) -> None:
        """Unit: tiles. An item owns elements a group's width apart, and loads all before storing.

        In place, an element that the mask leaves out is not read.
        """
        tile = tile_at(tiling, group_share(work)[0])
        outs, values, hits = slots = item_out_offsets(), item_value_offsets(), item_hits()
        find_all((tiling, tile, job.mask + tile.mask, slots))
        out = job.out + tile.out
        if has_complex and job.is_complex:
            for step in range(WORDS_PER_ITEM):
                if hits[step] > 0:
                    value = job.values + (tile.values + values[step])
                    update_complex(job, options, out + outs[step], value)
            return
        old, new = item_old(), item_new()
        fetch_all((job, tile, slots, old, new))
        put_all((job, options, out, slots, (old, new)))

    return kernel


class _Span(NamedTuple):
    """Evenly spaced elements. Their bytes of the mask are contiguous."""

    out: int  # This offset and the strides are in bytes.
    stride: int
    values: Bytes
    value_stride: int
    mask: Bytes
    length: int


@device_function
def _hit_bits(mask: Bytes, length: int) -> int:
    """A bit for each of up to 64 bytes."""
    bits, bulk = 0, length & -8
    for at in range(0, bulk, 8):
        bits |= eight_bits(mask + at) << at
    for at in range(bulk, length):
        bits |= int64(mask[at] != 0) << at
    return bits


def _hit_loop(update: Callable[..., None]) -> Callable[..., None]:
    @device_function
    def loop(job: Update, options: Arithmetic, span: _Span, first: int, bits: int) -> None:
        offset, values = span.out + first * span.stride, span.values + first * span.value_stride
        while bits:
            at = trailing_zeros(bits)
            bits &= bits - 1
            update(job, options, offset + at * span.stride, values + at * span.value_stride)

    return loop


def _hit_updater(dtype: str) -> Callable[[Update, Arithmetic, _Span], None]:
    """A function that updates a span of any strides, at a cost proportional to its hits.

    Each plain operation has a separate loop, as a choice at each hit would double the time.
    """
    number, (read, write) = Vector(dtype), narrow_accessors(Vector(dtype))
    combined, update_complex = _scalar_combiner(dtype), _complex_updater(dtype)

    def plain(apply: Callable[..., Value]) -> Callable[..., None]:
        @device_function
        def update(job: Update, options: Arithmetic, offset: int, value: Bytes) -> None:
            result = apply(job, options, load(number, job.old + offset), load(number, value))
            pointer_to(number, job.out + offset)[0] = result

        return update

    @device_function
    def update_any(job: Update, options: Arithmetic, offset: int, value: Bytes) -> None:
        if job.is_complex:
            update_complex(job, options, job.out + offset, value)
        else:
            old = read(job.halvings, (job.old + offset,))
            result = combined(job, options, old, load(number, value))
            write(job.halvings, (job.out + offset, result))

    cases = [*map(plain, _operations(dtype, 1)), *[update_any] * (dtype in _WIDE_DTYPES)]
    loops = switch([*map(_hit_loop, cases)])

    @device_function
    def update(job: Update, options: Arithmetic, span: _Span) -> None:
        # The last loop, which has the number of "divide", handles every other case.
        case = _DIVIDE if job.halvings | job.is_complex | job.lowest else job.operation
        for first in range(0, span.length, 64):
            bits = _hit_bits(span.mask + first, min(64, span.length - first))
            if bits:
                loops(case, (job, options, span, first, bits))

    return update


def _vector_step(dtype: str, form: Storage, combined: Callable[..., Value]) -> Callable[..., None]:
    number, vector = Vector(dtype), Vector(dtype, LANES)
    (stored, widened, narrowed), nbytes = form, form.stored.dtype.itemsize

    @device_function
    def step(job: Update, options: Arithmetic, span: _Span, at: int, mask: Value) -> None:
        """In place, a vector with no hit is not even read."""
        if or_lanes(reinterpret(mask, _MaskWords)) or not job.is_in_place:
            offset, values = span.out + at * nbytes, pointer_to(number, span.values)
            new = load(vector, values + at) if span.value_stride else convert(values[0], vector)
            old = load(stored, job.old + offset)
            result = narrowed(combined(job, options, widened(old), new))
            store(job.out + offset, where(mask != 0, result, old))

    return step


def _vector_loop(step: Callable[..., None]) -> Callable[..., None]:
    @device_function
    def loop(job: Update, options: Arithmetic, span: _Span) -> None:
        for at in range(0, span.length & -LANES, LANES):
            step(job, options, span, at, load(MaskVector, span.mask + at))

    return loop


def _vector_updater(dtype: str, form: Storage) -> Callable[[Update, Arithmetic, _Span], None]:
    """A function that updates a contiguous span of at least a vector.

    Narrow integers are so quick to move that each operation needs a separate loop.
    """
    step = _vector_step(dtype, form, _combiner(dtype, LANES))
    steps = [step]
    if form.stored.dtype.kind == "i" and form.stored.dtype.itemsize <= 2:
        steps = [_vector_step(dtype, form, apply) for apply in _operations(dtype, LANES)]
    loops = switch([*map(_vector_loop, steps)])

    @device_function
    def update(job: Update, options: Arithmetic, span: _Span) -> None:
        """A ragged end is a vector that overlaps the one before, with the overlap masked off."""
        last, rest = span.length - LANES, span.length & LANES - 1
        if rest:
            is_new = lane_numbers(MaskVector) >= LANES - rest
            step(job, options, span, last, where(is_new, load(MaskVector, span.mask + last), 0))
        loops(job.operation, (job, options, span))

    return update


@device_function
def _no_tile() -> Tile:
    zero = int64(0)
    return Tile(zero, zero, zero, zero, zero)


def update_cpu(dtype: str) -> Callable[..., None]:
    number = Vector(dtype)
    nbytes, stage_values = number.nbytes, stager(number)
    update_hits, forms = _hit_updater(dtype), stored_forms(Vector(dtype, LANES))
    update_vectors = switch([_vector_updater(dtype, form) for form in forms])

    def kernel(job: Update, options: Arithmetic, tiling: Tiling, spans: Spans, work: Work) -> None:
        """Unit: tiles. A staged mask or tile of values is reused while a broadcast repeats it."""
        begin, end = group_share(work)
        staged_values, before = spans.stages + group_id() * spans.stage_bytes, _no_tile()
        staged_mask = staged_values + spans.value_bytes
        for unit in range(begin, end):
            tile = tile_at(tiling, unit)
            is_resized = tile.width != before.width or tile.height != before.height
            mask, mask_row = job.mask + tile.mask, tiling.mask.row
            if spans.stages_mask:
                if is_resized or tile.mask != before.mask:
                    stage_mask(staged_mask, job.mask + tile.mask, tiling.mask, tile)
                mask, mask_row = staged_mask, tile.width
            values, strides = job.values + tile.values, tiling.values
            if spans.stages_values:
                if is_resized or tile.values != before.values:
                    stage_values(staged_values, job.values + tile.values, strides, tile)
                values, strides = staged_values, Strides(int64(nbytes), tile.width * nbytes)
            before = tile

            length = tile.width * tile.height if spans.joins_rows else tile.width
            for row in range(1 if spans.joins_rows else tile.height):
                span_mask = mask + row * mask_row
                if spans.masks_spans:
                    if not span_mask[0]:
                        continue
                    span_mask = spans.all_hits
                span = _Span(
                    tile.out + row * tiling.out.row,
                    tiling.out.column,
                    values + row * strides.row,
                    strides.column,
                    span_mask,
                    length,
                )
                if spans.by_vectors and length >= LANES:
                    update_vectors(job.halvings, (job, options, span))
                else:
                    if not job.is_in_place:
                        copy_bytes(job.out + span.out, job.old + span.out, length * nbytes)
                    update_hits(job, options, span)

    return kernel
