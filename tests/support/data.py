"""Test arrays: every dtype, awkward values and awkward layouts."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.support.mirror import POISON

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]
ORDERING = ["min", "max", "fmin", "fmax"]
BITWISE = ["and", "or", "xor"]
REDUCTIONS = ["set", "add", "sub", "mul", *ORDERING, "mean", *BITWISE]

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def is_defined(reduce, dtype):
    kind = np.dtype(dtype).kind
    if reduce in BITWISE:
        return kind in "biu"
    return not ((kind == "c" and reduce in ORDERING) or (kind == "b" and reduce == "mean"))


def values(rng, shape, dtype, reduce="set"):
    """Values for which this reduction is exact in any order, so results compare with ==."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(
            rng.random(shape) < {"mul": 0.9, "and": 0.9, "add": 0.1, "or": 0.1}.get(reduce, 0.5)
        )
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        drawn = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        if reduce in ("and", "or"):  # or every bit would soon be alike
            one_bit = np.left_shift(1, drawn % 61, dtype="int64", casting="unsafe").astype(dtype)
            return np.asarray(~one_bit if reduce == "and" else one_bit)
        return np.asarray(drawn | dtype.type(reduce == "mul"))  # odd factors never reach 0
    if reduce == "mul":
        units = [1, -1, 1j, -1j] if dtype.kind == "c" else [1, -1]
        scale = rng.choice([1, 2, 0.5], shape, p=[0.98, 0.01, 0.01])
        return np.asarray(rng.choice(units, shape) * scale).astype(dtype)
    drawn = np.asarray(rng.integers(-20, 20, shape) / 4).astype(dtype)
    if dtype.kind == "c":
        drawn += 1j * rng.integers(-20, 20, shape)
    elif reduce in ("set", *ORDERING):
        special = rng.choice([np.nan, np.inf, -np.inf, -0.0], shape)
        drawn = np.where(rng.random(shape) < 0.1, special, drawn).astype(dtype)
    return drawn


def guarded(array, before=3):
    """A contiguous copy at an odd offset, between guard bytes."""
    memory = np.full((array.size + before + 16) * array.itemsize, POISON, np.uint8).view(
        array.dtype
    )
    view = memory[before : before + array.size].reshape(array.shape)
    view[...] = array
    return view


def relaid(rng, array):
    """The same values between guard bytes: contiguous, or transposed, strided and reversed."""
    if rng.random() < 0.5 or not array.ndim:
        return guarded(array, int(rng.choice([0, 0, 1, 3, 16])))
    order = rng.permutation(array.ndim) if rng.random() < 0.4 else np.arange(array.ndim)
    steps = rng.choice([1, 1, 1, 2, -1, -3], array.ndim)
    shape = [array.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps, strict=True)]
    view = guarded(np.ones(shape, array.dtype))[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(array.shape[axis]) for axis in order)].transpose(np.argsort(order))
    view[...] = array
    return view


def maybe_broadcast(rng, array):
    """Sometimes, a view that repeats its first slice along some axes."""
    if rng.random() < 0.8 or not array.ndim:
        return array
    first = tuple(slice(1 if rng.random() < 0.5 else None) for _ in array.shape)
    return np.broadcast_to(array[first], array.shape)


def shapes(min_rank=0, max_rank=4):
    lengths = st.sampled_from([3, 1, 2, 2, 4, 5, 3, 2, 8, 1, 4, 0])
    return st.lists(lengths, min_size=min_rank, max_size=max_rank).map(tuple)
