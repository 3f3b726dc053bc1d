"""Cases that between them launch every kernel, under a device's profile and its eager form."""

from collections.abc import Iterator
from itertools import product

from dpops._core.manifest import FAMILIES
from dpops._tools import cases
from dpops._tools.cases import Case

_WORDS = ("uint8", "int16", "int32", "int64")
_INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_FLOATS = ("float16", "float32", "float64")
_NUMBERS = (*_INTEGERS, *_FLOATS, "complex64", "complex128")
# These row sizes cover each width of word, long rows, and a long row that only bytes divide.
_ROW_BYTES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 48, 256, 301)


def one_of_each() -> Iterator[Case]:
    yield cases.nonzero((30, 41), "int32")
    yield cases.gather(50, 300, 4, "float32")
    yield cases.scatter("add", 50, 300, 4, "float32")
    yield cases.concat(300, (3, 5), "float32")


def _moves() -> Iterator[Case]:
    for dtype, index_dtype in product((*_WORDS, "complex128"), ("int32", "int64")):
        yield cases.nonzero((30, 41), dtype, index_dtype)
    yield cases.gather(5, 300, 2, "int32", coordinates=4)
    yield from map(cases.padding, (1601, 1602, 1604, 1608, 1616))
    for width in _ROW_BYTES:
        yield cases.compress(300, width, "uint8")
        yield cases.gather(50, 300, width, "uint8")
        for rows, way in product((50, 9001), ("", "in place", "one value")):
            yield cases.scatter("set", rows, 300, width, "uint8", way)
        for rows in (1, 300):
            yield cases.concat(rows, (width, 3 * width), "uint8")
    for rows, dtype in product((1, 300), ("int8", "uint8", "int32", "float16", "float32")):
        yield cases.quantized(rows, 3, "int32", dtype)
    for rows, width in product((1, 300), (3, 12, 48)):
        yield cases.quantized(rows, width, "int8", "uint8")
    for dtype, to in product((*_WORDS, *_FLOATS, "complex128"), repeat=2):
        if dtype == to or dtype != "complex128":
            yield cases.transpose((37, 70), dtype, to)


def _reductions() -> Iterator[Case]:
    for dtype, width in product((*_NUMBERS, "bool"), (1, 8)):
        reductions = ["add", "mul"] + ["mean"] * (dtype != "bool")
        reductions += ["min", "fmax"] * ("complex" not in dtype) + ["xor"] * ("int" in dtype)
        for reduce, way in product(reductions + ["xor"] * (dtype == "bool"), ("", "Segments")):
            yield cases.scatter(reduce, 50, 300, width, dtype, way)
        yield cases.scatter("add", 50, 300, width, dtype, "any order")
    for dtype in _WORDS:
        yield cases.scatter("max", 50, 300, 1, dtype, "arg")
    yield cases.scatter("add", 9001, 5000, 1, "int32", "in place")
    yield cases.wider_max(9001, 300, "int32", "uint64")
    yield from (cases.columns(size, dtype) for size in (49, 50, 52) for dtype in ("int8", "int64"))


def _segments() -> Iterator[Case]:
    yield cases.segments(500, 5000)
    yield cases.segments(500, 300_000)
    for dtype, width in product(_FLOATS, (1, 4, 8, 32)):
        for reduce in ("add", "mean", "max", "arg"):
            yield cases.gather_reduce(reduce, 50, 300, width, dtype)
        yield cases.softmax(50, 300, width, dtype)
        yield cases.gather_dot(50, 300, width, dtype)


def _as_in_numpy() -> Iterator[Case]:
    for dtype in (*_WORDS, *_FLOATS):
        yield cases.update(3000, dtype)
        yield cases.unique(400, dtype)
        yield cases.repeat(3000, 1, dtype)
    yield cases.repeat(300, 3, "int32")


def _sorts() -> Iterator[Case]:
    for dtype in (*_WORDS, "float32"):
        yield cases.sort((40, 90), dtype)
        yield cases.argsort((70_001,), dtype)
        yield cases.lexsort(6, 300, dtype)
        yield cases.top_k((3, 5001), 4, dtype)
        yield from (cases.argmin((9001, 20), axis, dtype) for axis in (0, 1))
    yield from (cases.sort((300,), dtype) for dtype in ("complex64", "complex128"))


def all_cases() -> Iterator[Case]:
    for group in (_moves, _reductions, _segments, _as_in_numpy, _sorts):
        yield from group()


def reachable_kernels(shape: str, lacks: frozenset[str]) -> set[str]:
    """Name the kernels that the cases must launch, on a device that lacks these aspects."""
    names = {kernel.name for kernel in FAMILIES[shape].values() if not kernel.requires & lacks}
    # pack_bits_16 needs no fp64 itself, but its only input is complex128, for which dpnp does.
    return names - {f"pack_bits_16_{shape}"} if "fp64" in lacks else names
