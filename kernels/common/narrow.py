"""Reading and writing numbers that are stored in a narrower dtype than a kernel works in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kernels.common.work import switch
from kernels.intrinsics.memory import pointer_to
from kernels.intrinsics.types import Bytes, Value, Vector, device_function
from kernels.intrinsics.vectors import convert, reinterpret, where

_HALF_SIGN, _HALF_INFINITY, _HALF_NAN = 0x8000, 0x7C00, 0x7E00


class Storage(NamedTuple):
    """A stored type, and the conversions between it and the working type."""

    stored: Vector
    widened: Callable[[Value], Value]
    narrowed: Callable[[Value], Value]


def _converting(dtype: str, number: Vector) -> Storage:
    stored = Vector(dtype, number.lanes)
    widened = device_function(lambda value: convert(value, number))
    return Storage(stored, widened, device_function(lambda value: convert(value, stored)))


def _half_by_bits(number: Vector) -> Storage:
    """Convert float16 by its bits, since using the type would make the module require fp16."""
    size, fraction = 8 * number.dtype.itemsize, np.finfo(number.dtype).nmant
    stored, bits = Vector("uint16", number.lanes), Vector(f"uint{size}", number.lanes)
    shift, sign_shift = fraction - 10, size - 16

    def bits_of(value: float) -> int:
        return int(np.array(value, number.dtype).view(bits.dtype))

    least_normal, overflow, infinity = bits_of(2.0**-14), bits_of(2.0**16), bits_of(np.inf)
    rebias, magnitude_bits = bits_of(2.0**-15), (1 << size - 1) - 1

    @device_function
    def widened(value: Value) -> Value:
        half = convert(value, bits)
        magnitude = half & _HALF_SIGN - 1
        moved, lowest = magnitude << shift, convert(least_normal, bits)
        subnormal = reinterpret(moved + lowest, number) - reinterpret(lowest, number)
        wide = where(magnitude < 1 << 10, reinterpret(subnormal, bits), moved + rebias)
        wide = where(magnitude >= _HALF_INFINITY, moved | infinity, wide)
        return reinterpret(wide | (half & _HALF_SIGN) << sign_shift, number)

    @device_function
    def narrowed(value: Value) -> Value:
        """The hardware rounds when we add a power of two whose last place is the result's."""
        wide = reinterpret(value, bits)
        magnitude = wide & magnitude_bits
        finite = where(magnitude < overflow, magnitude, overflow)
        exponent = where(finite > least_normal, finite & infinity, least_normal)
        power = exponent + (shift << fraction)
        units = reinterpret(reinterpret(finite, number) + reinterpret(power, number), bits) - power
        half = where(magnitude > infinity, _HALF_NAN, units + (exponent - least_normal >> shift))
        return convert(half | wide >> sign_shift & _HALF_SIGN, stored)

    return Storage(stored, widened, narrowed)


def stored_forms(number: Vector) -> list[Storage]:
    """The ways in which `number` may be stored. Each has half the size of the one before.

    Among integers only int64 has narrower ones, which it reads as unsigned and one at a time.
    """
    dtype = number.dtype.name
    forms = [_converting(dtype, number)]
    if dtype == "int64" and number.lanes == 1:
        forms += [_converting(f"uint{size}", number) for size in (32, 16, 8)]
    if dtype == "float64":
        forms.append(_converting("float32", number))
    return [*forms, _half_by_bits(number)] if dtype in ("float32", "float64") else forms


def _accessors(form: Storage) -> tuple[Callable[..., Value], Callable[..., None]]:
    stored, widened, narrowed = form

    @device_function
    def write(address: Bytes, value: Value) -> None:
        pointer_to(stored, address)[0] = narrowed(value)

    return device_function(lambda address: widened(pointer_to(stored, address)[0])), write


def narrow_accessors(number: Vector) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Make `read(n, (address,))` and `write(n, (address, value))`, for the nth stored type."""
    reads, writes = zip(*map(_accessors, stored_forms(number)), strict=True)
    return switch(reads), switch(writes)
