"""Each case as one-node ONNX models, for onnxruntime and OpenVINO."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from bench.cases import Array, Inputs

Model = tuple[bytes, dict[str, Array]]


def _model(operator: str, operands: list[Any], domain: str = "", **attributes: Any) -> Model:
    """Arrays of rank 0 become constants, and the others inputs."""
    named = {f"in{number}": np.asarray(operand) for number, operand in enumerate(operands)}
    feeds = {name: array for name, array in named.items() if array.ndim}
    graph = helper.make_graph(
        [helper.make_node(operator, list(named), ["out"], domain=domain, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in feeds.items()
        ],
        [helper.make_empty_tensor_value_info("out")],
        [numpy_helper.from_array(a, name) for name, a in named.items() if name not in feeds],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString(), feeds


def _quantized(inputs: Inputs) -> Model:
    operands = [np.float32(inputs["out_scale"]), np.uint8(inputs["out_zero_point"])]
    for codes, scale, zero in zip(
        inputs["arrays"], inputs["scales"], inputs["zero_points"], strict=True
    ):
        operands += codes, np.float32(scale), np.uint8(zero)
    return _model("QLinearConcat", operands, "com.microsoft", axis=inputs["axis"])


def models(operation: str, inputs: Inputs) -> list[Model]:
    x, indices, updates = (inputs.get(name, np.empty(0)) for name in ("x", "indices", "updates"))
    reduction = inputs.get("reduce", "").replace("set", "none")
    if operation == "nonzero":
        return [_model("NonZero", [x])]
    if operation == "compress":
        return [_model("Compress", [x, inputs["condition"]], axis=0)]
    if operation == "concat":
        return [_model("Concat", inputs["arrays"], axis=inputs["axis"])]
    if operation == "concat_quantized":
        return [_quantized(inputs)]
    if operation == "gather_elements":
        return [_model("GatherElements", [x, indices], axis=inputs["axis"])]
    if operation == "scatter_elements":
        options = {"axis": inputs["axis"], "reduction": reduction}
        return [_model("ScatterElements", [x, indices, updates], **options)]
    if operation == "gather_nd":
        plain = indices.shape[-1] == 1 and not inputs["batch_dims"]
        gather = [_model("Gather", [x, indices[..., 0]])] if plain else []
        return [_model("GatherND", [x, indices], batch_dims=inputs["batch_dims"]), *gather]
    if not operation.startswith("scatter") or reduction == "mean":
        return []
    updates = np.broadcast_to(updates, (len(indices), *x.shape[1:])).copy()
    spread = np.broadcast_to(indices.reshape(-1, *[1] * (x.ndim - 1)), updates.shape).copy()
    return [
        _model("ScatterND", [x, indices, updates], reduction=reduction),
        _model("ScatterElements", [x, spread, updates], reduction=reduction),
    ]
