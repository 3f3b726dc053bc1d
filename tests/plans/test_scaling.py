"""Launches and scratch memory grow no faster than they must."""

import pytest

from tests.support.sketch import array


@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
def test_scatter_is_linear_in_its_updates(plan_of, reduce):
    def scatter(count):
        return plan_of("scatter", (1000,), (array(count, "int64"),), array(count), reduce=reduce)

    small, large = scatter(2_000_000), scatter(20_000_000)
    assert large.scratch_bytes <= 10.5 * small.scratch_bytes
    assert len(large.launches) <= len(small.launches) + 1


@pytest.mark.parametrize("count", [100, 5000])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
def test_updates_in_place_take_no_scratch_per_cell(plan_of, reduce, dtype, count):
    x = array(1 << 28, dtype)
    plan = plan_of(
        "scatter", x, (array(count, "int64"),), array(count, dtype), reduce=reduce, out=x
    )
    assert plan.scratch_bytes <= 2048 * count


@pytest.mark.parametrize("dtype", ["bool", "float64"])
def test_nonzero_and_compress_take_little_more_than_a_bit_per_element(plan_of, dtype):
    x = array(3_000_001, dtype)
    assert 0 < plan_of("nonzero", x).scratch_bytes < x.size / 7
    assert 0 < plan_of("compress", x, x).scratch_bytes < x.size / 7


def test_gather_and_concat_take_no_scratch(plan_of):
    x = array(100_000, "int64")
    assert plan_of("gather_nd", x, (x,)).scratch_bytes == 0
    assert plan_of("concat", [x, x[::3], array(5, "int8")]).scratch_bytes == 0


def test_many_inputs_take_few_launches_whatever_their_strides_and_dtypes(plan_of):
    dtypes = ["bool", "int8", "int32", "float16", "float32", "float64", "complex64"]
    inputs = [array((9, 2 + n % 5), dtypes[n % 7])[::-2].T for n in range(700)]
    assert len(plan_of("concat", inputs).launches) <= 7
    codes = [array((9, 2 + n % 5), "int8").T for n in range(700)]
    assert len(plan_of("concat_quantized", codes, 0.5).launches) == 2
