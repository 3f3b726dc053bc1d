import os
from typing import Any

import dpops
from bench.cases import Inputs
from bench.libraries import Ways, dpops_ways, programs_dpops, with_dpnp
from bench.programs import PROGRAMS

if os.environ.get("BENCH_POOL") == "off":
    dpops.set_pool_limit(0)


def ways(operation: str, inputs: Inputs) -> Ways:
    if operation in PROGRAMS:
        found = programs_dpops.ways(operation, inputs)
    else:
        found = dpops_ways.ways(operation, inputs, with_dpnp.place)
    return [*map(with_dpnp.finished, found)]


split = programs_dpops.split


def to_numpy(result: Any) -> Any:
    return with_dpnp.to_numpy(dpops_ways.array_of(result))
