"""Seeded calls of dpnp, with the patch and without, must give the same outcome.

An outcome is the values, dtype, memory order, queue and USM type of each result and of the array
that is written, or the type of the error. Some of the calls are invalid on purpose.
"""

import zlib
from types import SimpleNamespace

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._patch.install import start_report
from dpops._sycl.devices import describe, queue_for
from tests.support.lacking import is_lacking

pytestmark = pytest.mark.filterwarnings("ignore")
DRAWS = 30
IS_OLD = dpnp.__version__.startswith("0.15")
DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex64"]
# `x` is the data, and is written. `i` and `j` are indices that may be out of range, and `p` has no
# repeats. `m` is a mask of all of `x`, and `r` of its first axis. `y` is like `x`.
LINES = [
    *("x[i]", "x[i, j]", "x[:, i]", "x[..., i]", "x[1:, i, None]", "x[0, :, i]", "x[i, 0, j]"),
    *("x[i, :, j]", "x[m]", "x[r]", "x[r, ::-1]", "x[r, 0]", "x[r, i[:1]]", "x[host(i)]"),
    *("x[host(i).tolist()]", "x[host(m)]", "x[i[0]]", "x[i, 9]", "x[i * 0.5]", "x[k]", "x[m[1:]]"),
    *("x[p] = number", "x[p] = y[p]", "x[m] = number", "x[m] = other[m]", "x[r] = y[0]"),
    *("x[..., p[:1]] = other[..., :1]", "x[p] = host(y[0])", "x[p] = y[None, p]", "x[i] = y[0]"),
    *("xp.nonzero(x)", "xp.where(m)", "x.nonzero()", "xp.flatnonzero(x)", "xp.argwhere(x)"),
    *(
        "xp.take(x, i, axis=axis, mode=mode)",
        "x.take(i)",
        "xp.take(x, i, 0)",
        "xp.take(x, k, axis=axis)",
    ),
    *("xp.take(x, p, axis=0, out=y[: len(p)])", "xp.take_along_axis(x, k, axis)"),
    *("xp.take_along_axis(x, k[:1], axis=axis, mode=mode)", "xp.put(x, p, number, axis=axis)"),
    *("x.put(p, other.ravel()[p], mode=mode)", "xp.put_along_axis(x, k, number, axis)"),
    *("xp.compress(r, x, axis)", "xp.extract(other, x)", "xp.place(x, m, other.ravel()[:3])"),
    *("xp.place(x, m, number)", "xp.putmask(x, m, y)"),
    *(
        "xp.concatenate([x, other], axis=axis)",
        "xp.concatenate((x, y), dtype='c8')",
        "xp.concat([x, 1])",
    ),
    *(
        "xp.concatenate([x[:1], x[1:]], out=y)",
        "xp.stack([x, other], axis=axis)",
        "xp.hstack([x, y])",
    ),
    *("xp.vstack([x, y])", "xp.column_stack([x, y])", "xp.append(x, other, axis)"),
    *("xp.repeat(x, 2, axis)", "x.repeat(abs(k.ravel()[: len(x)]), 0)", "xp.repeat(x, i, axis)"),
    *(
        "xp.tile(x, (2, 1))",
        "xp.tile(x, 3)",
        "xp.tile(x, 1 + (axis == 0))",
        "x.take(9)",
        "xp.bincount(abs(i), minlength=4)",
        "xp.bincount(i)",
    ),
    *(
        "xp.bincount(p, weights=x.ravel()[p])",
        "xp.unique(x, True, True, True, axis)",
        "xp.unique(x)",
    ),
    *("xp.unique_all(x)", "xp.unique_counts(x)", "xp.sort(x, axis)", "x.sort(axis)"),
    *(
        "xp.argsort(x, axis, descending=True)",
        "x.argsort(kind='quicksort')",
        "xp.sort(x, order='a')",
    ),
    *(
        "xp.sort(xp.partition(x, 1, axis), axis)",
        "xp.argmin(x, axis, keepdims=True)",
        "x.argmax(axis)",
    ),
    *("xp.median(x, axis)", "xp.delete(x, p, 0)"),
]
# These are ours only for large arrays.
LARGE_LINES = [
    *(
        "x.copy()",
        "xp.copy(x, order)",
        "x.astype(other.dtype, order)",
        "x.astype(x.dtype, copy=False)",
    ),
    *("x.astype(float)", "xp.ascontiguousarray(x)", "xp.roll(x, -7, axis)", "x[...] = other"),
    *(
        "x[:] = number",
        "x[::-1] = x",
        "xp.pad(x, 1)",
        "xp.isin(y, x)",
        "xp.copy(x, usm_type='host')",
    ),
]
# The patch must leave these to dpnp every time.
NEVER_OURS = {"x[i, :, j]", "x[i[0]]", "x[i, 9]", "x[i * 0.5]", "x[m[1:]]", "xp.concat([x, 1])"}
NEVER_OURS |= {"xp.take(x, i, 0)", "x.argsort(kind='quicksort')", "xp.sort(x, order='a')"}
NEVER_OURS |= {
    "x[host(i).tolist()]",
    "xp.repeat(x, i, axis)",
    "x.astype(float)",
    "x.astype(x.dtype, copy=False)",
    "xp.copy(x, usm_type='host')",
}


