"""Every module that ships, and the constants that the host needs to launch them."""

from collections.abc import Callable, Iterator
from itertools import permutations, product
from typing import Any, NamedTuple

from kernels.common import locator, locator_cpu, teams
from kernels.common.reducers import BITWISE
from kernels.common.work import GROUP_SIZE, WORD_TILE, WORDS_PER_ITEM, words_in_flight
from kernels.intrinsics.types import Vector, word
from kernels.ops import (
    compress,
    concat,
    elementwise,
    gather,
    hits,
    nonzero,
    repeat,
    requantize,
    unique,
)
from kernels.ops.scatter import (
    atomics,
    buckets,
    chunks,
    contests,
    few,
    folds,
    means,
    mixed_signs,
    owners,
    products,
    puts,
    runs,
    scaled_sums,
    selections,
    settling,
    states,
)
from kernels.ops.segments import batches, dots, messages, shares, softmax
from kernels.primitives import bitmap, blocks, copy, fill, records, rising, scan, sort

WIDTHS = (1, 2, 4, 8, 16)
SIGNED = ("int8", "int16", "int32", "int64")
# The integers whose mean is a sum in 64 bits and a division.
NARROW = ("int8", "int16", "int32", "uint8", "uint16", "uint32")
FLOATS = ("float16", "float32", "float64")

CONSTANTS = {
    "axes_per_launch": nonzero.AXES_PER_LAUNCH,
    "bitwise": BITWISE,
    "carry_header_bytes": shares.CARRY_HEADER_BYTES,
    "coordinates": locator.COORDINATES,
    "digit_bits": {"gpu": sort.GPU_DIGIT_BITS, "cpu": sort.CPU_DIGIT_BITS},
    "direct_pieces": concat.DIRECT_PIECES,
    "elementwise": elementwise.OPERATIONS,
    "few_positions": few.FEW_POSITIONS,
    "filler_bytes": compress.FILLER_BYTES,
    "first_updates": states.FIRST_UPDATES,
    "group_size": GROUP_SIZE,
    "modes": locator.MODES,
    "most_buckets": buckets.MOST_BUCKETS,
    "negatives": locator.NEGATIVES,
    "places": states.PLACES,
    "prefetch_bytes": locator_cpu.PREFETCH_BYTES,
    "quantized_dtypes": requantize.QUANTIZED_DTYPES,
    "rows_per_item": concat.ROWS_PER_ITEM,
    "scan_tile": scan.SCAN_TILE,
    "smallest_team": teams.SMALLEST_TEAM,
    "stage_bytes": concat.STAGE_BYTES,
    "team_item_bytes": teams.ITEM_BYTES,
    "tile_rows": copy.TILE_ROWS,
    "tile_records": chunks.TILE_RECORDS,
    "whole_bits": hits.WHOLE_BITS,
    "whole_dtypes": blocks.WHOLE_DTYPES,
    "words_per_item": WORDS_PER_ITEM,
}


# These spill on some GPU, by too little for its driver to choose the large register file.
NEED_REGISTERS = {"pass_min_float64_2_group", *(f"gather_words_{width}_gpu" for width in WIDTHS)}


class Variant(NamedTuple):
    """A module's name is its family, its details and its shape, joined by underscores."""

    family: str
    details: tuple[Any, ...]
    shape: str  # see kernels/common/work.py
    function: Callable[..., None]
    tile: int = 1  # the units of work that a GPU group owns

    @property
    def is_scalar(self) -> bool:
        """On a CPU these run in groups of one item, so a version for 16 only slows the build."""
        return self.shape != "gpu"

    @property
    def name(self) -> str:
        return "_".join(map(str, (self.family, *self.details, self.shape)))

    @property
    def group_size(self) -> int | None:
        return {"gpu": GROUP_SIZE, "cpu": 1}.get(self.shape)


