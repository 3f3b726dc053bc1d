"""exp and log for softmax. A driver's versions cost a call per vector, and their results vary."""

from collections.abc import Callable, Sequence
from functools import cache
from math import factorial, log

import numpy as np

from kernels.intrinsics.types import Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret, where

_LN2 = log(2)
_PER_LN2 = 1 / _LN2
# ln 2 is split in two. The high part has so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058277e-4
# For each float size in bytes, these bring the error under half a unit in the last place.
_DEGREE, _NEWTON_STEPS, _ODD_TERMS = {4: 7, 8: 13}, {4: 3, 8: 4}, {4: 7, 8: 16}


def _polynomial(coefficients: Sequence[float], kind: Vector) -> Callable[[Value], Value]:
    first = coefficients[0]
    if len(coefficients) == 1:
        return device_function(lambda x: convert(first, kind))
    rest = _polynomial(coefficients[1:], kind)
    return device_function(lambda x: rest(x) * x + first)


@cache
def exponential(kind: Vector) -> Callable[[Value], Value]:
    """Make exp(x) for x <= 0, as a power of two times a Taylor series of the remainder."""
    info, bits = np.finfo(kind.dtype), Vector(f"int{8 * kind.dtype.itemsize}", kind.lanes)
    fraction_bits, bias = int(info.nmant), int(info.maxexp) - 1
    # A shifted exponent cannot encode a subnormal, so the power is built 2**headroom too large.
    headroom = fraction_bits + 3
    lowest, per_headroom = (info.minexp - fraction_bits - 2) * _LN2, 2.0**-headroom
    rounder = 1.5 * 2.0**fraction_bits  # Adding this leaves the nearest integer in the lowest bits.
    series = _polynomial([1 / factorial(n) for n in range(_DEGREE[kind.dtype.itemsize] + 1)], kind)

    @device_function
    def exp(x: Value) -> Value:
        clamped = where(x < lowest, 0, x)
        rounded = clamped * _PER_LN2 + rounder
        exponent = rounded - rounder
        rest = clamped - exponent * _LN2_HIGH - exponent * _LN2_LOW
        scale = reinterpret((reinterpret(rounded, bits) + (bias + headroom)) << fraction_bits, kind)
        return where(x < lowest, 0, series(rest) * scale * per_headroom)

    return exp


@cache
def log_one_plus(kind: Vector) -> Callable[[Value], Value]:
    """Make log(1 + x) for x >= 0. A float's bits give a first guess for Newton's method.

    Below 1, the sum 1 + x would lose x's low digits, so the series of 2 atanh(x / (2 + x)) is used.
    """
    info, bits = np.finfo(kind.dtype), Vector(f"int{8 * kind.dtype.itemsize}", kind.lanes)
    one, per_bit = (int(info.maxexp) - 1) << int(info.nmant), _LN2 / 2 ** int(info.nmant)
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