@pytest.fixture(scope="module")
def queues():
    return [queue_for(), dpctl.SyclQueue(queue_for().sycl_context, queue_for().sycl_device)]


def draw_names(seed, queues, is_large):
    rng, lacks = np.random.default_rng(seed), describe(queues[0].sycl_device).lacks
    shape = [*rng.integers(2, 6, rng.choice([1, 2, 2, 3, 3]))]
    shape[0] *= 2**17 // np.prod(shape) + 1 if is_large else 1
    queue, dtypes = (
        queues[rng.integers(2)],
        [each for each in DTYPES if not is_lacking(each, lacks)],
    )

    def place(array):
        own_queue = queues[0] if rng.random() < 0.01 else queue
        usm_type = str(rng.choice(["device", "device", "shared", "host"]))
        layout = rng.choice(["C", "C", "F", "reversed", "strided"])
        if layout == "strided":
            array = array.repeat(2, -1)
        array = np.asarray(
            array[::-1] if layout == "reversed" else array, order="CF"[int(layout == "F")]
        )
        placed = dpnp.asarray(array.copy("K"), sycl_queue=own_queue, usm_type=usm_type)
        return {"reversed": placed[::-1], "strided": placed[..., ::2]}.get(layout, placed)

    dtype, other_dtype = rng.choice(dtypes, 2)
    index_dtype, reach = rng.choice(["int64", "int32"]), rng.choice([2, 8])
    arrays = SimpleNamespace(
        x=rng.integers(0, 4, shape).astype(dtype),
        y=rng.integers(0, 9, shape).astype(dtype),
        other=(rng.integers(0, 9, shape) / 3).astype(other_dtype),
        i=rng.integers(-reach, reach, 5).astype(index_dtype),
        j=rng.integers(-reach, reach, (2, 1)),
        k=rng.integers(-reach, reach, shape).astype(index_dtype),
        p=rng.permutation(shape[0])[:3],
        m=rng.random(shape) < 0.6,
        r=rng.random(shape[0]) < 0.7,
    )
    choices = {
        "axis": [0, 0, -1, -1, 1, None, None, 3],
        "mode": ["wrap", "wrap", "clip", "clip", "raise"],
        "number": [1, 2.5, True, np.int8(3), 300, [1.5], 1e300],
        "order": "CFAK",
    }
    names = {name: place(array) for name, array in vars(arrays).items()}
    names["x"].flags.writable = rng.random() < 0.93
    names |= {name: options[rng.integers(len(options))] for name, options in choices.items()}
    return names | {"xp": dpnp, "host": dpnp.asnumpy}


def described(value, names):
    if isinstance(value, tuple):
        return type(value), [described(each, names) for each in value]
    if not isinstance(value, dpnp.ndarray):
        return type(value), value
    is_view = [
        name for name in "xy" if value.get_array().usm_data is names[name].get_array().usm_data
    ]
    flags = value.flags.c_contiguous, value.flags.f_contiguous, value.flags.writable
    facts = type(value), value.shape, value.dtype, flags, value.sycl_queue, value.usm_type, is_view
    return facts, zlib.crc32(value.asnumpy().tobytes())


def outcome(line, names):
    try:
        result = eval(compile(line, "", "exec" if " = " in line else "eval"), names)
    except Exception as error:
        result = type(error)
    else:
        result = described(result, names)
    return result, described((names["x"], names["y"]), names)


def is_known(line):
    """Whether this version of dpnp has the line's functions."""
    names = compile(line, "", "exec").co_names
    return all(hasattr(dpnp, name) for name in names if f"xp.{name}(" in line)


@pytest.mark.parametrize("line", [*filter(is_known, LINES + LARGE_LINES)])
def test_the_patch_changes_no_outcome(queues, line):
    is_large, served = line in LARGE_LINES, 0
    for draw in range(DRAWS // 3 if is_large else DRAWS):
        seed = [zlib.crc32(line.encode()), draw]
        expected, names = (
            outcome(line, draw_names(seed, queues, is_large)),
            draw_names(seed, queues, is_large),
        )
        with dpops.patch_dpnp():
            report = start_report()
            actual = outcome(line, names)
        served += report.calls.total()
        # The patch serves some calls that dpnp has not implemented.
        is_unimplemented = expected[0] is NotImplementedError or (
            "partition" in line and expected[0] is TypeError
        )
        if not (is_unimplemented and report.calls):
            assert actual == expected, {
                name: getattr(names[name], "dtype", names[name])
                for name in ("x", "other", "axis", "number")
            }
    assert bool(served) != (line in NEVER_OURS) or IS_OLD
