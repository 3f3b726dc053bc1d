"""A broadcast of 10^12 elements takes no memory. A call on it answers or refuses at once."""

import dpnp
import numpy as np
import pytest

import dpops

SIDE = 10**6
SIZE = SIDE**2


def evaluate(call):
    def vast(*shape, dtype="int32"):
        """Its last axis is real if it can be, so that one stride does not walk it."""
        row = dpnp.ones(shape[-1] if shape[-1] <= SIDE else 1, dtype=dtype)
        return dpnp.broadcast_to(row, shape)

    names = {"vast": vast, "x": dpnp.ones(3, dtype="int32"), "np": np, "SIDE": SIDE, "SIZE": SIZE}
    public = {name: getattr(dpops, name) for name in dpops.__all__}
    return eval(call, public | names | {"dp": dpops.numpy, "empty": dpnp.empty})


@pytest.mark.parametrize(
    "call",
    [
        "dp.bincount(vast(SIZE))",
        "dp.bincount(vast(SIZE, dtype='uint8'), size=3)",
        "dp.unique(vast(SIZE))",
        "dp.unique(vast(SIDE, SIDE))",
        "dp.unique(vast(4, SIZE), axis=0)",
        "dp.sort(vast(SIDE, SIDE))",
        "dp.argmin(vast(SIZE))",
        "dp.lexsort(vast(SIZE, 2))",
        "top_k(vast(SIZE), 1)",
        "dp.flatnonzero(vast(SIDE, SIDE))",
        "dp.repeat(x, np.broadcast_to(1, SIZE), size=2)",
        "nonzero(vast(SIZE // 8), size=1)",
        "compress(vast(SIZE), x)",
        "at(x)[range(SIZE)].get()",
        "at(x)[vast(SIZE)].add(1)",
        "at(x)[np.broadcast_to(True, SIZE)].set([1, 2])",
    ],
)
def test_a_call_that_would_read_it_all_is_refused(call):
    with pytest.raises(MemoryError, match=r"\d"):
        evaluate(call)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("dp.take(vast(SIDE, SIDE), [5, SIZE - 1])", (2,)),
        ("dp.repeat(vast(SIDE, SIDE), 2, size=3)", (3,)),
        ("dp.repeat(vast(SIDE, SIDE), 0)", (0,)),
        ("compress([1, 0, 1], vast(SIDE, SIDE))", (2,)),
        ("compress([1, 0, 1], empty((SIZE, 3, 0), dtype='int32'), 1)", (SIZE, 2, 0)),
    ],
)
def test_a_call_that_reads_little_of_it_answers(call, shape):
    result = evaluate(call)
    assert result.shape == shape
    assert (dpnp.asnumpy(result) == 1).all()
