from functools import cache, partial
from typing import Any

import onnxruntime

from bench.cases import Inputs
from bench.libraries import Ways
from bench.libraries.onnx_models import Model, models

onnxruntime.set_default_logger_severity(4)


def _way(model: Model) -> Any:
    """Built at the first call, where a dtype that the library lacks is caught."""
    session = cache(partial(onnxruntime.InferenceSession, model[0]))
    return lambda: session().run(None, model[1])[0]


def ways(operation: str, inputs: Inputs) -> Ways:
    return [_way(model) for model in models(operation, inputs)]


def to_numpy(result: Any) -> Any:
    return result
