"""Each public function once, against NumPy. This is the heart of the quick tier."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.runtime.released import recorded
from tests.support import oracles, segments
from tests.support.mirror import Made, assert_same

ROWS, WIDTH, GROUPS = 3000, 8, 70
# These launch no kernel. tests/patch, tests/runtime/test_pool.py and test_segments.py cover them.
WITHOUT_KERNELS = {
    "at",
    "Segments.size",
    "patch_dpnp",
    "unpatch_dpnp",
    "pool_limit",
    "pool_size",
    "release_pool",
    "set_pool_limit",
}
UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}
CHECKS = {}


def checks(*names):
    def register(check):
        CHECKS.update(dict.fromkeys(names, check))
        return check

    return register


@pytest.fixture
def data(rng):
    """The numbers are small integers, so that a sum is the same in any order."""
    ids = rng.integers(0, GROUPS, ROWS)
    return SimpleNamespace(
        x=rng.integers(-9, 9, (ROWS, WIDTH)).astype("float32"),
        table=rng.integers(-9, 9, (GROUPS, WIDTH)).astype("float32"),
        ids=ids,
        columns=rng.integers(0, WIDTH, (ROWS, 3)),
        mask=rng.random(ROWS) < 0.3,
        groups=Made("Segments", ids, GROUPS),
    )


@checks("nonzero")
def _(ops, d, name):
    assert_same(ops.nonzero(d.x > 5), oracles.nonzero(d.x > 5))


@checks("compress")
def _(ops, d, name):
    assert_same(ops.compress(d.mask, d.x, 0), d.x[d.mask])


@checks("gather_nd")
def _(ops, d, name):
    assert_same(ops.gather_nd(d.table, (d.ids,)), d.table[d.ids])


@checks("gather_elements")
def _(ops, d, name):
    assert_same(ops.gather_elements(d.x, d.columns, axis=1), np.take_along_axis(d.x, d.columns, 1))


@checks("scatter")
def _(ops, d, name):
    for reduce in ("set", "add", "mean", "max"):
        expected = oracles.scatter(d.table, (d.ids,), d.x, reduce=reduce)
        assert_same(ops.scatter(d.table, (d.ids,), d.x, reduce=reduce), expected)


@checks("scatter_elements")
def _(ops, d, name):
    arguments, options = (d.x[:300], d.columns[:300], d.x[:300, :3]), {"reduce": "add", "axis": 1}
    expected = oracles.scatter_elements(*arguments, **options)
    assert_same(ops.scatter_elements(*arguments, **options), expected)


@checks("concat")
def _(ops, d, name):
    for axis, arrays in ((0, [d.x, d.table]), (1, [d.x[:, :3], d.x, d.x[::-1, ::2]] * 2)):
        assert_same(ops.concat(arrays, axis), np.concatenate(arrays, axis))


@checks("concat_quantized")
def _(ops, d, name):
    arguments = [d.x.astype("int8"), d.table.astype("int8")], [0.3, 1.7]
    assert_same(ops.concat_quantized(*arguments), oracles.concat_quantized(*arguments))


@checks("Segments", *(f"Segments.{name}" for name in ("ids", "order", "offsets", "counts")))
def _(ops, d, name):
    counts = np.bincount(d.ids, minlength=GROUPS)
    expected = d.ids, np.argsort(d.ids, kind="stable"), np.append(0, counts.cumsum()), counts
    assert_same(ops.attributes(d.groups, "ids", "order", "offsets", "counts"), expected)


@checks("Segments.from_offsets")
def _(ops, d, name):
    made = Made(name, np.array([0, 5, 5, ROWS]))
    assert_same(ops.attributes(made, "ids"), (np.repeat([0, 2], [5, ROWS - 5]),))


@checks("segment_reduce")
def _(ops, d, name):
    np.maximum.at(expected := np.full_like(d.table, -99), d.ids, d.x)
    assert_same(ops.segment_reduce(d.x, d.groups, reduce="max", fill_value=-99), expected)


@checks("gather_reduce")
def _(ops, d, name):
    np.add.at(expected := np.zeros_like(d.table), d.ids, d.table[d.ids[::-1]])
    assert_same(ops.gather_reduce(d.table, d.ids[::-1], d.groups), expected)


@checks("segment_softmax")
def _(ops, d, name):
    expected = segments.softmax(d.x, d.ids, GROUPS, log=False)
    np.testing.assert_allclose(ops.segment_softmax(d.x, d.groups), expected, 1e-5)


@checks("gather_dot")
def _(ops, d, name):
    expected = (d.table[d.ids] * d.x[d.ids[::-1]]).sum(1) + 0
    assert_same(ops.gather_dot(d.table, d.ids, d.x, d.ids[::-1]), expected)


@checks("at[].get")
def _(ops, d, name):
    for index in (d.ids, d.mask, np.s_[::-3, 1:], (d.ids, slice(2, None))):
        assert_same(ops.at(d.x, index, "get"), d.x[index])


@checks("at[].set", *(f"at[].{method}" for method in UFUNCS))
def _(ops, d, name):
    method = name.removeprefix("at[].")
    for index in (d.ids[:100], d.mask, np.s_[::-3, 1:]):
        expected = d.x.copy()
        if method == "set":
            expected[index] = 2
        else:
            UFUNCS[method].at(expected, index, 2)
        assert_same(ops.at(d.x, index, method, 2), expected)


NUMPY_ARGUMENTS = {
    "argwhere": lambda d: (d.x > 5,),
    "bincount": lambda d: (d.ids,),
    "concatenate": lambda d: ([d.x, d.table],),
    "flatnonzero": lambda d: (d.x > 5,),
    "nonzero": lambda d: (d.x > 5,),
    "repeat": lambda d: (d.x, d.ids % 3, 0),
    "stack": lambda d: ([d.x, d.x[::-1]], 1),
    "take": lambda d: (d.table, d.ids, 0),
    "take_along_axis": lambda d: (d.x, d.columns, 1),
    "unique": lambda d: (d.ids * 1001, True, True, True),
    "sort": lambda d: (d.x, None),
    "argsort": lambda d: (d.x, 0, "stable"),
    "lexsort": lambda d: ((d.ids, d.x[:, 0]),),
    "argmin": lambda d: (d.x, 1),
    "argmax": lambda d: (d.x, 0),
    "concat": lambda d: ([d.x, d.table],),
    "compress": lambda d: (d.mask, d.x, 0),
}


@checks(*(f"numpy.{function}" for function in NUMPY_ARGUMENTS))
def _(ops, d, name):
    function = name.removeprefix("numpy.")
    arguments = NUMPY_ARGUMENTS[function](d)
    expected = getattr(np, "concatenate" if function == "concat" else function)(*arguments)
    assert_same(ops.numpy(function, *arguments), expected)


@checks(*(f"numpy.unique_{part}" for part in ("values", "counts", "inverse", "all")))
def _(ops, d, name):
    x = np.where(d.mask, np.nan, d.x[:, 0])
    found = np.unique(x, True, True, True, equal_nan=False)
    parts = {"values": found[0], "counts": found[::3], "inverse": found[::2], "all": found}
    assert_same(ops.numpy(name.removeprefix("numpy."), x), parts[name.rpartition("_")[2]])


@checks("numpy.partition", "numpy.argpartition")
def _(ops, d, name):
    result = ops.numpy(name.removeprefix("numpy."), d.x, 700, 0)
    values = np.take_along_axis(d.x, result, 0) if "arg" in name else result
    assert_same(np.sort(values[:700], 0), np.sort(d.x, 0)[:700])


@checks("top_k")
def _(ops, d, name):
    order = np.argsort(-d.x, 0, "stable")[:5]
    assert_same(ops.top_k(d.x, 5, axis=0), (np.take_along_axis(d.x, order, 0), order))


@checks("numpy.put_along_axis")
def _(ops, d, name):
    np.put_along_axis(expected := d.x.copy(), d.columns, d.x[:, :3] + 20, 1)
    values = d.x[:, :3] + 20
    assert_same(ops.numpy("put_along_axis", d.x, d.columns, values, 1, changes=d.x), expected)


@pytest.mark.parametrize("name", sorted(recorded().keys() - WITHOUT_KERNELS))
def test_a_public_function_gives_numpys_result(ops, data, name):
    """A released name with no check fails here."""
    CHECKS[name](ops, data, name)
