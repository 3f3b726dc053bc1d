"""The rule for dtypes: every pair of them, under every reduction, against exact arithmetic."""

import zlib
from fractions import Fraction

import numpy as np
import pytest

from tests.support import exact, oracles
from tests.support.data import DTYPES, ORDERING, REDUCTIONS, is_defined, relaid
from tests.support.mirror import Made, OnHost, assert_same

PICKING = ("set", *ORDERING)


def winner(values, reduce):
    if reduce == "set":
        return len(values) - 1
    return values.index((min if reduce.endswith("min") else max)(values))


def assert_reduced(result, values, reduce, working):
    """`values` are Python numbers, in order."""
    dtype = result.dtype
    if reduce in PICKING:
        best = values[winner(values, reduce)]
        with np.errstate(over="ignore"):
            cast = (
                exact.wrapped(best, dtype) if dtype.kind in "iu" else np.array(best).astype(dtype)
            )
        assert result == cast, values
    elif dtype.kind in "biu":
        assert result == exact.integer_result(values, reduce, dtype), values
    else:
        part, top = (
            result.real.dtype,
            Fraction(float(np.finfo(np.promote_types(working, "float32")).max)),
        )
        bounds = exact.float_results(values, reduce, working if reduce == "mul" else dtype)
        sizes = sum(abs(Fraction(value.real)) + abs(Fraction(value.imag)) for value in values)
        if reduce != "mul" and sizes > top:
            # A sum may overflow as NumPy's does. So may a mean in float64.
            may_overflow = reduce != "mean" or np.finfo(working).bits == 64
            if may_overflow and not np.isfinite(result):
                return
        tiny = Fraction(float(np.finfo(part).smallest_subnormal))
        for own, (value, error) in zip((result.real, result.imag), bounds, strict=True):
            low, high = (exact.rounded(value + side * (error + tiny), part) for side in (-1, 1))
            assert low <= float(own) <= high, values


def check_scatter(ops, rng, dtype, updates_dtype, reduce, working):
    cells, width = int(rng.choice([3, 200])), int(rng.choice([1, 1, 4, 5]))
    ids = rng.choice([0, 0, 1, 2, 2, cells], 9)
    x = relaid(rng, exact.extremes(rng, (cells, width), dtype))
    updates = relaid(rng, exact.extremes(rng, (9, width), updates_dtype))
    old, include_self = x.copy(), bool(rng.random() < 0.7)
    return_arg = reduce in PICKING and bool(rng.random() < 0.5)
    options = {"reduce": reduce, "include_self": include_self, "return_arg": return_arg}
    with np.errstate(over="ignore"):
        results = ops.scatter(
            x,
            (ids,),
            OnHost(updates) if rng.random() < 0.2 else updates,
            mode="drop",
            out=x if rng.random() < 0.5 else None,
            **options,
        )
    result, arg = results if return_arg else (results, None)
    is_untouched = ~np.isin(np.arange(cells), ids)
    assert_same(result[is_untouched], old[is_untouched])
    assert arg is None or (arg[is_untouched] == 9).all()
    for cell, column in np.ndindex(3, width):
        positions = np.flatnonzero(ids == cell).tolist()
        if not positions:
            continue
        arriving = updates[positions, column]
        if working.kind in "fc" and old.dtype.kind in "fc":
            arriving = arriving.astype(working)
        values = arriving.tolist()
        if include_self or reduce == "sub":
            values, positions = [old[cell, column].item() * include_self, *values], [9, *positions]
        assert_reduced(result[cell, column], values, reduce, working)
        assert arg is None or arg[cell, column] == positions[winner(values, reduce)]


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_scatter_with_updates_of_every_dtype(ops, request, dtype, reduce):
    rng = np.random.default_rng(zlib.crc32(request.node.name.encode()))
    for updates_dtype in ops.among(DTYPES):
        if is_defined(reduce, dtype) and np.can_cast(updates_dtype, dtype, "same_kind"):
            working = ops.nearest(np.promote_types(dtype, updates_dtype))
            check_scatter(ops, rng, dtype, updates_dtype, reduce, working)
        else:
            with pytest.raises(TypeError, match=r"is not defined|cannot be cast"):
                ops.scatter(np.ones(1, dtype), ([0],), np.ones(1, updates_dtype), reduce=reduce)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_dtype_that_dpops_picks_is_numpys(ops, rng, dtype):
    x, ids = exact.extremes(rng, (6, 2), dtype), np.array([2, 0, 2, 2, 0, 2])
    for reduce in REDUCTIONS:
        picked = ops.nearest(oracles.picked_dtype(dtype, reduce))
        if not is_defined(reduce, picked):
            continue
        for result in (
            ops.scatter((3, 2), (ids,), x, reduce=reduce),
            ops.segment_reduce(x, Made("Segments", ids, 3), reduce=reduce),
        ):
            assert result.dtype == picked
            assert not result[1].any()
            for cell, column in ((0, 0), (0, 1), (2, 0), (2, 1)):
                values = [0] * (reduce == "sub") + x[ids == cell, column].tolist()
                assert_reduced(result[cell, column], values, reduce, picked)


def test_the_zeros_of_a_shape_take_no_part_unless_asked(ops):
    for reduce, alone, with_zero in (("mean", 4, 8 / 3), ("min", 3, 0), ("mul", 15, 0)):
        updates = np.float32([3, 5])
        for call, indices in ((ops.scatter, ([0, 0],)), (ops.scatter_elements, [0, 0])):
            assert_same(call((2,), indices, updates, reduce=reduce), np.float32([alone, 0]))
            result = call((2,), indices, updates, reduce=reduce, include_self=True)
            assert_same(result, np.float32([with_zero, 0]))


def test_dtype_or_out_chooses_another_result(ops):
    x, ids = np.full(3, 200, "uint8"), np.zeros(3, int)
    segments = Made("Segments", ids, 1)
    for dtype, total in (("uint8", 88), ("int16", 600), ("float32", 600)):
        expected = np.array([total], dtype)
        for chosen in ({"dtype": dtype}, {"out": np.ones(1, dtype)}):
            assert_same(ops.segment_reduce(x, segments, **chosen), expected)
            assert_same(ops.scatter((1,), (ids,), x, reduce="add", **chosen), expected)


@pytest.mark.parametrize("cells", [7, 40_000])
@pytest.mark.parametrize("reduce", ["add", "min", "max", "mean"])
def test_many_wider_updates_in_place_on_any_axis(ops, rng, reduce, cells):
    narrow, wide = ("float16", "float32") if reduce == "add" else ("int16", "int64")
    ids = rng.choice(rng.choice(cells, 5, replace=False), 1200)
    updates = rng.integers(-70_000, 70_000, (2, 1200)).astype(wide)
    if reduce == "add":
        updates /= 256
    for index in ((ids,), Made("Segments", ids, cells)):
        x = rng.integers(-9, 9, (2, cells)).astype(narrow)[:, ::-1]
        expected = oracles.scatter(x.astype(wide), (ids,), updates, reduce=reduce, axis=1)
        result = ops.scatter(x, index, updates, reduce=reduce, axis=1, out=x)
        assert_same(result, expected.astype(narrow))
    ids[-1] = cells
    with pytest.raises(IndexError):
        ops.scatter(x, (ids,), updates, reduce=reduce, axis=1, out=x)
