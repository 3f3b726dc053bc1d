"""The variants of scatter's kernels, and of the records that scatter shares with Segments.

Only the common reductions get a kernel in every engine. The others have just a `fold` kernel, so
the host gives them to the sorting engine.
"""

from collections.abc import Iterator
from typing import Any

from kernels.build.variant import FLOATS, ITEMSIZES, SIGNED, WIDTHS, Variant, gpu_lanes
from kernels.common.work import WORD_TILE, WORDS_PER_ITEM
from kernels.intrinsics.types import Vector, word
from kernels.ops.scatter import (
    accumulators,
    atomic_argmin,
    atomics,
    buckets,
    finalize,
    fixed_point,
    folds,
    means,
    mixed_signs,
    products,
    puts_cpu,
    puts_gpu,
    runs,
    selections,
    single_launch,
)
from kernels.primitives import records

# Bitwise reductions ignore element boundaries, so int16 runs as two int8, and int64 as two int32.
_BITWISE_DTYPES = ("int8", "int32")
# A key is a variant's details: the reducer, the dtype and the lanes, or "select" and the itemsize.
_Folds = dict[tuple[Any, ...], folds.Fold]


def _stores() -> Iterator[Variant]:
    yield Variant("last_position", (), "gpu", atomics.last_position_gpu())
    yield Variant("last_position", (), "cpu", puts_cpu.last_position_cpu())
    yield Variant("put_unaligned", (), "gpu", puts_gpu.put_unaligned_gpu)
    for width in WIDTHS:
        yield Variant("put", (width,), "gpu", puts_gpu.put_gpu(word(width)), WORD_TILE)
        yield Variant("put", (width,), "cpu", puts_cpu.put_cpu(word(width)))
        kernel = single_launch.put_single_launch(word(width))
        yield Variant("put", (width, "single_launch"), "group", kernel)


def _atomics() -> Iterator[Variant]:
    for dtype in ("int32", "int64", "float32", "float64"):
        yield Variant("atomic_add", (dtype,), "gpu", atomics.atomic_add_gpu(dtype, dtype))
    yield Variant("add_integer", ("int32",), "gpu", atomics.atomic_add_gpu("int32", "int64"))
    yield Variant("finalize_integer", ("int32",), "any", finalize.finalize_integer_any("int32"))
    for dtype in ("float16", "float32"):
        find_exponents, add, finalize_sums = fixed_point.fixed_point_sum(dtype)
        yield Variant("find_exponents", (dtype,), "gpu", find_exponents)
        yield Variant("add_fixed_point", (dtype,), "gpu", add)
        yield Variant("finalize_fixed_point", (dtype,), "any", finalize_sums)
    for itemsize in (2, 4, 8):
        find_digit, finalize_winners = atomic_argmin.atomic_argmin(itemsize)
        yield Variant("atomic_argmin", (itemsize,), "gpu", find_digit)
        yield Variant("finalize_argmin", (itemsize,), "any", finalize_winners)


