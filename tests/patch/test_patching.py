"""Putting the patch in and taking it out, what it adds, and what it leaves to dpnp."""

import inspect
import pickle

import dpnp
import numpy as np
import pytest

import dpops
from dpops._core.plan import Stage
from dpops._ops import sorting
from dpops._patch.install import start_report
from dpops._sycl.executor import SyclExecutor
from tests.support.mirror import assert_same


def attributes():
    owners = (dpnp, dpnp.ndarray, dpnp.add, dpnp.dpnp_iface_sorting)
    return [dict(vars(owner)) for owner in owners]


@pytest.fixture
def report():
    with dpops.patch_dpnp():
        yield start_report()


def test_unpatching_restores_everything_however_often_it_was_patched():
    before = attributes()
    dpops.patch_dpnp()
    once = attributes()
    dpops.patch_dpnp()
    assert attributes() == once != before
    dpops.unpatch_dpnp()
    dpops.unpatch_dpnp()
    assert attributes() == before


def test_a_context_restores_what_was_in_force():
    before, x, beyond = attributes(), dpnp.arange(3), dpnp.asarray([7, -7])
    with dpops.patch_dpnp():
        with pytest.raises(IndexError, match="index 7"), dpops.patch_dpnp(strict=True):
            x[beyond]
        assert hasattr(dpnp.add, "at")
        assert x[beyond].asnumpy().tolist() == [2, 0]
    assert attributes() == before


def test_a_patched_function_looks_like_dpnps():
    original = dpnp.sort
    with dpops.patch_dpnp():
        assert (inspect.signature(dpnp.sort), dpnp.sort.__doc__) == (
            inspect.signature(original),
            original.__doc__,
        )
        for function in (dpnp.sort, dpnp.lexsort, dpnp.add.at):
            assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    "line",
    [
        "x[i]",
        "x[i] = 1",
        "x[i] = [1, 2.5]",
        "x.take(3)",
        "x.take(i)",
        "x.put(i, 1)",
        "dpnp.take_along_axis(x, i, 0)",
        "dpnp.add.at(x, i, 1)",
    ],
)
def test_only_a_strict_patch_waits_to_refuse_an_index(monkeypatch, line):
    stages, submit = list[Stage](), SyclExecutor.submit
    monkeypatch.setattr(
        SyclExecutor, "submit", lambda *args: stages.append(args[1]) or submit(*args)
    )
    names = {"x": dpnp.zeros(3), "i": dpnp.asarray([0, 3]), "dpnp": dpnp}
    with dpops.patch_dpnp(strict=True), pytest.raises(IndexError, match="index 3"):
        exec(line, names)
    assert not names["x"].asnumpy().any()
    stages.clear()
    with dpops.patch_dpnp():
        exec(line, names)
    assert {stage.waits for stage in stages} == {False}


def test_the_last_of_a_repeated_index_wins(report):
    x = dpnp.zeros(2, dtype="int64")
    x[dpnp.zeros(100_000, dtype="int64")] = dpnp.arange(100_000)
    assert x.asnumpy().tolist() == [99_999, 0]


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "minimum",
        "maximum",
        "bitwise_and",
        "bitwise_or",
        "bitwise_xor",
    ],
)
def test_at_works_as_numpys(report, rng, name):
    ids, mask = rng.integers(-4, 4, 30), rng.random((4, 5)) < 0.5
    for index in (ids, (ids, ids[::-1].copy()), (slice(None), ids), mask, 2):
        x = rng.integers(-9, 9, (4, 5))
        values, ours = rng.integers(1, 4, x[index].shape), dpnp.asarray(x)
        assert getattr(dpnp, name).at(ours, index, dpnp.asarray(values)) is None
        getattr(np, name).at(x, index, values)
        assert_same(ours.asnumpy(), x)
    assert report.calls[f"{name}.at"] == 5


def test_lexsort_and_argpartition_are_added(report):
    keys = dpnp.asarray([[2, 1, 0], [5, 5, 7]])
    assert dpnp.lexsort(keys).asnumpy().tolist() == [1, 0, 2]
    assert int(dpnp.argpartition(keys[0], 0)[0]) == 2


@pytest.mark.parametrize("name", ["hstack", "vstack", "dstack", "column_stack"])
def test_what_dpnp_builds_on_a_patched_function_comes_to_us(report, name):
    getattr(dpnp, name)([dpnp.ones(3)] * 2)
    assert report.calls == {"concatenate": 1}


def test_the_report_says_what_was_left_and_why(report):
    x = dpnp.asarray([1j, 0])
    for length in (1, 2):
        assert int(x[:length].argmin()) == length - 1
    dpnp.sort(x)
    assert report.calls == {"sort": 1}
    assert "It left 2 to dpnp.\n  argmin " in str(report)
    assert " 2  argmin: a must be real, got dtype complex" in str(report)


def test_a_fault_of_ours_is_not_left_to_dpnp(report, monkeypatch):
    monkeypatch.setattr(sorting, "axis_last", lambda rank, axis: (rank + 1, 0))
    with pytest.raises(IndexError, match="tuple index"):
        dpnp.sort(dpnp.ones((3, 1777)))


def test_a_function_with_a_strange_signature_is_left_alone(monkeypatch):
    monkeypatch.setattr(dpnp, "sort", strange := lambda a, key: "dpnp's")
    monkeypatch.setattr(dpnp, "argsort", lambda a, *, novel=None: "dpnp's")
    monkeypatch.delattr(dpnp, "stack")
    with dpops.patch_dpnp():
        assert dpnp.sort is strange
        assert not hasattr(dpnp, "stack")
        assert dpnp.argsort(dpnp.ones(2), novel=1) == "dpnp's"
        assert dpnp.argsort(dpnp.ones(2), novel=None).shape == (2,)
