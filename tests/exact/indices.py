"""Strategies for the indices and rules that gather and scatter share."""

import numpy as np
from hypothesis import strategies as st

from tests.support.data import INTEGERS, maybe_broadcast, relaid, shapes

_INDEX_DTYPES = st.sampled_from(["int64"] * 4 + ["int32"] * 3 + INTEGERS)
_RULES = st.fixed_dictionaries(
    {
        "mode": st.sampled_from(["raise", "drop", "clip", "wrap", "fill"]),
        "wrap_negative": st.booleans(),
    }
)


def _indices(rng, shape, length, dtype, rules):
    spread = 2 * length + 2 if rng.random() < (0.05 if rules["mode"] == "raise" else 0.6) else 0
    low = -length if rules["wrap_negative"] else 0
    low = 0 if dtype.startswith("u") else low - spread
    return np.asarray(rng.integers(low, max(length + spread, 1), shape)).astype(dtype)


@st.composite
def nd_indices(draw, rng, shape):
    batch_dims = draw(st.integers(0, min(2, len(shape))))
    axis = draw(st.integers(batch_dims, max(batch_dims, len(shape) - 1)))
    count = draw(st.sampled_from([*range(1, len(shape) - axis + 1), 0]))
    index_shape = shape[:batch_dims] + draw(shapes(max_rank=3 - batch_dims))
    if shape and not (index_shape or count):
        index_shape = (1,)  # indices of shape (0,) are no points, not one point of no coordinates
    rules = draw(_RULES) | {"batch_dims": batch_dims}
    if axis < len(shape):
        rules["axis"] = axis - draw(st.sampled_from([0, len(shape)]))
    lengths = shape[axis : axis + count]
    if count and draw(st.booleans()):
        own_shapes = [index_shape] + [
            tuple(n if rng.random() < 0.8 else 1 for n in index_shape) for _ in lengths[1:]
        ]
        pairs = zip(own_shapes, lengths, strict=True)
        arrays = [_indices(rng, own, n, draw(_INDEX_DTYPES), rules) for own, n in pairs]
        return tuple(relaid(rng, array) for array in arrays), rules
    stacked = np.empty((*index_shape, count), draw(_INDEX_DTYPES))
    for number, length in enumerate(lengths):
        stacked[..., number] = _indices(rng, index_shape, length, stacked.dtype.name, rules)
    return maybe_broadcast(rng, relaid(rng, stacked)), rules


@st.composite
def element_indices(draw, rng, shape):
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    own = [n if rng.random() < 0.7 else int(rng.integers(0, n + 1)) for n in shape]
    own[axis] = draw(st.integers(0, 9))
    rules = draw(_RULES) | {"axis": axis}
    indices = _indices(rng, own, shape[axis], draw(_INDEX_DTYPES), rules)
    return maybe_broadcast(rng, relaid(rng, indices)), rules
