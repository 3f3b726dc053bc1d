"""How every benchmark here takes a time."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# One sample of a call this long is steady enough.
_LONG_SECONDS = 1.0


class Timing(NamedTuple):
    seconds: float  # the median
    spread: float  # the interquartile range, as a share of the median


def seconds_of(call: Callable[[], Any]) -> float:
    """The result is freed on the clock too."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(call: Callable[[], Any], budget_seconds: float = 0.6) -> Timing:
    call()  # The first call may build kernels.
    if (first := seconds_of(call)) > _LONG_SECONDS:
        return Timing(first, 0.0)
    samples = [first, seconds_of(call), seconds_of(call)]
    while sum(samples) < budget_seconds and len(samples) < 2000:
        samples.append(seconds_of(call))
    low, median, high = np.percentile(samples, [25, 50, 75])
    return Timing(float(median), float((high - low) / median))
