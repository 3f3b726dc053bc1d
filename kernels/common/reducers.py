"""The table of reductions. Each combines two vectors of any dtype and width."""

from collections.abc import Callable
from functools import cache

from kernels.intrinsics.types import Value, device_function
from kernels.intrinsics.vectors import halves, where


@device_function
def _add(old: Value, new: Value) -> Value:
    return old + new


@device_function
def _mul(old: Value, new: Value) -> Value:
    return old * new


@device_function
def _odd(old: Value, new: Value) -> Value:
    """The exclusive or of bools. Any non-zero byte is true."""
    return where(old != 0, where(new != 0, 0, old), new)


# A tie keeps the old value, and `new != new` finds NaN. This is not written as a single choice
# between old and new: that compiles to a masked store, which is slow on AMD processors.
@device_function
def _min(old: Value, new: Value) -> Value:
    return where(new < old, new, old) - where(new != new, new, 0)


# sub is add with each update times -1, which is exact, and mean is add and one division. max is
# min with the order flipped. fmin and fmax are in kernels/ops/scatter/selections.py.
REDUCERS = {"add": _add, "mul": _mul, "odd": _odd, "min": _min}
# Truth tables: bit 0 keeps the bits in which the operands differ, and bit 1 those set in both.
BITWISE = {"xor": 1, "and": 2, "or": 3}


@device_function
def bitwise(table: int, old: Value, new: Value) -> Value:
    """`table` is a value of BITWISE."""
    return (old ^ new) & -(table & 1) | old & new & -(table >> 1)


@cache
def across_lanes(reducer: Callable[..., Value], lanes: int) -> Callable[[Value], Value]:
    """Make a device function that reduces a vector to one lane, by halving it repeatedly."""
    if lanes == 1:
        return device_function(lambda vector: vector)
    rest = across_lanes(reducer, lanes // 2)
    return device_function(lambda vector: rest(reducer(*halves(vector))))
