"""The programs that the examples and the benchmark share give SciPy's results."""

import pytest

from bench.libraries import with_dpops, with_numpy
from bench.programs import program_cases
from bench.worker import is_right


@pytest.mark.parametrize("case", program_cases(700), ids=lambda case: case.operation)
def test_program(profile, case):
    inputs = case.inputs()
    (run,) = with_dpops.ways(case.operation, inputs)
    expected = with_numpy.reference(case.operation, inputs)
    assert is_right(case.operation, with_dpops.to_numpy(run()), expected)
