"""exp and log for softmax. A driver's own are a library call for each vector, and vary in bits."""

from collections.abc import Callable, Sequence
from functools import cache
from math import factorial, log

import numpy as np

from kernels.intrinsics.types import Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret, where

_LN2 = log(2)
_PER_LN2 = 1 / _LN2
# Two parts of ln 2, of which the first is so short that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058277e-4
# By the size of a float: what brings each error under half a unit in the last place.
_DEGREE, _NEWTON_STEPS, _ODD_TERMS = {4: 7, 8: 13}, {4: 3, 8: 4}, {4: 7, 8: 16}


def _polynomial(coefficients: Sequence[float], kind: Vector) -> Callable[[Value], Value]:
    first = coefficients[0]
    if len(coefficients) == 1:
        return device_function(lambda x: convert(first, kind))
    rest = _polynomial(coefficients[1:], kind)
    return device_function(lambda x: rest(x) * x + first)


@cache
def exponential(kind: Vector) -> Callable[[Value], Value]:
    """For x up to 0."""
    facts, bits = np.finfo(kind.dtype), Vector(f"int{8 * kind.dtype.itemsize}", kind.lanes)
    fraction_bits, bias = int(facts.nmant), int(facts.maxexp) - 1
    # The power of two is made this many doublings too large, as its bits cannot be a subnormal's.
    headroom = fraction_bits + 3
    lowest, per_headroom = (facts.minexp - fraction_bits - 2) * _LN2, 2.0**-headroom
    rounder = 1.5 * 2.0**fraction_bits  # adding it leaves a whole number in the lowest bits
    series = _polynomial([1 / factorial(n) for n in range(_DEGREE[kind.dtype.itemsize] + 1)], kind)

    @device_function
    def exp(x: Value) -> Value:
        own = where(x < lowest, 0, x)
        rounded = own * _PER_LN2 + rounder
        doublings = rounded - rounder
        rest = own - doublings * _LN2_HIGH - doublings * _LN2_LOW
        scale = reinterpret((reinterpret(rounded, bits) + (bias + headroom)) << fraction_bits, kind)
        return where(x < lowest, 0, series(rest) * scale * per_headroom)

    return exp


@cache
def log_one_plus(kind: Vector) -> Callable[[Value], Value]:
    """For x from 0. A float's bits are nearly its logarithm, and Newton's method does the rest.

    Below 1, the sum 1 + x would lose x's low digits, so the series of 2 atanh(x / (2 + x)) is used.
    """
    facts, bits = np.finfo(kind.dtype), Vector(f"int{8 * kind.dtype.itemsize}", kind.lanes)
    one, per_bit = (int(facts.maxexp) - 1) << int(facts.nmant), _LN2 / 2 ** int(facts.nmant)
    exp, steps = exponential(kind), _NEWTON_STEPS[kind.dtype.itemsize]
    series = _polynomial([2 / (2 * n + 1) for n in range(_ODD_TERMS[kind.dtype.itemsize])], kind)

    @device_function
    def log_of(x: Value) -> Value:
        total, ratio = x + 1, x / (x + 2)
        guess = convert(reinterpret(total, bits) - one, kind) * per_bit
        for _ in range(steps):
            guess += total * exp(0 - guess) - 1
        return where(x < 1, ratio * series(ratio * ratio), guess)

    return log_of
