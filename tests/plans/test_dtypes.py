"""What the rule for dtypes, and the arg, cost."""

import numpy as np
import pytest

from dpops._core import promotion
from tests.support.sketch import DEVICES, array, kernels


@pytest.mark.parametrize(
    ("dtype", "updates", "reduce"),
    [
        ("int32", "int64", "max"),
        ("int64", "uint64", "min"),
        ("int8", "int64", "mean"),
        ("float32", "float64", "add"),
        ("float16", "float32", "mul"),
    ],
)
@pytest.mark.parametrize("step", [1, 2])
def test_a_few_wider_updates_in_place_cost_nothing_of_the_size_of_x(
    plan_of, dtype, updates, reduce, step
):
    x = array(50_000_000, dtype)[::step]
    plan = plan_of("scatter", x, (array(3, "int64"),), array(3, updates), reduce=reduce, out=x)
    assert plan.scratch_bytes < 100_000
    assert max(launch.items for launch in plan.launches) <= 256


def test_many_wider_updates_into_few_cells_are_not_sorted(plan_of):
    ids, updates = array(5_000_000, "int64"), array(5_000_000, "int64")
    plan = plan_of("scatter", array(1000, "int32"), (ids,), updates, reduce="max")
    assert not any("records" in name for name in kernels(plan))


@pytest.mark.parametrize(
    ("updates", "reduce"), [(0.1, "add"), (0.1, "max"), (2.0, "mul"), ([1, 2, 3], "mean")]
)
def test_python_numbers_that_lose_nothing_take_the_plain_plan(plan_of, updates, reduce):
    x, ids = array(1000), array(3, "int64")
    plain = plan_of("scatter", x, (ids,), array(np.shape(updates)), reduce=reduce)
    assert kernels(plan_of("scatter", x, (ids,), updates, reduce=reduce)) == kernels(plain)


def test_a_mean_of_integers_is_float64(plan_of):
    plan = plan_of("scatter", (9,), (array(3, "int64"),), array(3, "int8"), reduce="mean")
    assert plan.results[0][1:] == ((9,), "d")


def test_a_device_without_fp64_is_given_no_double():
    device = DEVICES["gpu"]._replace(lacks=frozenset({"fp64"}))
    half, single, double, whole = map(np.dtype, ("float16", "float32", "float64", "int64"))
    assert promotion.result_dtype(whole, "mean", device) == single
    for updates in (double, whole):
        assert promotion.working_dtype(half, updates, "mul", device) == single
    factor = promotion.cast_on_host(np.array(65536.0), half, "mul", device, are_python_numbers=True)
    assert (factor.dtype, factor) == (single, 65536)


@pytest.mark.parametrize("plan_of", ["cpu"], indirect=True)
def test_a_cpu_takes_no_pass_of_its_own_to_fill_the_arg(plan_of):
    x, ids, updates = array((150_000, 24)), array(200_000, "int64"), array((200_000, 24))
    plan = plan_of("scatter", x, (ids,), updates, reduce="max", return_arg=True)
    assert not any(name.startswith(("fill_16", "copy")) for name in kernels(plan))
    assert plan.scratch_bytes < x.nbytes


def test_a_mean_whose_sum_could_pass_64_bits_is_refused(plan_of):
    ids, one = np.broadcast_to(array((), "int64"), 1 << 32), array((), "int32")
    plan_of("scatter", array(4, "int32"), (ids[2:],), one, reduce="mean")
    with pytest.raises(ValueError, match="4,294,967,296 integers could overflow"):
        plan_of("scatter", array(4, "int32"), (ids,), one, reduce="mean")