def _cpu_folds(reducer: str, dtype: str, state: str) -> list[folds.Fold]:
    """One reduction three times: for one number, for four, and for a long vector."""
    all_lanes = (1, 4, min(16, 64 // Vector(state).nbytes))
    plain = {n: folds.arithmetic(reducer, dtype, state, n, aligned=False) for n in all_lanes}
    if dtype not in FLOATS:
        return [*plain.values()]
    return [folds.keeping_nans(fold, dtype, lanes) for lanes, fold in plain.items()]


def _accumulate_variant(
    details: tuple[Any, ...], cpu_folds: list[folds.Fold], number_bytes: int, **options: Any
) -> Variant:
    kernel = accumulators.accumulate_cpu(cpu_folds, number_bytes, **options)
    return Variant("accumulate", details, "cpu", kernel, state=cpu_folds[0].state)


def _accumulators() -> Iterator[Variant]:
    """Unsigned integers use the kernels of signed ones. Floats are summed in float64."""
    yield Variant("count_buckets", (), "cpu", buckets.count_buckets_cpu)
    yield Variant("fill_buckets", (), "cpu", buckets.fill_buckets_cpu)
    for dtype in SIGNED + FLOATS:
        nbytes = Vector(dtype).nbytes
        sums = _cpu_folds("add", dtype, "float64" if dtype in FLOATS else dtype)
        in_result = _cpu_folds("add", dtype, dtype) if dtype == "float32" else []
        yield _accumulate_variant(("add", dtype), sums, nbytes, result_folds=in_result)
        minima = _cpu_folds("min", dtype, dtype.replace("float16", "float32"))
        yield _accumulate_variant(("min", dtype), minima, nbytes)
    for dtype in _BITWISE_DTYPES:
        bitwise = _cpu_folds("bits", dtype, dtype)
        yield _accumulate_variant(("bits", dtype), bitwise, Vector(dtype).nbytes)
    for dtype, sums in (
        ("int32", _cpu_folds("add", "int32", "int64")),
        ("int64", [means.integer_mean()] * 3),
    ):
        # The division of an integer mean has no vector form.
        nbytes = Vector(dtype).nbytes
        yield _accumulate_variant(("mean", dtype), sums, nbytes, finalizes_vectors=False)
    for itemsize in ITEMSIZES:
        ranked = [selections.selection(itemsize, lanes, aligned=False) for lanes in (1, 4, 8)]
        yield _accumulate_variant(("select", itemsize), ranked, itemsize)


def _arithmetic(reducer: str, dtypes: tuple[str, ...], in_vectors: bool = False) -> _Folds:
    """Integers are summed in 64 bits, so that a sum can end as a mean. float16 uses float32."""
    by_details: _Folds = {}
    for dtype in dtypes:
        lanes, state = gpu_lanes(dtype) if in_vectors else 1, dtype.replace("float16", "float32")
        if reducer == "add" and dtype not in FLOATS:
            state = "uint64" if dtype.startswith("u") else "int64"
        by_details[reducer, dtype, lanes] = folds.arithmetic(reducer, dtype, state, lanes)
    return by_details


def _common_folds() -> _Folds:
    float_sums = {n: folds.arithmetic("add", "float32", "float32", n) for n in (1, 4)}
    return {
        **_arithmetic("add", ("int32", "int64", *FLOATS)),
        **_arithmetic("add", FLOATS, in_vectors=True),
        **_arithmetic("min", (*FLOATS, "int32"), in_vectors=True),
        **{("mean", "float32", n): means.float_mean(f, "float32") for n, f in float_sums.items()},
        ("mean", "int64", 1): means.integer_mean(),
        **{("select", itemsize): selections.selection(itemsize) for itemsize in ITEMSIZES},
    }


def _rare_folds() -> _Folds:
    return {
        **_arithmetic("add", ("int8", "int16", "uint8", "uint16", "uint32")),
        **_arithmetic("bits", _BITWISE_DTYPES),
        **_arithmetic("mul", SIGNED),
        **_arithmetic("odd", ("uint8",)),
        **{("mul", dtype, 1): products.real_product(dtype) for dtype in FLOATS},
        ("mul", "complex64", 1): products.complex_product("float32"),
        ("mul", "complex128", 1): products.complex_product("float64"),
    }


def _folds() -> Iterator[Variant]:
    common = _common_folds()
    for details, fold in (common | _rare_folds()).items():
        would_spill = fold.state.nbytes > 16 or details == ("add", "float64", 2)
        kernel = runs.fold_runs(fold, ahead=2 if would_spill else WORDS_PER_ITEM)
        yield Variant("fold", details, "group", kernel, state=fold.state)
    for details, fold in common.items():
        kernel = single_launch.fold_single_launch(fold)
        yield Variant("fold", (*details, "single_launch"), "group", kernel)


def _records() -> Iterator[Variant]:
    yield Variant("make_records", (), "gpu", records.make_records_gpu, WORD_TILE)
    yield Variant("make_records", (), "cpu", records.make_records_cpu)
    yield Variant("repeat_runs", (), "any", records.repeat_runs)
    yield Variant("list_positions", (), "any", records.list_positions)
    yield Variant("keep_last", (), "any", records.keep_last)
    yield Variant("find_last", (), "any", records.find_last)
    yield Variant("keep_old_winners", (), "any", mixed_signs.keep_old_winners)


def scatter_variants() -> Iterator[Variant]:
    for variants in (_stores, _atomics, _accumulators, _folds, _records):
        yield from variants()
