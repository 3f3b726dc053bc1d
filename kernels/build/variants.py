"""Every module that ships, and the constants that the host needs to launch them."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

from kernels.build.scatter_variants import scatter_variants
from kernels.build.variant import FLOATS, ITEMSIZES, SIGNED, WIDTHS, Variant, gpu_lanes
from kernels.common import lean_locator, locator, locator_cpu, teams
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
    ordering,
    repeat,
    requantize,
    top_k,
    unique,
)
from kernels.ops.scatter import accumulators, buckets, chunks, runs, single_launch
from kernels.ops.segments import batches, dots, merge_path, messages, softmax
from kernels.primitives import best, bitmap, blocks, copy, fill, rising, scan
from kernels.primitives.sorting import (
    buckets_cpu,
    digits_cpu,
    passes_gpu,
    placing_cpu,
    ranges_cpu,
    short_rows_gpu,
    tags_gpu,
)

CONSTANTS = {
    "accumulation_targets": accumulators.TARGETS,
    "axes_per_launch": nonzero.AXES_PER_LAUNCH,
    "bitwise": BITWISE,
    "best_loads": best.LOADS,
    "buckets_per_cache": ranges_cpu.BUCKETS_PER_CACHE,
    "carry_header_bytes": merge_path.CARRY_HEADER_BYTES,
    "coordinates": locator.COORDINATES,
    "digit_bits": {"gpu": passes_gpu.DIGIT_BITS, "cpu": digits_cpu.MOST_DIGIT_BITS},
    "direct_pieces": concat.DIRECT_PIECES,
    "elementwise": elementwise.OPERATIONS,
    "filler_bytes": compress.FILLER_BYTES,
    "group_size": GROUP_SIZE,
    "integer_dtypes": blocks.INTEGER_DTYPES,
    "modes": locator.MODES,
    "most_buckets": buckets.MOST_BUCKETS,
    "most_tags": placing_cpu.MOST_TAGS,
    "negatives": locator.NEGATIVES,
    "prefetch_bytes": locator_cpu.PREFETCH_BYTES,
    "quantized_dtypes": requantize.QUANTIZED_DTYPES,
    "rows_per_item": concat.ROWS_PER_ITEM,
    "scan_tile": scan.SCAN_TILE,
    "single_launch_bits": hits.SINGLE_LAUNCH_BITS,
    "single_launch_positions": single_launch.MOST_POSITIONS,
    "smallest_team": teams.SMALLEST_TEAM,
    "sort_tile": tags_gpu.TILE,
    "stage_bytes": concat.STAGE_BYTES,
    "table_widths": requantize.TABLE_WIDTHS,
    "team_item_bytes": teams.ITEM_BYTES,
    "tile_records": chunks.TILE_RECORDS,
    "tile_rows": copy.TILE_ROWS,
    "updates_in_result": accumulators.UPDATES_IN_RESULT,
    "words_per_item": WORDS_PER_ITEM,
}


def _shared() -> Iterator[Variant]:
    yield Variant("scan_counts", (), "gpu", scan.scan_counts_gpu)
    yield Variant("scan_counts", (), "cpu", scan.scan_counts_cpu)
    yield Variant("check_indices", (), "gpu", lean_locator.check_indices_gpu, WORD_TILE)
    yield Variant("check_indices", (), "cpu", locator_cpu.check_indices_cpu)
    yield Variant("add_cells", (), "any", locator.add_cells)
    for width in WIDTHS:
        yield Variant("fill", (width,), "gpu", fill.fill_gpu(word(width)), WORD_TILE)
        yield Variant("fill", (width,), "cpu", fill.fill_cpu(word(width)))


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
        kernel = hits.write_single_launch(shape, writer)
        yield Variant(family, (*details, "single_launch"), shape, kernel, bitmap.BITMAP_TILE)


def _copy() -> Iterator[Variant]:
    converters: dict[tuple[Any, ...], blocks.Converter] = {
        **{("copy", width): blocks.plain(word(width)) for width in WIDTHS},
        **{
            ("cast", dtype, "integer"): blocks.casting(dtype, "integer")
            for dtype in SIGNED + FLOATS
        },
        **{("cast", *pair): blocks.casting(*pair) for pair in permutations(FLOATS, 2)},
        **{("cast", "int64", dtype): blocks.casting("int64", dtype) for dtype in FLOATS},
    }
    for (family, *details), converter in converters.items():
        tile = copy.tile_elements(converter)
        yield Variant(family, tuple(details), "gpu", copy.copy_gpu(converter), tile)
        yield Variant(family, tuple(details), "cpu", copy.copy_cpu(converter))


def _gather() -> Iterator[Variant]:
    yield Variant("gather_rows", (), "cpu", gather.gather_rows_cpu)
    yield Variant("gather_unaligned", (), "gpu", gather.gather_unaligned_gpu)
    yield Variant("gather_short_rows", (), "cpu", gather.gather_short_rows_cpu())
    for width in WIDTHS:
        unit, tile = word(width), WORD_TILE
        yield Variant("gather_words", (width,), "gpu", gather.gather_words_gpu(unit), tile)
        rows_tile = GROUP_SIZE * words_in_flight(width)
        yield Variant("gather_rows", (width,), "gpu", gather.gather_rows_gpu(unit), rows_tile)
        yield Variant("gather_words", (width,), "cpu", gather.gather_words_cpu(unit))


def _batch_reduction(name: str, dtype: str, lanes: int) -> batches.BatchReduction:
    """Sums of blocks are joined in float64. A mean sums in it throughout, to avoid overflow."""
    number, working = Vector(dtype, lanes), messages.working_dtype(dtype)
    is_direct = name == "add" and lanes == 1
    if name == "mean":
        name, working = "add", "float64"
    if name == "softmax":
        fold = softmax.softmax_fold(dtype, lanes, aligned=False)
        wide = softmax.softmax_fold(dtype, lanes, aligned=False, state_dtype="float64")
        scalars = softmax.scalar_softmax(dtype)
    else:
        fold = wide = messages.message_fold(name, dtype, lanes, aligned=False, state=working)
        scalars = (Vector(working), fold.lift, batches.scalar_sum(working))
    if name == "add":
        wide = messages.message_fold(name, dtype, lanes, aligned=False, state="float64")
    strip = 1 if name == "select" else 3 if lanes == 1 else 4
    if name == "add" and Vector(working, lanes).nbytes == 64:
        strip = 8
    has_scalars = lanes == 1 and name in ("add", "softmax")
    return batches.BatchReduction(
        fold, wide, number, strip, scalars if has_scalars else None, is_direct
    )


def _segments() -> Iterator[Variant]:
    yield Variant("count_below", (), "gpu", rising.count_below_gpu, GROUP_SIZE)
    yield Variant("count_below", (), "cpu", rising.count_below_cpu)
    # Any item may write to the host's memory, so an item takes 16 units and not one.
    yield Variant("find_fall", (), "any", rising.find_fall, 16)
    yield Variant("differences", (), "any", rising.differences)
    for dtype in FLOATS:
        is_double, both = dtype == "float64", (1, gpu_lanes(dtype))
        on_gpu = {"add": both, "min": both[1:], "select": (1,)}
        on_gpu["mean"] = both if dtype == "float32" else ()
        for name, lanes in [(name, n) for name, widths in on_gpu.items() for n in widths]:
            fold = messages.message_fold(name, dtype, lanes, aligned=True)
            is_large = fold.state.nbytes > 16 or (is_double and name != "add")
            ahead = 2 if is_large else WORDS_PER_ITEM  # More loads in flight would spill.
            kernel = runs.fold_runs(fold, messages.messages(dtype), ahead)
            yield Variant("messages", (name, dtype, lanes), "group", kernel, state=fold.state)
        for lanes in (1,) if is_double else both:  # Wider states would not stay in registers.
            fold = softmax.softmax_fold(dtype, lanes, aligned=True)
            kernel = runs.fold_runs(fold, ahead=2 if lanes > 1 else WORDS_PER_ITEM)
            yield Variant("messages", ("softmax", dtype, lanes), "group", kernel, state=fold.state)
        for lanes in both:
            kernel = softmax.normalise_gpu(dtype, lanes)
            yield Variant("normalise", (dtype, lanes), "gpu", kernel, WORD_TILE)
            yield Variant("dots", (dtype, lanes), "gpu", dots.dots_gpu(dtype, lanes))
        yield Variant("normalise", (dtype,), "cpu", softmax.normalise_cpu(dtype))
        yield Variant("dots", (dtype,), "cpu", dots.dots_cpu(dtype))
        longest = 8 if is_double else 16
        on_cpu: dict[str, tuple[int, ...]] = {
            "add": (1, 4, longest),
            "min": (1, longest),
            "softmax": (1, 4, 8),
            "select": (1,) if is_double else (1, 8),
            "mean": (1, 4, 8) if dtype == "float32" else (),
        }
        for name, lanes in [(name, n) for name, widths in on_cpu.items() for n in widths]:
            reduction = _batch_reduction(name, dtype, lanes)
            kernel, state = merge_path.fold_shares(reduction), reduction.wide.state
            yield Variant("merge_path", (name, dtype, lanes), "cpu", kernel, state=state)


def _numpy() -> Iterator[Variant]:
    for dtype in SIGNED + FLOATS:
        yield Variant("update", (dtype,), "gpu", elementwise.update_gpu(dtype), WORD_TILE)
        yield Variant("update", (dtype,), "cpu", elementwise.update_cpu(dtype))
    for itemsize in ITEMSIZES:
        kernel = repeat.spread_cpu(Vector(f"uint{8 * itemsize}"))
        yield Variant("spread", (itemsize,), "cpu", kernel)
    for kernel in (repeat.clamp_counts, repeat.join_levels):
        yield Variant(kernel.__name__, (), "any", kernel)


def _sorting() -> Iterator[Variant]:
    for size in ITEMSIZES:
        yield Variant("sort_short_rows", (size,), "gpu", short_rows_gpu.sort_short_rows_gpu(size))
        yield Variant("count_digits", (size,), "gpu", passes_gpu.count_digits_gpu(size))
        yield Variant("move_values", (size,), "gpu", passes_gpu.move_values_gpu(size))
        yield Variant("count_digits", (size,), "cpu", buckets_cpu.count_digits_cpu(size))
        yield Variant("move_values", (size,), "cpu", buckets_cpu.move_values_cpu(size))
        yield Variant("sort_ranges", (size,), "cpu", ranges_cpu.sort_ranges_cpu(size))
        yield Variant("find_best", (size,), "gpu", best.find_best_gpu(size))
        yield Variant("find_best", (size,), "cpu", best.find_best_cpu(size))
        yield Variant("gather_blocks", (size,), "any", top_k.gather_blocks(size))
        yield Variant("take_first", (size,), "any", top_k.take_first(size))
        yield Variant("merge_rows", (size,), "any", ordering.merge_rows(size), WORDS_PER_ITEM)
        yield Variant("mark_heads", (size,), "gpu", unique.mark_heads_gpu(size), unique.HEADS_TILE)
        yield Variant("mark_heads", (size,), "cpu", unique.mark_heads_cpu(size))
    yield Variant("count_records", (), "cpu", buckets_cpu.count_records_cpu)
    yield Variant("move_records", (), "cpu", buckets_cpu.move_records_cpu)
    for size in (8, 16):
        yield Variant("complex_keys", (size,), "any", ordering.complex_keys(size // 2))
    yield Variant("describe_runs", (), "any", unique.describe_runs)
    yield Variant("number_positions", (), "any", unique.number_positions, WORDS_PER_ITEM)


def _concat() -> Iterator[Variant]:
    movers = {width: concat.copier(word(width)) for width in WIDTHS} | {
        dtype: requantize.requantizer(dtype) for dtype in requantize.QUANTIZED_DTYPES
    }
    movers |= {f"table_{width}": requantize.table_mover(width) for width in requantize.TABLE_WIDTHS}
    yield Variant("concat_unaligned", (), "gpu", concat.concat_unaligned_gpu)
    for key, mover in movers.items():
        yield Variant("concat_flat", (key,), "gpu", concat.concat_flat_gpu(mover), WORD_TILE)
        yield Variant("concat_tall", (key,), "gpu", concat.concat_tall_gpu(mover))
        if key in (1, *requantize.QUANTIZED_DTYPES):  # A CPU copies bytes at any alignment.
            yield Variant("concat_flat", (key,), "cpu", concat.concat_flat_cpu(mover))
            yield Variant("concat_tall", (key,), "cpu", concat.concat_tall_cpu(mover))


_GENERATORS = (
    _shared,
    _copy,
    _nonzero,
    _gather,
    scatter_variants,
    _segments,
    _numpy,
    _sorting,
    _concat,
)
VARIANTS = {variant.name: variant for generate in _GENERATORS for variant in generate()}
