from functools import cache
from typing import Any

import openvino

from bench.cases import Inputs
from bench.libraries import Ways
from bench.libraries.onnx_models import Model, models

_CORE = openvino.Core()


def _way(model: Model) -> Any:
    """Inputs are bound once and nothing is copied, in or out: OpenVINO at its best."""

    @cache
    def request() -> Any:
        config = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
        made = _CORE.compile_model(_CORE.read_model(model[0]), "CPU", config).create_infer_request()
        for name, array in model[1].items():
            made.set_tensor(name, openvino.Tensor(array, shared_memory=True))
        return made

    return lambda: request().infer(share_outputs=True)[0]


def ways(operation: str, inputs: Inputs) -> Ways:
    return [_way(model) for model in models(operation, inputs)]


def to_numpy(result: Any) -> Any:
    return result
