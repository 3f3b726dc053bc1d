"""A fused call holds nothing of the size of positions by width, whatever the segments."""

import pytest

import dpops
from tests.support.sketch import array

EDGES, NODES = 2_000_000, 100_000


def sketched_segments(is_in_order, positions=EDGES, size=NODES):
    segments = dpops.Segments.__new__(dpops.Segments)
    arrays = (array(length, "int64") for length in (positions, size + 1, positions))
    vars(segments)["_parts"] = tuple(arrays), (is_in_order, False)
    return segments


@pytest.mark.parametrize("is_in_order", [True, False])
@pytest.mark.parametrize("width", [16, 100, 128])
def test_scratch(plan_of, width, is_in_order):
    x, messages, ids = array((NODES, width)), array((EDGES, width)), array(EDGES, "int32")
    segments = sketched_segments(is_in_order)
    plans = [
        plan_of("gather_reduce", x, ids, segments, weights=array(EDGES)),
        plan_of("gather_reduce", x, ids, segments, reduce="max", return_arg=True),
        plan_of("gather_dot", x, ids, x, ids),
        plan_of("segment_reduce", messages, segments),
        plan_of("segment_softmax", messages, segments),
    ]
    assert max(plan.scratch_bytes for plan in plans) < messages.nbytes / 6


@pytest.mark.parametrize("layout", ["stepped", "transposed", "narrower than its weights"])
def test_a_few_rows_of_a_large_table_are_all_that_is_copied(plan_of, layout):
    table = {
        "stepped": array((1_000_000, 64))[:, ::2],
        "transposed": array((32, 1_000_000)).T,
        "narrower than its weights": array((1_000_000, 32), "float16"),
    }[layout]
    ids, bags = array(256, "int64"), sketched_segments(True, 256, 16)
    for plan in (
        plan_of("gather_reduce", table, ids, bags, weights=array(256)),
        plan_of("gather_dot", table, ids, table, ids),
    ):
        assert plan.scratch_bytes < 8 * table[:256].nbytes


def test_scatter_and_gather_neither_check_nor_sort_a_segments(plan_of):
    x, segments = array((NODES, 8)), sketched_segments(False)
    for plan in (
        plan_of("scatter", x, segments, array((EDGES, 8)), reduce="add"),
        plan_of("gather_nd", x, segments),
    ):
        assert not any(stage.waits for stage in plan.stages)
        assert not any(
            own.kernel.name.startswith(("check", "move_records")) for own in plan.launches
        )


gpu_only = pytest.mark.parametrize("plan_of", ["gpu"], indirect=True)


@gpu_only
@pytest.mark.parametrize("width", [1, 16, 100])
def test_a_fold_takes_two_launches(plan_of, width):
    plan = plan_of("segment_reduce", array((EDGES, width)), sketched_segments(True))
    assert sum(own.kernel.name.startswith("fold") for own in plan.launches) == 2


@gpu_only
@pytest.mark.parametrize(("cells", "passes"), [(256, 1), (20_000, 2), (70_000, 3)])
def test_a_middling_sort_launches_no_scan(plan_of, cells, passes):
    ids, updates = array(90_000, "int64"), array((90_000, 48))
    plan = plan_of("scatter", (cells, 48), (ids,), updates, reduce="add")
    names = [own.kernel.name for own in plan.launches if "fold" not in own.kernel.name]
    assert names[:-1] == ["make_records_gpu", *["count_digits_8_gpu", "move_values_8_gpu"] * passes]
