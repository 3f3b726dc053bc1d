"""What the sorts launch, and that no plan depends on a value."""

import numpy as np
import pytest

from dpops._api import calls
from tests.support.sketch import array, kernels


@pytest.mark.parametrize("shape", [(5,), (1_000_000, 7), (3, 4097), (3_000_001,)])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("numpy.sort", ()),
        ("numpy.argsort", (0,)),
        ("numpy.argpartition", (2,)),
        ("numpy.argmin", (-1,)),
        ("top_k", (2,)),
        ("numpy.lexsort", ()),
    ],
)
def test_no_sort_waits_for_the_device(plan_of, function, arguments, shape):
    assert [stage.waits for stage in plan_of(function, array(shape), *arguments).stages] == [False]


def test_any_number_of_short_rows_is_one_launch(plan_of):
    for shape in ((1_000_000, 9), (5000, 4096)):
        plan = plan_of("numpy.argsort", array(shape))
        assert len(plan.launches) == 1


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_the_launches_of_unique_do_not_grow_with_the_width(plan_of, dtype):
    counts = [
        len(plan_of("numpy.unique", array((4, width), dtype), axis=0).launches)
        for width in (500, 10_000)
    ]
    assert counts[1] <= counts[0] + 2 < 12  # A large result is counted before it is written.


def test_unique_is_a_single_plan_whatever_the_values(plan_of, monkeypatch):
    made, make = [], calls._make_plan
    monkeypatch.setattr(calls, "_make_plan", lambda *args: made.append(args) or make(*args))
    x = array(54_321, "int64")
    for highest in (1, 100, 2**63 - 1):
        x[:] = np.arange(x.size) % highest
        plan_of("numpy.unique_all", x)
    assert len(made) == 1


def test_top_k_sorts_only_a_small_part_of_a_long_row(plan_of):
    x = array((8, 5_000_000))
    plan = plan_of("top_k", x, 50)
    assert plan.scratch_bytes < x.nbytes // 20
    assert (
        sum(launch.slots.count(0) for launch in plan.launches) == 2
    )  # It is scanned, and gathered from.


@pytest.mark.parametrize("axis", [0, 1])
def test_argmin_copies_no_matrix(plan_of, axis):
    for x in (array((3000, 2000)), array((3000, 2000)).T, array((3000, 2000))[::2, ::-3]):
        assert {name.rsplit("_", 2)[0] for name in kernels(plan_of("numpy.argmin", x, axis))} == {
            "find_best"
        }
