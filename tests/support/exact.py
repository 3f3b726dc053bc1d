"""Reductions in exact arithmetic, and values at the ends of each dtype to try them on."""

import functools
import math
import operator
from fractions import Fraction

import numpy as np

SUM_BOUND = 1e-5
_ON_INTEGERS = {
    "add": sum,
    "mul": math.prod,
    "mean": lambda values: sum(values) // len(values),
    "and": functools.partial(functools.reduce, operator.and_),
    "or": functools.partial(functools.reduce, operator.or_),
    "xor": functools.partial(functools.reduce, operator.xor),
}


def extremes(rng, shape, dtype):
    """Finite values, of which about half are at or near the dtype's limits."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.6
    if dtype.kind == "c":
        part = dtype.char.lower()
        return (extremes(rng, shape, part) + 1j * extremes(rng, shape, part)).astype(dtype)
    if dtype.kind == "f":
        facts = np.finfo(dtype)
        top, tiny = float(facts.max), float(facts.smallest_subnormal)
        sizes = [0, 1, 0.1, 3, 1 + float(facts.eps), top, top / 3, top**0.7, top**-0.7, 5 * tiny]
        return (rng.choice(sizes, shape) * rng.choice([1, -1], shape)).astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    choices = [low, low + 1, high, high - 1, high // 2, high // 2 + 1, 0, 1, 3, max(low, -1)]
    return rng.choice(np.array(choices, dtype), shape)


def wrapped(number, dtype):
    return np.array(number % 2**64, "uint64").astype(dtype)


def integer_result(values, reduce, dtype):
    """For Python integers. With "sub", all but the first are negated."""
    if reduce == "sub":
        values, reduce = [values[0], *(-value for value in values[1:])], "add"
        if dtype.kind == "b":
            return sum(values) % 2 == 1
    total = _ON_INTEGERS[reduce](values)
    return total != 0 if dtype.kind == "b" else wrapped(total, dtype)


def float_results(values, reduce, working):
    """For each part of the result: its exact value, and the error that `working` may make."""
    parts = [(Fraction(value.real), Fraction(value.imag)) for value in values]
    eps = Fraction(float(np.finfo(np.promote_types(working, "float32")).eps))
    if reduce == "mul":
        (real, imaginary), (real_size, imaginary_size) = (1, 0), (1, 0)
        for a, b in parts:
            real, imaginary = real * a - imaginary * b, real * b + imaginary * a
            real_size, imaginary_size = (
                real_size * abs(a) + imaginary_size * abs(b),
                real_size * abs(b) + imaginary_size * abs(a),
            )
        error = 2 * len(parts) * eps
        return [(real, real_size * error), (imaginary, imaginary_size * error)]
    if reduce == "sub":
        parts = [parts[0], *((-a, -b) for a, b in parts[1:])]
    count, error = len(parts) if reduce == "mean" else 1, min(len(parts) * eps, Fraction(SUM_BOUND))
    return [
        (sum(terms) / count, sum(map(abs, terms)) / count * error)
        for terms in zip(*parts, strict=True)
    ]


def rounded(number, dtype):
    """A Fraction as a float of this dtype."""
    if abs(number) > Fraction(float(np.finfo("float64").max)):
        return math.inf if number > 0 else -math.inf
    with np.errstate(over="ignore"):
        return float(np.array(float(number)).astype(dtype))
