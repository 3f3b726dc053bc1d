"""When a plan may use the kernels' 32-bit paths."""

import numpy as np
import pytest

from dpops._core.builder import Builder
from dpops._core.dtypes import INT64
from dpops._core.layout import View
from dpops._core.lean import magic_of
from dpops._core.target import target_for
from dpops._indices.locator import Coordinate, Rule, make_locator
from tests.support.sketch import DEVICES

LARGEST = 2**31 - 1


def test_magic_divides_exactly():
    rng = np.random.default_rng(0)
    drawn = (rng.integers(1, 2**31, 500) >> rng.integers(0, 31, 500)).tolist()
    for divisor in [1, 2, 3, 7, 2**30, 2**30 + 1, LARGEST, *filter(None, drawn)]:
        shift, multiplier = divmod(magic_of(divisor), 2**32)
        last = LARGEST // divisor * divisor
        for value in (0, divisor - 1, divisor, last - 1, last, LARGEST):
            assert 2 * value * multiplier >> 32 >> shift == value // divisor


@pytest.mark.parametrize(
    ("positions", "stride", "length", "cell_stride", "lean_axes"),
    [
        (LARGEST, 1, LARGEST, 1, 1),
        (LARGEST + 1, 0, 9, 1, 0),
        (2**20, -(2**11), 9, 1, 0),
        (9, 1, LARGEST + 1, 0, 0),
        (9, 1, 2**16, -(2**15), 0),
    ],
)
def test_a_locator_is_lean_if_all_its_numbers_fit(
    positions, stride, length, cell_stride, lean_axes
):
    builder, rule = Builder(target_for(DEVICES["gpu"]), []), Rule("clip", wrap_negative=True)
    coordinate = Coordinate(View(0, 0, 0, (positions,), (stride,), INT64), length, cell_stride)
    locator = make_locator(builder, (positions,), (0,), [coordinate], rule, 0, length)
    assert locator["lean_axes"] == lean_axes