def _shared() -> Iterator[Variant]:
    yield Variant("scan_counts", (), "gpu", scan.scan_counts_gpu)
    yield Variant("scan_counts", (), "cpu", scan.scan_counts_cpu)
    yield Variant("check_indices", (), "gpu", locator.check_indices_gpu, WORD_TILE)
    yield Variant("check_indices", (), "cpu", locator_cpu.check_indices_cpu)
    yield Variant("add_cells", (), "any", locator.add_cells)
    for width in WIDTHS:
        yield Variant("fill", (width,), "any", fill.fill(word(width)))


def _nonzero() -> Iterator[Variant]:
    for width in WIDTHS:
        yield Variant("pack_bits", (width,), "gpu", bitmap.pack_bits_gpu(width), bitmap.BITMAP_TILE)
        yield Variant("pack_bits", (width,), "cpu", bitmap.pack_bits_cpu(width))
    writers = [
        *(("nonzero", (d,), "gpu", nonzero.coordinates_gpu(d)) for d in ("int32", "int64")),
        *(("nonzero", (d,), "cpu", nonzero.coordinates_cpu(d)) for d in ("int32", "int64")),
        *(("compress", (width,), "gpu", compress.rows_gpu(word(width))) for width in WIDTHS),
        ("compress", (), "cpu", compress.ROWS_CPU),
    ]
    for family, details, shape, writer in writers:
        yield Variant(family, details, shape, hits.write_hits(shape, writer))
        yield Variant(family, (*details, "whole"), shape, hits.write_whole(shape, writer))


def _copy() -> Iterator[Variant]:
    converters: dict[tuple[Any, ...], blocks.Converter] = {
        **{("copy", width): blocks.plain(word(width)) for width in WIDTHS},
        **{("cast", dtype, "whole"): blocks.casting(dtype, "whole") for dtype in SIGNED + FLOATS},
        **{("cast", *pair): blocks.casting(*pair) for pair in permutations(FLOATS, 2)},
        **{("cast", "int64", dtype): blocks.casting("int64", dtype) for dtype in FLOATS},
    }
    for (family, *details), converter in converters.items():
        tile = copy.tile_elements(converter)
        yield Variant(family, tuple(details), "gpu", copy.copy_gpu(converter), tile)
        yield Variant(family, tuple(details), "cpu", copy.copy_cpu(converter))


def _gather() -> Iterator[Variant]:
    yield Variant("gather_rows", (), "cpu", gather.gather_rows_cpu)
    yield Variant("gather_runs", (), "gpu", gather.gather_runs_gpu)
    yield Variant("gather_short_rows", (), "cpu", gather.gather_short_rows_cpu())
    for width in WIDTHS:
        unit, tile = word(width), WORD_TILE
        yield Variant("gather_words", (width,), "gpu", gather.gather_words_gpu(unit), tile)
        rows_tile = GROUP_SIZE * words_in_flight(width)
        yield Variant("gather_rows", (width,), "gpu", gather.gather_rows_gpu(unit), rows_tile)
        yield Variant("gather_words", (width,), "cpu", gather.gather_words_cpu(unit))


def _set() -> Iterator[Variant]:
    yield Variant("claim", (), "gpu", atomics.claim_gpu())
    yield Variant("claim", (), "cpu", owners.claim_cpu())
    yield Variant("put_runs", (), "gpu", puts.put_runs_gpu)
    for width in WIDTHS:
        yield Variant("put", (width,), "gpu", puts.put_gpu(word(width)), WORD_TILE)
        yield Variant("put", (width,), "cpu", owners.put_cpu(word(width)))


