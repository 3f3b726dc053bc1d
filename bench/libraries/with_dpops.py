import os
from functools import partial

import dpops
from bench.cases import Inputs
from bench.libraries import Ways, placed
from bench.libraries.with_dpnp import finished, place, to_numpy

__all__ = ["to_numpy", "ways"]

if os.environ.get("BENCH_POOL") == "off":
    dpops.set_pool_limit(0)


def ways(operation: str, inputs: Inputs) -> Ways:
    return [finished(partial(getattr(dpops, operation), **placed(inputs, place)))]
