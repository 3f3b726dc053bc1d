"""A call that touches little of a large array neither copies it nor takes scratch of its size."""

import numpy as np
import pytest

import dpops
from tests.support.sketch import array, kernels

SHAPE = (410, 420, 430)
VIEWS = {
    "whole": lambda x: x,
    "cropped": lambda x: x[1:-1, 1:-1, 1:-1],
    "transposed": lambda x: x.T,
    "rolled": lambda x: x.transpose(1, 2, 0),
    "stepped": lambda x: x[::-1, :, ::2],
    "pixels": lambda x: x.reshape(4100, -1, 3),
}
# Each with a dtype of values that is wider.
DTYPES = {"uint8": "uint64", "int32": "int64", "float16": "float64", "complex64": "complex128"}
FEW_BYTES = 64 << 10
few = array(3, "int64")

# Calls of a view `x` and one value, with three indices.
INDEXED = {
    "get": lambda x, one: dpops.at(x)[few, :2, few].get(),
    "set": lambda x, one: dpops.at(x)[few, few].set(one, copy=False),
    "multiply": lambda x, one: dpops.at(x)[few, few, few].multiply(one, copy=False),
    "take": lambda x, one: dpops.numpy.take(x, few),
    "take_along_axis": lambda x, one: dpops.numpy.take_along_axis(x, few, None),
    "put_along_axis": lambda x, one: dpops.numpy.put_along_axis(x, few, one, None),
    "repeat": lambda x, one: dpops.numpy.repeat(x, few[:1], size=3),
    "gather_nd": lambda x, one: dpops.gather_nd(x, (few, few)),
    "gather_elements": lambda x, one: dpops.gather_elements(x, few.reshape(1, 3, 1)),
    "compress": lambda x, one: dpops.compress(few, x),
    "compress along an axis": lambda x, one: dpops.compress(few, x, 1),
    "scatter": lambda x, one: dpops.scatter(x, (few, few, few), one, reduce="add", out=x),
}
MASKED_AXES = {"all": (0, 3), "first": (0, 1), "leading": (0, 2), "last": (2, 3)}
views = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def waits(plan):
    return any(stage.waits for stage in plan.stages)


def moves_whole(plan, slot):
    """Whether a copy reads this operand in more work-items than a few elements need."""
    copies = [
        own for own in plan.launches if own.kernel.name.startswith(("copy", "cast", "concat"))
    ]
    return any(slot in own.slots and own.items > 4 * own.group_size for own in copies)


@views
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("call", INDEXED.values(), ids=INDEXED)
def test_a_few_indices(plan_of, call, dtype, view):
    call(view(array(SHAPE, dtype)), array(1, DTYPES[dtype]))
    assert plan_of.plan.scratch_bytes < 8 * FEW_BYTES
    assert not any(moves_whole(plan_of.plan, slot) for slot in range(plan_of.plan.operand_count))


@views
@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize("wider", ["int64", "uint64"])
def test_a_few_wider_integers_are_compared_in_place(plan_of, view, dtype, wider):
    x = view(array(SHAPE, dtype))
    if np.can_cast(wider, dtype, "same_kind"):
        dpops.at(x)[few, few, few].max(array(3, wider), copy=False)
        assert plan_of.plan.scratch_bytes < FEW_BYTES
    else:
        with pytest.raises(TypeError, match="same_kind"):
            dpops.at(x)[few, few, few].max(array(3, wider), copy=False)


@views
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("first", "end"), MASKED_AXES.values(), ids=MASKED_AXES)
def test_a_masked_update_is_one_pass_that_does_not_wait(plan_of, first, end, dtype, view):
    x = view(array(SHAPE, dtype))
    mask = array(x.shape[first:end], bool)
    selected = dpops.at(x)[(*[slice(None)] * first, mask)]
    selection = selected.multiply if x.dtype.kind in "fc" else selected.max
    for method, values in (
        (selected.set, array((), dtype)),
        (selected.add, array((1, *x.shape[end:]), dtype)),
        (selection, array((), DTYPES[dtype])),
    ):
        method(values, copy=False)
        plan = plan_of.plan
        assert [name.partition("_")[0] for name in kernels(plan)] == ["update"]
        assert not waits(plan)
        assert plan.scratch_bytes <= x.size // 8  # a CPU stages a tile for each share
        method(values)
        assert len(plan_of.plan.launches) <= 2
        assert plan_of.plan.scratch_bytes <= x.size // 8


@views
@pytest.mark.parametrize("dtype", DTYPES)
def test_an_update_of_every_element_is_one_pass(plan_of, dtype, view):
    x = view(array(SHAPE, dtype))
    for values in (array((), DTYPES[dtype]), array(x.shape, dtype), array(x.shape[-1], dtype)):
        dpops.at(x)[...].multiply(values, copy=False)
        assert "update" in kernels(plan_of.plan)[-1]
        assert plan_of.plan.scratch_bytes <= x.nbytes // 7


@views
@pytest.mark.parametrize(("first", "end"), MASKED_AXES.values(), ids=MASKED_AXES)
def test_a_masked_read_takes_a_bit_for_each_element_of_the_mask(plan_of, first, end, view):
    x = view(array(SHAPE))
    mask = array(x.shape[first:end], bool)
    dpops.at(x)[(*[slice(None)] * first, mask)].get()
    assert plan_of.plan.scratch_bytes <= mask.size // 7 + FEW_BYTES
    assert not moves_whole(plan_of.plan, 0)


@views
@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_a_strided_mask_is_packed_a_band_at_a_time(plan_of, dtype, view):
    mask = view(array(SHAPE, dtype))
    band_bytes = max(mask.nbytes // 15, 5 << 20)
    for call in (dpops.nonzero, dpops.numpy.flatnonzero, lambda own: dpops.compress(own, own)):
        call(mask)
        assert plan_of.plan.scratch_bytes <= mask.size // 7 + band_bytes
