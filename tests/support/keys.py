"""Keys to sort, in the distributions that trouble sorts, and NumPy's answers for them."""

import numpy as np

from tests.support.mirror import assert_same

SPREADS = ("bits", "normal", "awkward", "few", "equal", "sorted", "reversed", "outlier", "clusters")


def _awkward(dtype):
    """NaN of either sign and with payloads, both zeros, subnormals, and the extremes."""
    if dtype.kind != "f":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, high - 1, high, high // 2, high // 2 + 1, 0, 1, 2], dtype)
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 1, limits.max, np.inf, np.nan]
    signalling = (np.array([np.inf], dtype).view(f"u{dtype.itemsize}") + 1).view(dtype)
    positive = np.concatenate([np.array(sizes, dtype), signalling]).view(f"u{dtype.itemsize}")
    return np.concatenate([positive, positive | positive.dtype.type(1 << limits.bits - 1)]).view(
        dtype
    )


def _any_bits(rng, size, dtype):
    return rng.integers(0, 256, size * dtype.itemsize, "uint8").view(dtype)


def _flat_keys(rng, size, dtype, spread):
    if spread in ("bits", "sorted", "reversed"):
        drawn = _any_bits(rng, size, dtype)
        return drawn if spread == "bits" else np.sort(drawn)[:: 1 if spread == "sorted" else -1]
    if spread == "normal":
        drawn = rng.standard_normal(size) * 300
        return (drawn if dtype.kind == "f" else drawn.astype("int64")).astype(dtype)
    if spread == "outlier":
        drawn = rng.integers(0, 100, size).astype(dtype)
        drawn[size // 3 : size // 3 + 1] = _awkward(dtype)[3 + (dtype.kind == "f")]
        return drawn
    if spread == "clusters":  # These differ only in a few bits, far apart, so a sort must recurse.
        word = np.dtype(f"u{dtype.itemsize}")
        return (_any_bits(rng, size, word) & np.array(0x8004_0020_0100_8407).astype(word)).view(
            dtype
        )
    pool = _awkward(dtype) if spread == "awkward" else _any_bits(rng, 7, dtype)
    return rng.choice(pool[: 1 if spread == "equal" else None], size)


def keys(rng, shape, dtype, spread=None):
    dtype, size = np.dtype(dtype), int(np.prod(shape))
    spread = spread or rng.choice(SPREADS)
    if dtype.kind == "b":
        drawn = _flat_keys(rng, size, np.dtype("int8"), spread) > 0
    elif dtype.kind == "c":
        drawn = _flat_keys(rng, 2 * size, np.dtype(dtype.char.lower()), spread).copy().view(dtype)
    else:
        drawn = _flat_keys(rng, size, dtype, spread)
    return drawn.reshape(shape).copy()


def stable_order(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    x, axis = (x.ravel(), 0) if axis is None else (np.atleast_1d(x), axis)
    backwards = np.argsort(np.flip(x, axis), axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(backwards, axis)


def assert_same_bits(actual, expected):
    """Each NaN must keep its sign and its payload."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_same(
        *[np.ascontiguousarray(each).reshape(-1).view("uint8") for each in (actual, expected)]
    )
