"""Segments to test with, and NumPy's and SciPy's answers for them."""

import numpy as np
import scipy.special

from tests.support.data import relaid
from tests.support.mirror import Made

SKEWS = ["uniform", "sorted", "zipf", "half in one", "sparse", "offsets", "dropping"]


def drawn_segments(rng, count, size, skew):
    """The Segments, and its ids with `size` for a dropped position."""
    ids = rng.integers(0, size, count)
    if skew in ("zipf", "offsets"):
        ids = (rng.zipf(1.3, count) - 1) % size
    elif skew == "half in one":
        ids[rng.random(count) < 0.5] = size // 2
    elif skew == "sparse":
        ids = rng.choice(rng.integers(0, size, 3), count)
    if skew in ("sorted", "offsets") or rng.random() < 0.2:
        ids.sort()
    dtype = rng.choice(["int64", "int32", "uint32"])
    if skew == "offsets":
        offsets = np.searchsorted(ids, np.arange(size + 1)).astype(dtype)
        return Made("Segments.from_offsets", relaid(rng, offsets)), ids
    if skew == "dropping":
        ids[rng.random(count) < rng.choice([0.1, 0.9])] = size
    mode = "drop" if skew == "dropping" else "raise"
    return Made("Segments", relaid(rng, ids.astype(dtype)), size, mode=mode), ids


def members(ids, size):
    """Each segment that has positions, with them."""
    order = np.argsort(ids, kind="stable")
    own, starts = np.unique(ids[order], return_index=True)
    return [pair for pair in zip(own, np.split(order, starts[1:]), strict=False) if pair[0] < size]


def reduced(x, ids, size, reduce, fill_value=0):
    """For floats, with the winning positions. Sums are float64's, rounded once."""
    result = np.full((size, *x.shape[1:]), fill_value, x.dtype)
    arg = np.full(result.shape, len(ids))
    for segment, positions in members(ids, size):
        rows = x[positions]
        if reduce in ("min", "max"):
            winners = getattr(np, f"arg{reduce}")(rows, 0, keepdims=True)
            result[segment] = np.take_along_axis(rows, winners, 0)[0]
            arg[segment] = positions[winners[0]]
        else:
            total = np.add.accumulate(rows, 0, "float64")[-1]  # `sum` may start from +0.0
            own = np.promote_types(x.dtype, "float32").type
            result[segment] = own(total) / own(len(rows)) if reduce == "mean" else total
    return result, arg


def softmax(x, ids, size, log):
    result = np.full(x.shape, -np.inf if log else 0.0)
    for _, positions in members(ids, size):
        rows = x[positions].astype("float64")
        with np.errstate(all="ignore"):
            own = scipy.special.softmax(rows, 0)
            logs = np.where(np.isnan(own), np.nan, scipy.special.log_softmax(rows, 0))
        result[positions] = logs if log else own
    return result