def _atomic_scatter() -> Iterator[Variant]:
    for dtype in ("int32", "int64", "float32", "float64"):
        yield Variant("add_atomic", (dtype,), "gpu", atomics.add_atomic_gpu(dtype, dtype))
    for dtype in NARROW:
        yield Variant("add_whole", (dtype,), "gpu", atomics.add_atomic_gpu(dtype, "int64"))
        yield Variant("settle_whole", (dtype,), "any", settling.settle_whole_any(dtype))
    for dtype in ("float16", "float32"):
        find_peaks, add, settle = scaled_sums.scaled_sum(dtype)
        yield Variant("find_peaks", (dtype,), "gpu", find_peaks)
        yield Variant("add_scaled", (dtype,), "gpu", add)
        yield Variant("settle_scaled", (dtype,), "any", settle)
    for itemsize in WIDTHS[:-1]:
        enter, settle = contests.contest(itemsize)
        yield Variant("contest", (itemsize,), "gpu", enter)
        yield Variant("settle_contest", (itemsize,), "any", settle)


def _reduce_cpu(name: str, dtype: str, state: str) -> Callable[..., None]:
    def of_each_width(state: str) -> list[folds.Fold]:
        widths = (1, 4, min(16, 64 // Vector(state).nbytes))
        reducer = name.replace("mean", "add")
        own = [folds.arithmetic(reducer, dtype, state, lanes, aligned=False) for lanes in widths]
        if dtype not in FLOATS:
            return own
        return [folds.keeping_nans(fold, dtype, n) for fold, n in zip(own, widths, strict=True)]

    narrow = of_each_width(dtype) if (name, dtype) == ("add", "float32") else []
    return states.reduce_cpu(of_each_width(state), Vector(dtype).nbytes, name != "mean", narrow)


def _two_word_folds() -> dict[tuple[str, str], folds.Fold]:
    """Those whose state is two words of 64 bits. They take one number at a time."""
    own = {("mul", dtype): products.real_product(dtype) for dtype in FLOATS}
    return own | {("mean", "int64"): means.integer_mean()}


def _owned_scatter() -> Iterator[Variant]:
    """dpops/_ops/scatter/states.py must know the same dtypes of states."""
    yield Variant("count_buckets", (), "cpu", buckets.count_buckets_cpu)
    yield Variant("fill_buckets", (), "cpu", buckets.fill_buckets_cpu)
    # Sums and products have the same bits whether signed or not.
    for names, dtypes in (
        (("add", "min"), SIGNED + FLOATS),
        (("mean",), NARROW),
        (("fmin",), FLOATS),
        (("odd",), ("uint8",)),
        (("bits", "mul"), SIGNED),
    ):
        for name, dtype in product(names, dtypes):
            is_wide = name == "mean" or (name == "add" and dtype in FLOATS)
            state = _widest(dtype) if is_wide else dtype.replace("float16", "float32")
            yield Variant("reduce", (name, dtype), "cpu", _reduce_cpu(name, dtype, state))
    for (name, dtype), fold in _two_word_folds().items():
        kernel = states.reduce_cpu([fold] * 3, Vector(dtype).nbytes, False)
        yield Variant("reduce", (name, dtype), "cpu", kernel)
    for itemsize in WIDTHS[:-1]:
        own = [selections.selection(itemsize, lanes, aligned=False) for lanes in (1, 4, 8)]
        yield Variant("reduce_select", (itemsize,), "cpu", states.reduce_cpu(own, itemsize, True))


def _widest(dtype: str) -> str:
    return dtype.rstrip("0123456789") + "64"


def _gpu_lanes(dtype: str) -> int:
    return min(4, 16 // Vector(dtype).nbytes)


def _folds() -> dict[tuple[Any, ...], folds.Fold]:
    """Integers sum in 64 bits, for the mean; float16 works in float32."""
    arithmetic = [
        *(("add", dtype, 1) for dtype in (*NARROW, "int64", *FLOATS)),
        *(("add", dtype, _gpu_lanes(dtype)) for dtype in FLOATS),
        *(("bits", dtype, 1) for dtype in SIGNED),
        *(("mul", dtype, 1) for dtype in SIGNED),
        *(("min", dtype, _gpu_lanes(dtype)) for dtype in (*FLOATS, "int32")),
        ("odd", "uint8", 1),
    ]

    def state(name: str, dtype: str) -> str:
        is_wide = name == "add" and dtype not in FLOATS
        return _widest(dtype) if is_wide else messages.working_dtype(dtype)

    return {
        **{
            ("fold", name, dtype, lanes): folds.arithmetic(name, dtype, state(name, dtype), lanes)
            for name, dtype, lanes in arithmetic
        },
        **{("fold", *key, 1): fold for key, fold in _two_word_folds().items()},
        **{
            ("fold", "mean", "float32", lanes): means.float_mean(
                folds.arithmetic("add", "float32", "float32", lanes), "float32"
            )
            for lanes in (1, 4)
        },
        ("fold", "mul", "complex64", 1): products.complex_product("float32"),
        ("fold", "mul", "complex128", 1): products.complex_product("float64"),
        **{("select", itemsize): selections.selection(itemsize) for itemsize in WIDTHS[:-1]},
    }


def _sorted_scatter() -> Iterator[Variant]:
    yield Variant("make_records", (), "gpu", records.make_records_gpu, sort.SORT_TILE)
    yield Variant("make_records", (), "cpu", records.make_records_cpu)
    yield Variant("repeat_runs", (), "any", records.repeat_runs)
    yield Variant("list_positions", (), "any", records.list_positions)
    yield Variant("count_digits", (), "gpu", sort.count_digits_gpu, sort.SORT_TILE)
    yield Variant("move_records", (), "gpu", sort.move_records_gpu, sort.SORT_TILE)
    yield Variant("count_digits", (), "cpu", sort.count_digits_cpu)
    yield Variant("move_records", (), "cpu", sort.move_records_cpu)
    yield Variant("keep_last", (), "any", records.keep_last)
    yield Variant("find_last", (), "any", records.find_last)
    yield Variant("keep_old_winners", (), "any", mixed_signs.keep_old_winners)
    for width in WIDTHS:
        yield Variant("few_put", (width,), "group", few.put_few(word(width)))
    for (family, *details), fold in _folds().items():
        is_large = fold.state.nbytes > 16 or details == ["add", "float64", 2]
        ahead = 2 if is_large else WORDS_PER_ITEM  # more would spill
        yield Variant(family, tuple(details), "group", runs.fold_runs(fold, ahead=ahead))
        yield Variant(f"few_{family}", tuple(details), "group", few.fold_few(fold))


def _walk(name: str, dtype: str, lanes: int) -> batches.Walk:
    """Sums of blocks are joined in float64. A mean's are made in it, so that none overflows."""
    number, working = Vector(dtype, lanes), messages.working_dtype(dtype)
    is_direct = name == "add" and lanes == 1
    if name == "mean":
        name, working = "add", "float64"
    if name == "softmax":
        fold, wide = (softmax.softmax_fold(dtype, lanes, False, own) for own in ("", "float64"))
        scalars = softmax.scalar_softmax(dtype)
    else:
        fold = wide = messages.message_fold(name, dtype, lanes, False, working)
        scalars = (Vector(working), fold.lift, batches.scalar_sum(working))
    if name == "add":
        wide = messages.message_fold(name, dtype, lanes, False, "float64")
    strip = 1 if name == "select" else 3 if lanes == 1 else 4
    if name == "add" and Vector(working, lanes).nbytes == 64:
        strip = 8
    is_summed = lanes == 1 and name in ("add", "softmax")
    return batches.Walk(fold, wide, number, strip, scalars if is_summed else None, is_direct)


def _segments() -> Iterator[Variant]:
    yield Variant("count_below", (), "gpu", rising.count_below_gpu, GROUP_SIZE)
    yield Variant("count_below", (), "cpu", rising.count_below_cpu)
    yield Variant("find_fall", (), "any", rising.find_fall, 16)  # each may write to the host
    yield Variant("differences", (), "any", rising.differences)
    for dtype in FLOATS:
        is_double, both = dtype == "float64", (1, _gpu_lanes(dtype))
        on_gpu = {"add": both, "min": both[1:], "select": (1,)}
        on_gpu["mean"] = both if dtype == "float32" else ()
        for name, lanes in [(name, n) for name, widths in on_gpu.items() for n in widths]:
            fold, source = messages.message_fold(name, dtype, lanes, True), messages.messages(dtype)
            is_large = fold.state.nbytes > 16 or (is_double and name != "add")
            ahead = 2 if is_large else WORDS_PER_ITEM  # more would spill
            kernel = runs.fold_runs(fold, source, ahead)
            yield Variant("pass", (name, dtype, lanes), "group", kernel)
        for lanes in (1,) if is_double else both:  # wider states would not stay in registers
            fold = softmax.softmax_fold(dtype, lanes, True)
            kernel = runs.fold_runs(fold, ahead=2 if lanes > 1 else WORDS_PER_ITEM)
            yield Variant("pass", ("softmax", dtype, lanes), "group", kernel)
        for lanes in both:
            yield Variant(
                "normalise", (dtype, lanes), "gpu", softmax.normalise_gpu(dtype, lanes), WORD_TILE
            )
            yield Variant("dots", (dtype, lanes), "gpu", dots.dots_gpu(dtype, lanes))
        yield Variant("normalise", (dtype,), "cpu", softmax.normalise_cpu(dtype))
        yield Variant("dots", (dtype,), "cpu", dots.dots_cpu(dtype))
        longest = 8 if is_double else 16
        on_cpu: dict[str, tuple[int, ...]] = {
            "add": (1, 4, longest),
            "min": (1, longest),
            "softmax": (1, 4, 8),
        }
        on_cpu["select"] = (1,) if is_double else (1, 8)
        on_cpu["mean"] = (1, 4, 8) if dtype == "float32" else ()
        for name, lanes in [(name, n) for name, widths in on_cpu.items() for n in widths]:
            yield Variant(
                "share", (name, dtype, lanes), "cpu", shares.fold_shares(_walk(name, dtype, lanes))
            )


def _numpy() -> Iterator[Variant]:
    for dtype in SIGNED + FLOATS:
        yield Variant("update", (dtype,), "gpu", elementwise.update_gpu(dtype), WORD_TILE)
        yield Variant("update", (dtype,), "cpu", elementwise.update_cpu(dtype))
    for itemsize in WIDTHS[:-1]:
        for kernel in unique.key_kernels(itemsize):
            yield Variant(kernel.__name__, (itemsize,), "any", kernel)
        yield Variant(
            "spread", (itemsize,), "cpu", repeat.spread_cpu(Vector(f"uint{8 * itemsize}"))
        )
    for kernel in (
        unique.describe_groups,
        unique.number_positions,
        repeat.clamp_counts,
        repeat.join_levels,
    ):
        yield Variant(kernel.__name__, (), "any", kernel)


def _concat() -> Iterator[Variant]:
    movers = {width: concat.copier(word(width)) for width in WIDTHS} | {
        dtype: requantize.requantizer(dtype) for dtype in requantize.QUANTIZED_DTYPES
    }
    yield Variant("concat_runs", (), "gpu", concat.concat_runs_gpu)
    for key, mover in movers.items():
        yield Variant("concat_flat", (key,), "gpu", concat.concat_flat_gpu(mover), WORD_TILE)
        yield Variant("concat_tall", (key,), "gpu", concat.concat_tall_gpu(mover))
        if key not in WIDTHS[1:]:  # a CPU copies bytes at any alignment
            yield Variant("concat_flat", (key,), "cpu", concat.concat_flat_cpu(mover))
            yield Variant("concat_tall", (key,), "cpu", concat.concat_tall_cpu(mover))


VARIANTS = {
    variant.name: variant
    for family in (
        _shared,
        _copy,
        _nonzero,
        _gather,
        _set,
        _atomic_scatter,
        _owned_scatter,
        _sorted_scatter,
        _segments,
        _numpy,
        _concat,
    )
    for variant in family()
}
