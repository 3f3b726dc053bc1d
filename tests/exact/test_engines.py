"""Each engine of scatter is forced, and is right. test_scatter.py does so on all kinds of input."""

import numpy as np

from dpops._ops.scatter.engines import ENGINES
from tests.support.data import values
from tests.support.engines import check_engines
from tests.support.mirror import Made

ON_CPU = {"store_in_order", "per_core", "in_result", "hot_cells", "per_window"}
ON_EITHER = {"gather_winners", "single_launch", "sort"}
REDUCTIONS = [
    ("set", "float32"),
    ("add", "float32"),
    ("mean", "float32"),
    ("max", "float32"),
    ("sub", "int32"),
    ("mean", "int32"),
    ("min", "int64"),
    ("max", "float64"),
]


def test_every_engine_gives_numpys_result(ops, rng):
    """One cell gets hundreds of updates, others get a few or none, and some are dropped."""
    ids, tried = np.minimum(rng.geometric(0.4, 900), 40) - 2, set()
    ids[ids < 0] = 30
    segments = Made("Segments", ids, 30, mode="drop")
    for reduce, dtype in REDUCTIONS:
        for width, include_self in ((1, True), (5, True), (1, False), (12, False)):
            x, updates = (values(rng, (rows, width), dtype, reduce) for rows in (30, ids.size))
            if reduce in ("min", "max") and x.itemsize == 8:  # Only the low halves will differ.
                updates = (rng.integers(0, 1 << 32, updates.shape) + (1023 << 52)).view(dtype)
            options = {"reduce": reduce, "include_self": include_self, "mode": "drop"}
            options["return_arg"] = reduce in ("set", "min", "max") and not include_self
            tried |= check_engines(ops, x, (ids,), updates, **options)
        tried |= check_engines(ops, x, (ids,), updates[0, 0, ...], reduce=reduce, mode="drop")
        tried |= check_engines(ops, x, segments, updates, ids, reduce=reduce, mode="drop")
    assert tried in (ON_CPU | ON_EITHER, {engine.name for engine in ENGINES} - ON_CPU)
