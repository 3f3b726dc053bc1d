"""ONNX's own node cases, loaded from the onnx package."""

import warnings

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test.case.node import collect_testcases


def scatter_options(reduction=b"none", **others):
    return {"reduce": reduction.decode().replace("none", "set"), **others}


OPERATORS = {
    "NonZero": lambda ops, x: ops.nonzero(x),
    "Compress": lambda ops, x, condition, axis=None: ops.compress(condition, x, axis),
    "GatherND": lambda ops, *inputs, **options: ops.gather_nd(*inputs, **options),
    "GatherElements": lambda ops, *inputs, **options: ops.gather_elements(*inputs, **options),
    "ScatterND": lambda ops, *inputs, **options: ops.scatter(*inputs, **scatter_options(**options)),
    "ScatterElements": lambda ops, *inputs, **options: ops.scatter_elements(
        *inputs, **scatter_options(**options)
    ),
    "Concat": lambda ops, *inputs, axis: ops.concat(inputs, axis),
}

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # other operators' cases overflow on purpose
    CASES = [
        case
        for case in collect_testcases(None)
        if len(case.model.graph.node) == 1
        and case.model.graph.node[0].op_type in OPERATORS
        and "bfloat16" not in case.name  # dpnp lacks it
    ]


def test_all_seven_operators_have_cases():
    assert {case.model.graph.node[0].op_type for case in CASES} == set(OPERATORS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node_case(ops, case):
    (node,), ((inputs, (expected,)),) = case.model.graph.node, case.data_sets
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    result = OPERATORS[node.op_type](ops, *map(np.array, inputs), **attributes)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result, expected, rtol=1e-6)
