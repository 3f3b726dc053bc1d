"""Calls on made-up data, each with a reference that computes the same result in NumPy.

The values are small integers, so that a sum is the same in any order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import dpops

Array = np.ndarray[Any, Any]
_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "fmax": np.fmax,
    "xor": np.bitwise_xor,
}


class Case(NamedTuple):
    operation: str
    arrays: tuple[Array, ...]
    ours: Callable[..., Any]  # takes the arrays on the device, and calls dpops
    reference: Callable[..., Any]  # takes the arrays on the host, and gives the expected result
    tolerance: float = 0.0  # the relative error allowed
    detail: str = ""  # what tells this case from others in a report
    other_dtypes: tuple[str, ...] = ()  # what the device must support beside the arrays' dtypes

    def __str__(self) -> str:
        arrays = ", ".join(f"{array.dtype}{list(array.shape)}" for array in self.arrays[:4])
        return f"{self.operation}({arrays}) {self.detail}".strip()


def _ids(length: int, count: Any, seed: int = 1) -> Array:
    return np.asarray(np.random.default_rng(seed).integers(0, length, count))


def _data(shape: Any, dtype: str, seed: int = 2) -> Array:
    """Most values are 1, so that products stay small too."""
    choices = np.array([1] * 10 + [-1, -1, -1, 0, 2, 2]).astype(dtype)
    values: Array = choices[np.random.default_rng(seed).integers(0, 16, shape, "uint8")]
    return values


def _rounding(dtype: str) -> float:
    return 8 * float(np.finfo(dtype).eps) if np.dtype(dtype).kind in "fc" else 0.0


def _reduced(x: Array, ids: Array, updates: Array, reduce: str) -> Array:
    if reduce == "set":
        (result := x.copy())[ids] = updates
        return result
    wide = {"f": "float64", "c": "complex128", "u": "uint64", "i": "int64"}
    if reduce == "mean" and x.dtype == "uint64":  # A sum in uint64 would wrap.
        wide["u"] = "object"
    result = x.astype(wide.get(x.dtype.kind, x.dtype))
    _UFUNCS[reduce].at(result, ids, updates.astype(result.dtype))
    if reduce == "mean":
        counts = (np.bincount(ids, minlength=len(x)) + 1).astype(result.dtype)[:, None]
        result = result / counts if x.dtype.kind in "fc" else result // counts
    return result.astype(x.dtype)


def nonzero(shape: Any, dtype: str, index_dtype: str = "int64") -> Case:
    return Case(
        "nonzero",
        ((_data(shape, "int8") < 0).astype(dtype),),
        lambda x: dpops.nonzero(x, dtype=index_dtype),
        lambda x: np.argwhere(x).T.astype(index_dtype),
    )


def compress(rows: int, width: int, dtype: str) -> Case:
    arrays = _data(rows, "int8") < 0, _data((rows, width), dtype)
    return Case("compress", arrays, lambda c, x: dpops.compress(c, x, 0), lambda c, x: x[c])


def gather(rows: int, count: int, width: int, dtype: str, coordinates: int = 1) -> Case:
    x = _data((rows,) * coordinates + (width,), dtype)
    return Case(
        "gather_nd", (x, _ids(rows, (count, coordinates))), dpops.gather_nd, lambda x, i: x[(*i.T,)]
    )


def padding(count: int) -> Case:
    """Nothing can be gathered from an empty array, so the whole result is filled."""
    return Case(
        "gather_nd",
        (_data(0, "uint8"), _ids(5, (count, 1))),
        lambda x, ids: dpops.gather_nd(x, ids, mode="drop", fill_value=7),
        lambda x, ids: np.full(count, 7, "uint8"),
    )


def scatter(reduce: str, rows: int, count: int, width: int, dtype: str, way: str = "") -> Case:
    """`way` may be "in place", "any order", "one value", "arg" or "Segments"."""

    def ours(x: Any, ids: Any, updates: Any) -> Any:
        index = dpops.Segments(ids, rows) if way == "Segments" else (ids,)
        out = (x := dpops.concat([x])) if way == "in place" else None
        options: dict[str, Any] = {"deterministic": way != "any order", "return_arg": way == "arg"}
        options["reduce"] = reduce
        result: Any = dpops.scatter(x, index, updates, out=out, **options)
        return result[0] if way == "arg" else result

    updates = _data(() if way == "one value" else (count, width), dtype, 3)
    return Case(
        "scatter",
        (_data((rows, width), dtype), _ids(rows, count), updates),
        ours,
        lambda *arrays: _reduced(arrays[0], arrays[1], arrays[2], reduce),
        _rounding(dtype) if reduce == "mean" else 0.0,
        f"{reduce} {way}",
    )


def wider_max(rows: int, count: int, dtype: str, updates_dtype: str) -> Case:
    return Case(
        "scatter",
        (_data(rows, dtype), _ids(rows, count), _ids(3, count, 3).astype(updates_dtype)),
        lambda x, ids, updates: dpops.scatter(x, (ids,), updates, reduce="max"),
        lambda x, ids, updates: _reduced(x, ids, updates, "max"),
    )


def columns(size: int, dtype: str) -> Case:
    """Scatter by a Segments along the second axis of a new array of zeros."""

    def ours(ids: Any, updates: Any) -> Any:
        index = dpops.Segments(ids, size)
        return dpops.scatter((3, size), index, updates, reduce="add", axis=1, dtype=dtype)

    def reference(ids: Array, updates: Array) -> Array:
        return _reduced(np.zeros((size, 3), dtype), ids, updates.T, "add").T

    return Case("scatter", (_ids(size, 9000), _data((3, 9000), dtype)), ours, reference)


def concat(rows: int, widths: tuple[int, ...], dtype: str) -> Case:
    arrays = tuple([_data((rows, width), dtype, seed) for seed, width in enumerate(widths)])
    return Case("concat", arrays, lambda *xs: dpops.concat(xs, 1), lambda *xs: np.hstack(xs))


def quantized(rows: int, width: int, dtype: str, to: str) -> Case:
    return Case(
        "concat_quantized",
        tuple([(_data((rows, n * width), "int8") + 1).astype(dtype) for n in (1, 2)]),
        lambda *xs: dpops.concat_quantized(xs, [2, 3], axis=1, dtype=to),
        lambda a, b: np.hstack([2 * a, 3 * b]).astype(to),
        other_dtypes=(to,),
    )


def transpose(shape: tuple[int, int], dtype: str, to: str) -> Case:
    """Assign a transposed array, which is also cast to the dtype `to`."""
    return Case(
        "at",
        (_data(shape[::-1], to), np.abs(_data(shape, "int8")).astype(dtype)),
        lambda x, values: dpops.at(x)[...].set(values.T),
        lambda x, values: values.T.astype(x.dtype),
    )


def update(size: int, dtype: str) -> Case:
    return Case(
        "at",
        (_data(size, dtype), _data(size, "bool", 3)),
        lambda x, mask: dpops.at(x)[mask].add(1),
        lambda x, mask: x + mask,
    )


def _keys(shape: tuple[int, ...], dtype: str) -> Array:
    """Real ones vary in all their digits."""
    rng = np.random.default_rng(5)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    drawn = rng.standard_normal(shape)
    return (drawn.round() + 1j * drawn[::-1] if "complex" in dtype else drawn).astype(dtype)


def sort(shape: tuple[int, ...], dtype: str) -> Case:
    return Case("sort", (_keys(shape, dtype),), dpops.numpy.sort, np.sort)


def argsort(shape: tuple[int, ...], dtype: str) -> Case:
    arrays = (_keys(shape, dtype),)
    return Case("argsort", arrays, dpops.numpy.argsort, lambda x: x.argsort(kind="stable"))


def lexsort(columns: int, rows: int, dtype: str) -> Case:
    return Case("lexsort", (_data((columns, rows), dtype),), dpops.numpy.lexsort, np.lexsort)


def top_k(shape: tuple[int, ...], k: int, dtype: str) -> Case:
    return Case(
        "top_k",
        (_keys(shape, dtype),),
        lambda x: dpops.top_k(x, k, largest=False),
        lambda x: (np.sort(x)[..., :k], x.argsort(kind="stable")[..., :k]),
    )


def argmin(shape: tuple[int, ...], axis: int, dtype: str) -> Case:
    return Case(
        "argmin",
        (_keys(shape, dtype),),
        lambda x: dpops.numpy.argmin(x, axis, keepdims=True),
        lambda x: x.argmin(axis, keepdims=True),
    )


def unique(size: int, dtype: str) -> Case:
    options: dict[str, Any] = dict.fromkeys(
        ("return_index", "return_inverse", "return_counts"), True
    )
    return Case(
        "unique",
        (_ids(size // 4, size).astype(dtype),),
        lambda x: dpops.numpy.unique(x, **options),
        lambda x: np.unique(x, **options),
    )


def repeat(size: int, width: int, dtype: str) -> Case:
    return Case(
        "repeat",
        (_data((size, width), dtype), _ids(4, size)),
        lambda x, counts: dpops.numpy.repeat(x, counts, 0),
        lambda x, counts: np.repeat(x, counts, 0),
    )


def segments(size: int, count: int) -> Case:
    def ours(ids: Any, offsets: Any) -> Any:
        made = dpops.Segments(ids, size)
        return made.order, made.counts, dpops.Segments.from_offsets(offsets).ids

    counts = np.bincount(ids := _ids(size, count), minlength=size)
    return Case(
        "Segments",
        (ids, np.r_[0, counts.cumsum()]),
        ours,
        lambda ids, _: (ids.argsort(kind="stable"), counts, np.sort(ids)),
    )


def gather_reduce(reduce: str, rows: int, count: int, width: int, dtype: str) -> Case:
    """`reduce` may be "arg", for a max that also returns its winner. No segment is empty."""

    def ours(x: Any, indices: Any, ids: Any, weights: Any) -> Any:
        options: dict[str, Any] = {"reduce": reduction, "return_arg": reduce == "arg"}
        made = dpops.Segments(ids, rows)
        result: Any = dpops.gather_reduce(x, indices, made, weights=weights, **options)
        return result[0] if reduce == "arg" else result

    def reference(x: Array, indices: Array, ids: Array, weights: Array) -> Array:
        messages = x[indices] * weights[:, None]
        if reduction == "max":
            return _reduced(np.full_like(x, -np.inf), ids, messages, "max")
        counts = np.bincount(ids)[:, None] if reduce == "mean" else 1
        return (_reduced(np.zeros_like(x), ids, messages, "add") / counts).astype(dtype)

    reduction, ids = reduce.replace("arg", "max"), np.arange(count) * rows // count
    arrays = _data((rows, width), dtype), _ids(rows, count), ids, _data(count, dtype)
    tolerance = _rounding(dtype) if reduce == "mean" else 0.0
    return Case("gather_reduce", arrays, ours, reference, tolerance, reduce)


def softmax(size: int, count: int, width: int, dtype: str) -> Case:
    def reference(x: Array, ids: Array) -> Array:
        terms = np.exp(x.astype("float64"))
        totals = _reduced(np.zeros((size, width)), ids, terms, "add")
        result: Array = (terms / totals[ids]).astype(dtype)
        return result

    return Case(
        "segment_softmax",
        (_data((count, width), dtype), _ids(size, count)),
        lambda x, ids: dpops.segment_softmax(x, dpops.Segments(ids, size)),
        reference,
        2 * _rounding(dtype),
    )


def gather_dot(rows: int, count: int, width: int, dtype: str) -> Case:
    return Case(
        "gather_dot",
        (_data((rows, width), dtype), _ids(rows, count), _ids(rows, count, 4)),
        lambda x, i, j: dpops.gather_dot(x, i, x, j),
        lambda x, i, j: (x[i] * x[j]).sum(-1),
    )
