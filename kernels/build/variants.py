"""Every module that ships, and the constants that the host needs to launch them."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any, NamedTuple

from kernels.common import locator, locator_cpu
from kernels.common.work import GROUP_SIZE, WORD_TILE
from kernels.intrinsics.types import word
from kernels.ops import compress, concat, gather, hits, nonzero, requantize
from kernels.ops.scatter import atomics, few, folds, owners, runs
from kernels.primitives import bitmap, copy, fill, scan, sort

WIDTHS = (1, 2, 4, 8, 16)
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "float32", "float64")

CONSTANTS = {
    "axes_per_launch": nonzero.AXES_PER_LAUNCH,
    "coordinates": locator.COORDINATES,
    "digit_bits": {"gpu": sort.GPU_DIGIT_BITS, "cpu": sort.CPU_DIGIT_BITS},
    "direct_pieces": concat.DIRECT_PIECES,
    "fan_in_bits": runs.FAN_IN_BITS,
    "few_positions": few.FEW_POSITIONS,
    "filler_bytes": compress.FILLER_BYTES,
    "group_size": GROUP_SIZE,
    "local_sum_bytes": atomics.LOCAL_SUM_BYTES,
    "modes": locator.MODES,
    "negatives": locator.NEGATIVES,
    "quantized_dtypes": requantize.QUANTIZED_DTYPES,
    "rows_per_item": concat.ROWS_PER_ITEM,
    "scan_tile": scan.SCAN_TILE,
    "stage_bytes": concat.STAGE_BYTES,
    "whole_bits": hits.WHOLE_BITS,
    "whole_dtypes": copy.WHOLE_DTYPES,
}


class Variant(NamedTuple):
    """A module's name is its family, its details and its shape, joined by underscores."""

    family: str
    details: tuple[Any, ...]
    shape: str  # see kernels/common/work.py
    function: Callable[..., None]
    tile: int = 1  # the units of work that a GPU group owns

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
    converters: dict[tuple[Any, ...], copy.Converter] = {
        **{("copy", width): copy.plain(word(width)) for width in WIDTHS},
        **{("cast", dtype, "whole"): copy.casting(dtype, "whole") for dtype in SIGNED + FLOATS},
        **{("cast", *pair): copy.casting(*pair) for pair in permutations(FLOATS, 2)},
    }
    for (family, *details), converter in converters.items():
        yield Variant(family, tuple(details), "gpu", copy.copy_gpu(converter), WORD_TILE)
        yield Variant(family, tuple(details), "cpu", copy.copy_cpu(converter))


def _gather() -> Iterator[Variant]:
    yield Variant("gather_rows", (), "cpu", gather.gather_rows_cpu)
    yield Variant("gather_short_rows", (), "cpu", gather.gather_short_rows_cpu())
    for width in WIDTHS:
        unit, tile = word(width), WORD_TILE
        yield Variant("gather_words", (width,), "gpu", gather.gather_words_gpu(unit), tile)
        yield Variant("gather_rows", (width,), "gpu", gather.gather_rows_gpu(unit), tile)
        yield Variant("gather_words", (width,), "cpu", gather.gather_words_cpu(unit))


def _direct_scatter() -> Iterator[Variant]:
    tile = WORD_TILE
    yield Variant("claim", (), "gpu", atomics.claim_gpu, tile)
    yield Variant("claim", (), "cpu", owners.claim_cpu())
    for width in WIDTHS:
        yield Variant("put", (width,), "gpu", atomics.put_gpu(word(width)), tile)
        yield Variant("put", (width,), "cpu", owners.put_cpu(word(width)))
    for dtype in ("int32", "int64", "float32", "float64"):
        yield Variant("add_atomic", (dtype,), "gpu", atomics.add_atomic_gpu(dtype), tile)
        yield Variant("add_local", (dtype,), "gpu", atomics.add_local_gpu(dtype))
    # Sums and products have the same bits whether signed or not.
    for names, dtypes in (
        (("add", "mul"), SIGNED + FLOATS),
        (("min", "max"), SIGNED + UNSIGNED + FLOATS),
        (("fmin", "fmax"), FLOATS),
        (("xor",), ("uint8",)),
    ):
        for name in names:
            for dtype in dtypes:
                yield Variant("reduce", (name, dtype), "cpu", owners.reduce_cpu(name, dtype))
    for dtype in ("float32", "float64"):
        yield Variant("divide_by_counts", (dtype,), "cpu", folds.divide_by_counts(dtype))


def _folds() -> dict[tuple[Any, ...], runs.Fold]:
    arithmetic = [
        *(("add", dtype, 1) for dtype in SIGNED + UNSIGNED + FLOATS),
        *(("add", dtype, 4) for dtype in FLOATS),
        *(("mul", dtype, 1) for dtype in SIGNED + FLOATS),
        ("xor", "uint8", 1),
    ]
    return {
        **{("fold", *details): folds.arithmetic(*details) for details in arithmetic},
        ("fold", "mul", "complex64", 1): folds.complex_product("float32"),
        ("fold", "mul", "complex128", 1): folds.complex_product("float64"),
        **{("select", itemsize): folds.selection(itemsize) for itemsize in (1, 2, 4, 8)},
    }


def _sorted_scatter() -> Iterator[Variant]:
    yield Variant("make_records", (), "any", sort.make_records)
    yield Variant("count_digits", (), "gpu", sort.count_digits_gpu, sort.SORT_TILE)
    yield Variant("move_records", (), "gpu", sort.move_records_gpu, sort.SORT_TILE)
    yield Variant("count_digits", (), "cpu", sort.count_digits_cpu)
    yield Variant("move_records", (), "cpu", sort.move_records_cpu)
    yield Variant("keep_last", (), "any", runs.keep_last)
    for width in WIDTHS:
        yield Variant("few_put", (width,), "group", few.put_few(word(width)))
    for (family, *details), fold in _folds().items():
        yield Variant(family, tuple(details), "any", runs.fold_runs(fold))
        yield Variant(f"few_{family}", tuple(details), "group", few.fold_few(fold))


def _concat() -> Iterator[Variant]:
    movers = {width: concat.copier(word(width)) for width in WIDTHS} | {
        dtype: requantize.requantizer(dtype) for dtype in requantize.QUANTIZED_DTYPES
    }
    for key, mover in movers.items():
        yield Variant("concat_flat", (key,), "gpu", concat.concat_flat_gpu(mover), WORD_TILE)
        yield Variant("concat_tall", (key,), "gpu", concat.concat_tall_gpu(mover))
        if key not in WIDTHS[1:]:  # a CPU copies bytes at any alignment
            yield Variant("concat_flat", (key,), "cpu", concat.concat_flat_cpu(mover))
            yield Variant("concat_tall", (key,), "cpu", concat.concat_tall_cpu(mover))


VARIANTS = {
    variant.name: variant
    for family in (_shared, _copy, _nonzero, _gather, _direct_scatter, _sorted_scatter, _concat)
    for variant in family()
}
