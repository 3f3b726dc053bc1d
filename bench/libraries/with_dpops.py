import os
from typing import Any

import dpops
from bench.cases import Inputs
from bench.libraries import Ways, own, with_dpnp

if os.environ.get("BENCH_POOL") == "off":
    dpops.set_pool_limit(0)


def ways(operation: str, inputs: Inputs) -> Ways:
    return [*map(with_dpnp.finished, own.ways(operation, inputs, with_dpnp.place))]


def to_numpy(result: Any) -> Any:
    return with_dpnp.to_numpy(own.array_of(result))
