"""The launches, waits and scratch of typical calls."""

import logging

import numpy as np
import pytest

from tests.support.data import DTYPES, ORDERING, REDUCTIONS, is_defined
from tests.support.sketch import array

x, ids, mask = array(1000), array(1000, "int64"), array(1000, bool)
table, cache, step = (
    array((5000, 64)),
    array((8, 4, 512, 64), "float16"),
    array((8, 4, 64), "float16"),
)
rows, target = array((1000, 64)), array(1000)

SMALL_STATES = 2 << 20
# Each with whether it waits.
SMALL_CALLS = {
    "nonzero": (True, "nonzero", mask, {}),
    "nonzero in 3-D": (True, "nonzero", array((10, 20, 30)), {"return_count": True}),
    "nonzero with size": (False, "nonzero", mask, {"size": 100, "return_count": True}),
    "compress": (True, "compress", mask, x, {}),
    "compress rows": (True, "compress", mask, rows[:, :5], 0, {}),
    "compress columns": (False, "compress", mask, array((4, 1000)), 1, {"size": 50}),
    "gather": (True, "gather_nd", x, (ids,), {}),
    "gather rows into out": (True, "gather_nd", table, (ids,), {"out": rows}),
    "gather with fill": (False, "gather_nd", table, (ids,), {"mode": "fill", "fill_value": 1.5}),
    "gather at a list": (True, "gather_nd", table, [[1, 2], [3, 4]], {}),
    "gather elements": (True, "gather_elements", rows, array((1000, 2), "int32"), {"axis": 1}),
    "scatter": (True, "scatter", x, (ids,), target, {}),
    "scatter into zeros": (True, "scatter", (777,), (ids,), x, {"reduce": "add"}),
    "scatter a scalar": (False, "scatter", x, (ids,), 1, {"mode": "drop"}),
    "scatter in place": (True, "scatter", target, (ids,), x, {"out": target}),
    "scatter into out": (True, "scatter", x, (ids,), x, {"out": target}),
    "write a cache": (
        True,
        "scatter",
        cache,
        (ids[:8],),
        step,
        {"batch_dims": 1, "axis": 2, "out": cache},
    ),
    "add rows in place": (True, "scatter", table, (ids,), rows, {"reduce": "add", "out": table}),
    "concat": (False, "concat", [x, x], {}),
    "concat many": (False, "concat", [x] * 2000, {}),
    "concat strided": (False, "concat", [rows[::2, ::2], rows[::-1, 32:]], {}),
    "concat into a strided out": (False, "concat", [x, x], {"out": array(4000)[::2]}),
    "concat with a cast": (False, "concat", [ids, mask] * 500, {"dtype": "float32"}),
}


@pytest.mark.parametrize("name", SMALL_CALLS)
def test_a_small_call_is_one_launch_with_little_scratch(plan_of, name):
    waits, *call, options = SMALL_CALLS[name]
    plan = plan_of(*call, **options)
    assert len(plan.launches) == 1, plan
    assert plan.scratch_bytes <= (
        SMALL_STATES if "reduce" in options and plan_of.profile == "cpu" else 0
    )
    assert [stage.waits for stage in plan.stages] == [waits]


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", ["set", "add", "sub", "mean", *ORDERING])
def test_every_small_common_reduction_is_one_launch(plan_of, reduce, include_self):
    for dtype in ("float16", "float32", "float64", "int32", "int64"):
        values = array(1000, dtype)
        for out in (None, values):
            options = {"reduce": reduce, "include_self": include_self, "out": out}
            plan = plan_of("scatter", values, (ids,), values.copy(), **options)
            assert len(plan.launches) == 1, plan
            assert plan.scratch_bytes <= (64 << 10 if plan_of.profile == "cpu" else 0)


def test_every_reduction_of_every_dtype_has_kernels_for_many_updates(plan_of):
    many = array(50_000, "int64")
    for reduce in REDUCTIONS:
        for dtype in (dtype for dtype in DTYPES if is_defined(reduce, dtype)):
            options = {"reduce": reduce, "return_arg": reduce in ORDERING and dtype[0] == "u"}
            plan = plan_of("scatter", (99,), (many,), array(50_000, dtype), dtype=dtype, **options)
            assert plan.results[0][1:] == ((99,), np.dtype(dtype).char)


@pytest.mark.parametrize(
    ("cells", "width", "options", "on_cpu", "on_gpu"),
    [
        (10**5, 1, {}, "store_in_order", "gather_winners"),
        (10**5, 64, {}, "gather_winners", "gather_winners"),
        (10**6, 2, {"out": array((10**6, 4))[:, :2]}, "store_in_order", "store_winners"),
        (10**8, 1, {}, "store_in_order", "sort"),
        (10**8, 1, {"deterministic": False}, "store_in_order", "store_unordered"),
        (10**5, 1, {"reduce": "add"}, "per_window", "fixed_point_sum"),
        (10**8, 1, {"reduce": "add"}, "hot_cells", "sort"),
        (10**5, 256, {"reduce": "max", "include_self": True}, "in_result", "sort"),
        (100, 1, {"reduce": "add", "deterministic": False}, "per_core", "atomic_add"),
        (10**5, 8, {"reduce": "max", "return_arg": True}, "per_window", "atomic_argmin"),
        (10**5, 1, {"reduce": "mean", "dtype": "int32"}, "per_window", "integer_sum"),
        (10**5, 1, {"reduce": "mul"}, "sort", "sort"),
    ],
)
def test_the_engine_of_a_large_scatter(plan_of, cells, width, options, on_cpu, on_gpu):
    updates = array((10**5, width), options.get("dtype", "float32"))
    plan = plan_of("scatter", (cells, width), (array(10**5, "int64"),), updates, **options)
    first_line = str(plan).partition("\n")[0].split()
    assert first_line[:2] == ["engine", {"cpu": on_cpu, "gpu": on_gpu}[plan_of.profile]]


@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
@pytest.mark.parametrize("count", [100, 100_000])
def test_nothing_writes_to_out_before_a_check_that_covers_it(plan_of, reduce, count):
    """Either a stage before has checked, or the one launch that has `out` checks first."""
    out = array((count, 40))
    plan = plan_of(
        "scatter", out, (array(count, "int64"),), array((count, 40)), reduce=reduce, out=out
    )
    first, *later = plan.stages
    assert first.refusal
    assert bool(later) or len(first.launches) == 1
    writers = [own.kernel.name for own in first.launches if 3 in own.slots]
    assert not (later and writers)


def test_nonzero_has_one_plan_whatever_the_count(plan_of):
    plan = plan_of("nonzero", array((1080, 1920), bool))
    assert [len(stage.launches) for stage in plan.stages] == [2, 1]
    assert plan.results[0].shape == (2, -1)


def test_a_plan_is_logged_when_it_is_made(plan_of, caplog):
    with caplog.at_level(logging.DEBUG, "dpops"):
        plan_of("nonzero", mask)
        plan_of("nonzero", mask)
    items = {"cpu": 1, "gpu": 256}[plan_of.profile]
    assert caplog.messages == [
        f"plan for nonzero:\nlaunch nonzero_int64_single_launch_{plan_of.profile}: "
        f"{items} items in groups of {items}\n"
        "wait for the count\nscratch: 0 bytes\nresult: int64 (1, count)"
    ]
