"""Updates that need no indices: each element of a view meets its own value, under a mask.

A module is named for the dtype of the values, in which it computes. The view may be narrower.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core.types import int32, int64

from kernels.common.moves import copy_bytes
from kernels.common.narrow import Form, narrow_accessors, stored_forms
from kernels.common.work import GROUP_SIZE, WORDS_PER_ITEM, Work, by_number, group_share, unrolled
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
# The modules that also serve narrower elements, and the float ones complex numbers too.
_WIDE_DTYPES = ("int64", "float32", "float64")
_MaskWords = Vector("int64", 2)


class Elements(NamedTuple):
    out: Bytes
    old: Bytes  # `out` itself, unless both are contiguous, real and of the values' dtype
    is_in_place: int
    values: Bytes
    mask: Bytes
    operation: int
    sign: int  # of each value, in a sum
    is_complex: int
    halvings: int  # of the values' size, to get that of an element of `out`
    lowest: int  # value of such an element, if it is a signed integer that meets wider values
    are_unsigned: int  # whether those values are


class Runs(NamedTuple):
    """How a CPU takes a tile."""

    joins_rows: int  # as one run, and not a run for each row
    by_vectors: int  # for contiguous real numbers, but not integers narrower than the values
    masks_runs: int  # whether one byte of the mask stands for a whole run
    all_hits: Bytes  # the mask of such a run
    stages_mask: int  # whether the mask must first be copied, to be contiguous along a run
    stages_values: int
    stages: Bytes  # scratch for those copies
    stage_bytes: int  # of each group: its values, and then its mask
    value_bytes: int


def _operations(dtype: str, lanes: int) -> list[Callable[..., Value]]:
    """For each but "divide", a function of the elements, the options, old values and new ones."""
    number, state = Vector(dtype, lanes), Vector(dtype.replace("float16", "float32"), lanes)

    def case(name: str) -> Callable[..., Value]:
        combine, is_sum = arithmetic(name, dtype, state.dtype.name, lanes).combine, name == "add"

        @device_function
        def apply(own: Elements, options: Arithmetic, old: Value, new: Value) -> Value:
            term = convert(new, state) * own.sign if is_sum else convert(new, state)
            return convert(combine(options, convert(old, state), term), number)

        return apply

    replace = device_function(lambda own, options, old, new: new)
    return [replace, *map(case, OPERATIONS[1:_DIVIDE])]


def _combiner(dtype: str, lanes: int) -> Callable[..., Value]:
    """The one of `_operations` that the elements name."""
    apply = by_number(_operations(dtype, lanes))
    return device_function(
        lambda own, options, old, new: apply(own.operation, (own, options, old, new))
    )


def _scalar_combiner(dtype: str) -> Callable[..., Value]:
    """As `_combiner` for one lane, with what only int64 does."""
    number, combined = Vector(dtype), _combiner(dtype, 1)

    @device_function
    def combined_int64(own: Elements, options: Arithmetic, stored: Value, new: Value) -> Value:
        old = (stored ^ (0 - own.lowest)) + own.lowest  # extends the sign
        if own.operation == _DIVIDE:
            return convert(divide(convert(old, int64), max(convert(new, int64), 1))[0], number)
        if own.are_unsigned and own.lowest and convert(old, int64) < 0:
            return new if options.flip & 1 else old  # the low bit is flipped for a maximum
        return combined(own, options, old, new)

    return combined_int64 if dtype == "int64" else combined


def _complex_updater(dtype: str) -> Callable[..., None]:
    """A function that updates one complex number in place. Other dtypes have no such parts."""
    if dtype not in ("float32", "float64"):
        return device_function(lambda own, options, out, value: None)
    part, combined = Vector(dtype), _combiner(dtype, 1)
    nbytes, (read, write) = part.nbytes, narrow_accessors(part)

    @device_function
    def update(own: Elements, options: Arithmetic, out: Bytes, value: Bytes) -> None:
        second = out + (nbytes >> own.halvings)
        a, b = read(own.halvings, (out,)), read(own.halvings, (second,))
        c, d = pointer_to(part, value)[0], pointer_to(part, value)[1]
        real, imaginary = a * c - b * d, a * d + b * c
        if own.operation != _MUL:
            real, imaginary = combined(own, options, a, c), combined(own, options, b, d)
        write(own.halvings, (out, real))
        write(own.halvings, (second, imaginary))

    return update


@device_function
def _offset(strides: Strides, row: int, column: int) -> int:
    """On a GPU the host keeps a tile's offsets within 32 bits, which are cheaper to multiply."""
    return int32(int32(row) * int32(strides.row) + int32(column) * int32(strides.column))


