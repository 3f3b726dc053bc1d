"""Which calls share a plan, and what the cache holds."""

import gc
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dpops._api import calls
from dpops._api.cache import PlanCache, fingerprint
from dpops._core.arguments import KernelArgumentError
from dpops._core.builder import Builder
from dpops._core.launch import launch
from dpops._indices.runs import Runs
from tests.support.sketch import array


def test_other_arrays_of_the_same_layout_share_a_plan(plan_of):
    def gather(fill_value):
        return plan_of(
            "gather_nd", array((9, 4)), (array(5, "int32"),), mode="fill", fill_value=fill_value
        )

    assert gather(0.0) is gather(0.0)
    assert gather(float("nan")) is gather(float("nan"))
    assert gather(0.0) is not gather(-0.0)


def test_host_values_are_not_part_of_a_plan(plan_of):
    x = array(10)
    assert plan_of("scatter", x, ([1, 2],), 3.0) is plan_of("scatter", x, ([7, 0],), 4.5)


def test_values_that_compare_equal_but_mean_otherwise_have_their_own_fingerprints():
    values = [
        1,
        1.0,
        True,
        1 + 0j,
        0.0,
        -0.0,
        "1",
        [1],
        (1,),
        [1.0],
        np.int8(1),
        np.uint8(1),
        np.ones(1),
        np.ones(()),
    ]
    assert len(set(map(fingerprint, values))) == len(values)
    assert [*map(fingerprint, values)] == [*map(fingerprint, values)]


def test_an_option_that_can_change_is_never_trusted(plan_of):
    class Size:
        def __index__(self):
            return self.value

    size = Size()
    for size.value in (3, 4):
        assert plan_of("nonzero", array(9), size=size).results[0].shape == (1, size.value)


def test_no_array_is_kept_alive(plan_of):
    x, ids, fill = array(10), array(3, "int64"), np.ones((), "float32")
    plan_of.to_host = lambda array: array
    plan_of("scatter", x, (ids,), 1, out=x)
    plan_of("gather_nd", x, (ids,), mode="fill", fill_value=fill)
    references = [weakref.ref(own) for own in (x, ids, fill)]
    del x, ids, fill
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_a_plan_is_immutable_all_through(plan_of):
    x = array(10_000)
    hash(plan_of("scatter", x, (array(9000, "int16"),), array(9000), reduce="mean", out=x))
    hash(plan_of("concat", [x[::2]] * 9, dtype="float64"))
    with pytest.raises(AttributeError):
        plan_of.plan.stages = ()


def test_the_cache_is_bounded_under_threads(plan_of, monkeypatch):
    monkeypatch.setattr(calls, "plans", PlanCache(100_000))

    def work(first):
        for length in range(first, 2000, 4):
            plan_of("concat", [array(length)] * (1 + length % 9))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(1, 5)))
    assert 10 < len(calls.plans) < 100
    assert 90_000 < calls.plans.nbytes <= 100_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: {"out": 7}, "needs a view for each pointer"),
        (lambda out: {"out": out.at(1)}, "needs each pointer aligned"),
        (lambda out: {"halves": (1, 2, 3)}, r"halves has the members \[0, 1\]"),
        (lambda out: {"halves": (0.5, out)}, "needs another scalar"),
        (lambda out: {"value": 0}, "has no value"),
    ],
)
def test_a_wrong_kernel_argument_is_refused_when_the_plan_is_made(plan_of, change, message):
    def plan_fill(change):
        plan = Builder(plan_of.target, [])
        out = plan.empty((64,), np.dtype("uint8"))
        launch(plan, "fill_8", 8, **{"out": out, "halves": (0, 0)} | change(out))
        return plan.finish([])

    assert len(plan_fill(lambda out: {}).launches) == 1
    with pytest.raises(KernelArgumentError, match=f"fill_8_[cg]pu .*{message}"):
        plan_fill(change)


def test_a_record_is_passed_by_field_name(plan_of):
    def launch_with(runs):
        builder = Builder(plan_of.target, [])
        cells = builder.empty((9,), np.dtype("int64"))
        launch(builder, "keep_last", 9, runs=runs(cells), cells=cells)
        return builder.finish([]).launches

    right = launch_with(lambda view: Runs(records=view, size=9, position_bits=4, cell_count=7))
    sizes = {"cell_count": 7, "position_bits": 4, "size": 9}
    assert launch_with(lambda view: sizes | {"records": view}) == right
    swapped = namedtuple("Swapped", ["records", "position_bits", "size", "cell_count"])
    assert launch_with(lambda view: swapped(view, 4, 9, 7)) == right
    for wrong, message in (
        (lambda view: (view, 4, 9, 7), "runs must be given by field name"),
        (lambda view: sizes | {"record": view}, "'records'"),
        (lambda view: sizes | {"records": view, "bits": 4}, "runs has the members"),
        (lambda view: sizes | {"records": 9, "size": view}, "needs a view for each pointer"),
    ):
        with pytest.raises(KernelArgumentError, match=message):
            launch_with(wrong)


@pytest.mark.parametrize("in_place", [False, True])
def test_passing_shapes_do_not_push_out_the_plans_of_a_loop(plan_of, monkeypatch, in_place):
    monkeypatch.setattr(calls, "plans", PlanCache(100_000))

    def loop():
        return [
            plan_of("concat", [array(n)] * 2, out=array(2 * n) if in_place else None)
            for n in (1, 2, 3)
        ]

    first = loop()
    for length in range(10, 500):
        plan_of("concat", [array(length)])
        if length % 10 == 0:
            assert all(plan is kept for plan, kept in zip(loop(), first, strict=True))
    assert len(calls.plans) < 100


def test_the_least_used_entry_goes_first_even_if_it_is_the_newest():
    cache = PlanCache(3)
    for key, hits in {"often": 9, "sometimes": 4, "once": 1}.items():
        cache.add(key, key, 1)
        cache.get(key).hits += hits
    cache.add("new", "new", 1)
    assert [key for key in ("often", "sometimes", "once", "new") if not cache.get(key)] == ["once"]


def test_a_new_loop_takes_the_place_of_one_that_has_ended():
    cache = PlanCache(100)

    def misses(keys):
        count = 0
        for key in keys:
            if entry := cache.get(key):
                entry.hits += 1
            else:
                cache.add(key, "plan", 1)
                count += 1
        return count

    assert sum(misses(range(100)) for _ in range(200)) == 100
    assert [misses(range(100, 190)) for _ in range(10)][-1] == 0


def test_a_key_that_two_threads_add_is_counted_once():
    cache = PlanCache(10)
    cache.add("key", "plan", 4)
    cache.add("key", "equal plan", 4)
    assert (len(cache), cache.nbytes, cache.get("key").value) == (1, 4, "plan")
