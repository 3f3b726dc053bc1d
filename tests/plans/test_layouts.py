"""An awkward form of a call has the plan of the plain one, or one more pass."""

import numpy as np
import pytest

from tests.support.sketch import array, kernels

ROWS, WIDTH = 200_000, 16
table, ids, updates = array((20_000, WIDTH)), array(ROWS, "int64"), array((ROWS, WIDTH))


def same_work(plan, plain):
    return (kernels(plan), plan.scratch_bytes) == (kernels(plain), plain.scratch_bytes)


@pytest.mark.parametrize("reduce", ["set", "add", "max"])
def test_an_expanded_index_is_a_row_index(plan_of, reduce):
    expanded = np.broadcast_to(ids[:, None], updates.shape)
    plain = plan_of("scatter", table, (ids,), updates, reduce=reduce)
    assert same_work(plan_of("scatter_elements", table, expanded, updates, reduce=reduce), plain)
    assert same_work(
        plan_of("gather_elements", table, expanded), plan_of("gather_nd", table, (ids,))
    )


@pytest.mark.parametrize("reduce", ["set", "add", "mean", "max"])
@pytest.mark.parametrize("shape", [(400, 400, 1), (400, 1, 1), (400, 1), (800,), ()])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_broadcast_is_never_written_out(plan_of, reduce, shape, dtype):
    positions = array((400, 400), "int64")
    plan = plan_of("scatter", (1024, 800), (positions,), array(shape, "float32"), reduce=reduce)
    cast = plan_of("scatter", array((1024, 800)), (positions,), array(shape, dtype), reduce=reduce)
    assert max(plan.scratch_bytes, cast.scratch_bytes) < positions.size * 800 * 4 // 8


def test_an_outer_product_of_indices_needs_no_list_of_cells(plan_of):
    x, index = array((3000, 3000)), np.ix_(array(2000, "int64"), array(2000, "int64"))
    plan = plan_of("gather_nd", x, index)
    assert (len(plan.launches), plan.scratch_bytes) == (1, 0)
    assert "add_cells_any" not in kernels(plan_of("scatter", x, index, array((2000, 2000))))


def channels_last(batch):
    return array((batch, 56, 56, 64)).transpose(0, 3, 1, 2)


def test_an_out_in_the_inputs_order_takes_the_plain_path(plan_of):
    x, new, picks = channels_last(32), channels_last(16), array(16, "int64")
    plain_x, plain_new = array(x.shape), array(new.shape)
    plain = plan_of("gather_nd", plain_x, (picks,), out=plain_new)
    assert same_work(plan_of("gather_nd", x, (picks,), out=new), plain)
    plain = plan_of("scatter", plain_x, (picks,), plain_new, reduce="add", out=plain_x)
    assert same_work(plan_of("scatter", x, (picks,), new, reduce="add", out=x), plain)
    joined = plan_of("concat", [x, new], out=channels_last(48))
    assert (kernels(joined), joined.scratch_bytes) == ([f"copy_16_{plan_of.profile}"], 0)


def test_a_transposition_is_one_more_pass(plan_of):
    mask = array((2000, 1500), bool)  # of one band
    plain, transposed = (kernels(plan_of("nonzero", own)) for own in (mask, mask.T))
    assert transposed == [f"copy_1_{plan_of.profile}", *plain]
    plain = kernels(plan_of("gather_nd", table, (ids,)))
    assert kernels(plan_of("gather_nd", np.asfortranarray(table), (ids,))) == [
        f"copy_4_{plan_of.profile}",
        *plain,
    ]


def test_many_inputs_of_any_strides_and_dtypes_take_few_launches(plan_of):
    dtypes = ["bool", "int8", "uint16", "int32", "int64", "float16", "float32", "float64"]
    arrays = [
        array((6, 8), dtypes[n % 8])[:: 1 + n % 3, :: -1 if n % 5 else 1] for n in range(4000)
    ]
    assert len(plan_of("concat", arrays, dtype="float32").launches) <= 5


def test_narrow_columns_are_written_in_one_pass(plan_of):
    columns = [array((ROWS, 1)) for _ in range(20)]
    plain = kernels(plan_of("concat", columns, axis=1))
    plan = plan_of("concat", [array((ROWS, 1), "int16"), *columns], axis=1)
    assert kernels(plan) == [f"cast_float32_integer_{plan_of.profile}", *plain]
    assert plan.scratch_bytes == 4 * ROWS


def test_a_set_into_strided_old_values_moves_only_the_winners(plan_of):
    x, rows = array((ROWS // 10, 64)), array((ROWS, 64))
    plain, strided = (kernels(plan_of("scatter", own, (ids,), rows)) for own in (x, x[::-1]))
    assert strided == [*plain[:-1], f"copy_16_{plan_of.profile}", plain[-1]]


def test_a_set_leaves_short_rows_unread_if_most_lose(plan_of):
    assert "last_position" in " ".join(kernels(plan_of("scatter", table, (ids,), updates)))


def test_a_cpu_prefetches_middling_rows_only_from_a_large_source(plan_of):
    small, large = (kernels(plan_of("gather_nd", array((n, 25)), (ids,))) for n in (1000, ROWS))
    wanted = (["gather_short_rows_cpu"], ["gather_rows_cpu"])
    assert (small, large) == (wanted if plan_of.profile == "cpu" else (["gather_rows_4_gpu"],) * 2)


def test_odd_widths_move_as_wide_words(plan_of):
    x = array((50_000, 785), "uint8")
    plans = [
        plan_of("gather_nd", x, (ids,)),
        plan_of("scatter", x, (ids[:9000],), x[:9000].copy(), out=x),
        plan_of("concat", [x, x], 1),
    ]
    narrow = ("gather_rows_1_gpu", "put_1_gpu", "concat_flat_1_gpu", "concat_tall_1_gpu")
    assert not {name for plan in plans for name in kernels(plan)} & set(narrow)


@pytest.mark.parametrize("reduce", ["set", "add", "max"])
def test_no_core_reads_all_the_indices_of_an_element_scatter(plan_of, reduce):
    """Each launch that is given the indices shares them out."""
    plan = plan_of("scatter", (10**7,), (array(10**7, "int64"),), array(10**7), reduce=reduce)
    readers = {own.kernel.name for own in plan.launches if 0 in own.slots}
    if plan_of.profile == "cpu":
        assert readers == {"count_buckets_cpu", "fill_buckets_cpu"}
    assert min(own.items for own in plan.launches if own.kernel.name in readers) >= 8


def test_compress_has_only_a_bitmap_for_scratch(plan_of):
    x = array(2**26, "float32")
    assert plan_of("compress", array(2**26, bool), x).scratch_bytes < 0.05 * x.nbytes