def update_gpu(dtype: str) -> Callable[..., None]:
    number, (read, write) = Vector(dtype), narrow_accessors(Vector(dtype))
    combined, update_complex = _scalar_combiner(dtype), _complex_updater(dtype)
    held_old, held_new = (private_array(number, WORDS_PER_ITEM) for _ in range(2))
    held_out_offsets, held_value_offsets, held_hits = (
        private_array(int32, WORDS_PER_ITEM) for _ in range(3)
    )

    @device_function
    def find(step: int, tiling: Tiling, tile: Tile, mask: Bytes, places: Any) -> None:
        """A hit is 1, a miss 0, and a place past the tile's end -1."""
        outs, values, hits = places
        at = step * GROUP_SIZE + item_id()
        row, column = divide_small(at, tile.width, reciprocal(tile.width))
        outs[step] = _offset(tiling.out, row, column)
        values[step] = _offset(tiling.values, row, column)
        hits[step] = -1
        if row < tile.height:
            hits[step] = int32(mask[_offset(tiling.mask, row, column)] != 0)

    @device_function
    def fetch(
        step: int, own: Elements, tile: Tile, places: Any, old: Pointer, new: Pointer
    ) -> None:
        outs, values, hits = places
        if hits[step] >= own.is_in_place:
            old[step] = read(own.halvings, (own.old + (tile.out + outs[step]),))
            new[step] = pointer_to(number, own.values + (tile.values + values[step]))[0]

    @device_function
    def put(step: int, own: Elements, options: Any, out: Bytes, places: Any, held: Any) -> None:
        (outs, _, hits), (old, new) = places, held
        if hits[step] >= own.is_in_place:
            result = combined(own, options, old[step], new[step])
            write(own.halvings, (out + outs[step], where(hits[step] > 0, result, old[step])))

    find_all, fetch_all, put_all = (unrolled(WORDS_PER_ITEM, own) for own in (find, fetch, put))
    has_complex = dtype in ("float32", "float64")

    def kernel(own: Elements, options: Arithmetic, tiling: Tiling, work: Work) -> None:
        """Unit: tiles. An item asks for all of its elements, and no other's, before it stores any.

        In place, an element that the mask leaves out is not read.
        """
        tile = tile_at(tiling, group_share(work)[0])
        outs, values, hits = places = held_out_offsets(), held_value_offsets(), held_hits()
        find_all((tiling, tile, own.mask + tile.mask, places))
        out = own.out + tile.out
        if has_complex and own.is_complex:
            for step in range(WORDS_PER_ITEM):
                if hits[step] > 0:
                    value = own.values + (tile.values + values[step])
                    update_complex(own, options, out + outs[step], value)
            return
        old, new = held_old(), held_new()
        fetch_all((own, tile, places, old, new))
        put_all((own, options, out, places, (old, new)))

    return kernel


class _Run(NamedTuple):
    """Evenly spaced elements. Their bytes of the mask are contiguous."""

    out: int  # an offset in bytes, as are the strides
    stride: int
    values: Bytes
    value_stride: int
    mask: Bytes
    length: int


@device_function
def _hit_bits(mask: Bytes, length: int) -> int:
    """A bit for each of up to 64 bytes."""
    bits, whole = 0, length & -8
    for at in range(0, whole, 8):
        bits |= eight_bits(mask + at) << at
    for at in range(whole, length):
        bits |= int64(mask[at] != 0) << at
    return bits


def _hit_loop(update: Callable[..., None]) -> Callable[..., None]:
    @device_function
    def loop(own: Elements, options: Arithmetic, run: _Run, first: int, bits: int) -> None:
        place, values = run.out + first * run.stride, run.values + first * run.value_stride
        while bits:
            at = trailing_zeros(bits)
            bits &= bits - 1
            update(own, options, place + at * run.stride, values + at * run.value_stride)

    return loop


def _hit_updater(dtype: str) -> Callable[[Elements, Arithmetic, _Run], None]:
    """A function that updates a run of any strides, at a cost that follows its hits.

    Each plain operation has a loop of its own, as a choice at each hit would double the time.
    """
    number, (read, write) = Vector(dtype), narrow_accessors(Vector(dtype))
    combined, update_complex = _scalar_combiner(dtype), _complex_updater(dtype)

    def plain(apply: Callable[..., Value]) -> Callable[..., None]:
        @device_function
        def update(own: Elements, options: Arithmetic, place: int, value: Bytes) -> None:
            result = apply(own, options, load(number, own.old + place), load(number, value))
            pointer_to(number, own.out + place)[0] = result

        return update

    @device_function
    def update_any(own: Elements, options: Arithmetic, place: int, value: Bytes) -> None:
        if own.is_complex:
            update_complex(own, options, own.out + place, value)
        else:
            result = combined(
                own, options, read(own.halvings, (own.old + place,)), load(number, value)
            )
            write(own.halvings, (own.out + place, result))

    cases = [*map(plain, _operations(dtype, 1)), *[update_any] * (dtype in _WIDE_DTYPES)]
    loops = by_number([*map(_hit_loop, cases)])

    @device_function
    def update(own: Elements, options: Arithmetic, run: _Run) -> None:
        # The last loop, which has the number of "divide", serves all that is not plain.
        case = _DIVIDE if own.halvings | own.is_complex | own.lowest else own.operation
        for first in range(0, run.length, 64):
            bits = _hit_bits(run.mask + first, min(64, run.length - first))
            if bits:
                loops(case, (own, options, run, first, bits))

    return update


