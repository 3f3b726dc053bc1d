"""The one table of reductions. Its reducers are those of kernels/common/reducers.py."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from dpops._core import checks
from dpops._core.dtypes import BYTE, FLOAT32, INT32, INT64, NAMES, UINT64, real_part
from dpops._core.layout import DType
from dpops._core.manifest import CONSTANTS


class _Row(NamedTuple):
    """The reducer for each kind of dtype, which is "" where the reduction is not defined."""

    for_floats: str
    for_integers: str
    for_bool: str
    for_complex: str
    picks: bool = False  # Whether the result is one of the values, so that it has an arg.
    sign: int = 1  # Each update is multiplied by this.
    averages: bool = False


# The reducer "odd" is true where an odd number of its bools are.
# fmt: off
_TABLE = {
    "set":  _Row("set",  "set", "set", "set", picks=True),
    "add":  _Row("add",  "add", "max", "add"),
    "sub":  _Row("add",  "add", "odd", "add", sign=-1),
    "mul":  _Row("mul",  "mul", "min", "mul"),
    "min":  _Row("min",  "min", "min", "",    picks=True),
    "max":  _Row("max",  "max", "max", "",    picks=True),
    "fmin": _Row("fmin", "min", "min", "",    picks=True),
    "fmax": _Row("fmax", "max", "max", "",    picks=True),
    "mean": _Row("add",  "add", "",    "add", averages=True),
    "and":  _Row("",     "and", "min", ""),
    "or":   _Row("",     "or",  "max", ""),
    "xor":  _Row("",     "xor", "odd", ""),
}
# fmt: on
REDUCTIONS = tuple(_TABLE)
# These reducers run as another one, with an option.
_SHARED_KERNELS = {"max": "min", "fmax": "fmin", "and": "bits", "or": "bits", "xor": "bits"}
_COLUMNS = {"f": 0, "i": 1, "u": 1, "b": 2, "c": 3}
# An error suggests our name for what NumPy, torch and JAX call these.
_OTHER_SPELLINGS = {
    "sum": "add",
    "subtract": "sub",
    "prod": "mul",
    "multiply": "mul",
    "amin": "min",
    "minimum": "min",
    "amax": "max",
    "maximum": "max",
}


class Reduction(NamedTuple):
    """A reduction of one dtype, as the kernels know it."""

    reducer: str
    number: DType  # The reducer works on these. An element can be several, as a complex one is.
    sign: int
    averages: bool
    picks: bool

    @property
    def selects(self) -> bool:
        return self.reducer in ("min", "max", "fmin", "fmax")

    @property
    def kernel(self) -> str:
        """The reducer as it is in the kernels' names."""
        return _SHARED_KERNELS.get(self.reducer, self.reducer)

    @property
    def fold(self) -> str:
        """As `kernel`, except that a mean has a fold of its own if a plain sum could overflow."""
        return "mean" if self.averages and self.number in (FLOAT32, INT64, UINT64) else self.kernel

    @property
    def is_long_mean(self) -> bool:
        """Whether it is a mean of 64-bit integers. One kernel sums either sign, in 128 bits."""
        return self.averages and self.number in (INT64, UINT64)

    @property
    def family(self) -> str:
        """Its fold and its dtype, as they are in the kernels' names."""
        return f"{self.fold}_{NAMES[INT64 if self.is_long_mean else self.number]}"

    def identity(self, dtype: DType) -> Any:
        """The old value that leaves the first update as it is or, for sub, just negated."""
        if self.reducer == "add" and self.sign > 0:
            return {"f": -0.0, "c": complex(-0.0, -0.0)}.get(dtype.kind, 0)
        if not self.selects:
            return {"mul": 1, "and": -1}.get(self.reducer, 0)
        if self.reducer.startswith("f"):
            return np.nan
        lowest, highest = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
        if dtype.kind in "iu":
            lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
        return highest if self.reducer == "min" else lowest


def checked_name(name: Any, allowed: Collection[str] = REDUCTIONS) -> str:
    return checks.choice("reduce", name, allowed, _OTHER_SPELLINGS)


def _number_for(reducer: str, row: _Row, dtype: DType) -> DType:
    """Dtypes share kernels wherever the result has the same bits."""
    if dtype.kind == "b":
        return BYTE
    if reducer in CONSTANTS["bitwise"]:
        return INT32 if dtype.itemsize >= 4 else np.dtype("int8")
    if dtype.kind == "u" and not (row.picks or row.averages):
        return np.dtype(f"i{dtype.itemsize}")
    return real_part(dtype) if reducer == "add" else dtype


def reduction_for(name: Any, dtype: DType) -> Reduction:
    row = _TABLE[checked_name(name)]
    reducer = str(row[_COLUMNS[dtype.kind]])
    if not reducer:
        raise TypeError(f"reduce={name!r} is not defined for dtype {dtype}")
    sign = 1 if dtype.kind == "b" else row.sign
    return Reduction(reducer, _number_for(reducer, row, dtype), sign, row.averages, row.picks)


def no_winner_error(name: str) -> ValueError:
    return ValueError(f"return_arg needs a reduction that picks a winner, got reduce={name!r}")


def checked_reduction(name: Any, dtype: DType, return_arg: bool) -> Reduction:
    reduction = reduction_for(name, dtype)
    if return_arg and not reduction.picks:
        raise no_winner_error(name)
    return reduction