def _vector_step(dtype: str, form: Form, combined: Callable[..., Value]) -> Callable[..., None]:
    number, vector = Vector(dtype), Vector(dtype, LANES)
    (stored, widened, narrowed), nbytes = form, form.stored.dtype.itemsize

    @device_function
    def step(own: Elements, options: Arithmetic, run: _Run, at: int, mask: Value) -> None:
        """In place, a vector with no hit is not even read."""
        if or_lanes(reinterpret(mask, _MaskWords)) or not own.is_in_place:
            place, values = run.out + at * nbytes, pointer_to(number, run.values)
            new = load(vector, values + at) if run.value_stride else convert(values[0], vector)
            old = load(stored, own.old + place)
            result = narrowed(combined(own, options, widened(old), new))
            store(own.out + place, where(mask != 0, result, old))

    return step


def _vector_loop(step: Callable[..., None]) -> Callable[..., None]:
    @device_function
    def loop(own: Elements, options: Arithmetic, run: _Run) -> None:
        for at in range(0, run.length & -LANES, LANES):
            step(own, options, run, at, load(MaskVector, run.mask + at))

    return loop


def _vector_updater(dtype: str, form: Form) -> Callable[[Elements, Arithmetic, _Run], None]:
    """A function that updates a contiguous run of at least a vector.

    Narrow integers are so quick to move that each operation needs a loop of its own.
    """
    step = _vector_step(dtype, form, _combiner(dtype, LANES))
    steps = [step]
    if form.stored.dtype.kind == "i" and form.stored.dtype.itemsize <= 2:
        steps = [_vector_step(dtype, form, own) for own in _operations(dtype, LANES)]
    loops = by_number([*map(_vector_loop, steps)])

    @device_function
    def update(own: Elements, options: Arithmetic, run: _Run) -> None:
        """A ragged end is a vector that overlaps the one before, with no hit where it does."""
        last, rest = run.length - LANES, run.length & LANES - 1
        if rest:
            is_own = lane_numbers(MaskVector) >= LANES - rest
            step(own, options, run, last, where(is_own, load(MaskVector, run.mask + last), 0))
        loops(own.operation, (own, options, run))

    return update


@device_function
def _no_tile() -> Tile:
    zero = int64(0)
    return Tile(zero, zero, zero, zero, zero)


def update_cpu(dtype: str) -> Callable[..., None]:
    number = Vector(dtype)
    nbytes, stage_values = number.nbytes, stager(number)
    update_hits, forms = _hit_updater(dtype), stored_forms(Vector(dtype, LANES))
    update_vectors = by_number([_vector_updater(dtype, form) for form in forms])

    def kernel(own: Elements, options: Arithmetic, tiling: Tiling, runs: Runs, work: Work) -> None:
        """Unit: tiles. What is staged is kept for as long as a broadcast repeats it."""
        begin, end = group_share(work)
        staged_values, before = runs.stages + group_id() * runs.stage_bytes, _no_tile()
        staged_mask = staged_values + runs.value_bytes
        for unit in range(begin, end):
            tile = tile_at(tiling, unit)
            is_resized = tile.width != before.width or tile.height != before.height
            mask, mask_row = own.mask + tile.mask, tiling.mask.row
            if runs.stages_mask:
                if is_resized or tile.mask != before.mask:
                    stage_mask(staged_mask, own.mask + tile.mask, tiling.mask, tile)
                mask, mask_row = staged_mask, tile.width
            values, strides = own.values + tile.values, tiling.values
            if runs.stages_values:
                if is_resized or tile.values != before.values:
                    stage_values(staged_values, own.values + tile.values, strides, tile)
                values, strides = staged_values, Strides(int64(nbytes), tile.width * nbytes)
            before = tile

            length = tile.width * tile.height if runs.joins_rows else tile.width
            for row in range(1 if runs.joins_rows else tile.height):
                run_mask = mask + row * mask_row
                if runs.masks_runs:
                    if not run_mask[0]:
                        continue
                    run_mask = runs.all_hits
                run = _Run(
                    tile.out + row * tiling.out.row,
                    tiling.out.column,
                    values + row * strides.row,
                    strides.column,
                    run_mask,
                    length,
                )
                if runs.by_vectors and length >= LANES:
                    update_vectors(own.halvings, (own, options, run))
                else:
                    if not own.is_in_place:
                        copy_bytes(own.out + run.out, own.old + run.out, length * nbytes)
                    update_hits(own, options, run)

    return kernel
