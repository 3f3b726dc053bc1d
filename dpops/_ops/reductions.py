"""The one table of reductions. Its reducers are those of kernels/common/reducers.py."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from dpops._core import checks
from dpops._core.dtypes import BYTE, FLOAT32, INT64, NAMES, UINT64, real_part
from dpops._core.layout import DType
from dpops._core.manifest import CONSTANTS


class _Row(NamedTuple):
    for_floats: str  # the reducer for each kind of dtype, or "" where it is not defined
    for_integers: str
    for_bool: str
    for_complex: str
    picks: bool = False  # whether the result is one of the values
    sign: int = 1  # of each update
    averages: bool = False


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
_COLUMNS = {"f": 0, "i": 1, "u": 1, "b": 2, "c": 3}
# What NumPy, torch and JAX call them.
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
    number: DType  # what the reducer works on
    sign: int
    averages: bool
    picks: bool
    name: str  # as the caller gives it

    @property
    def selects(self) -> bool:
        return self.reducer.endswith(("min", "max"))

    @property
    def kernel(self) -> str:
        """The reducer whose kernels serve this one, with an option."""
        is_bitwise = self.reducer in CONSTANTS["bitwise"]
        return "bits" if is_bitwise else self.reducer.replace("max", "min")

    @property
    def fold(self) -> str:
        """As `kernel`, but a mean has a fold of its own where a plain sum could overflow."""
        return "mean" if self.averages and self.number in (FLOAT32, INT64, UINT64) else self.kernel

    @property
    def is_long_mean(self) -> bool:
        """Whether it is a mean of 64-bit integers. One kernel sums either sign, in 128 bits."""
        return self.averages and self.number in (INT64, UINT64)

    @property
    def is_float_product(self) -> bool:
        return self.reducer == "mul" and self.number.kind in "fc"

    @property
    def family(self) -> str:
        """Its fold and its dtype, as they are in the kernels' names."""
        return f"{self.fold}_{NAMES[INT64 if self.is_long_mean else self.number]}"

    def identity(self, dtype: DType) -> Any:
        """The value that any update replaces or, for sub, that it is taken from."""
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


def reduction_for(name: Any, dtype: DType) -> Reduction:
    row = _TABLE[checked_name(name)]
    reducer = str(row[_COLUMNS[dtype.kind]])
    if not reducer:
        raise TypeError(f"reduce={name!r} is not defined for dtype {dtype}")
    if dtype.kind == "b":
        return Reduction(reducer, BYTE, 1, False, row.picks, name)
    if dtype.kind == "u" and not (row.picks or row.averages):
        dtype = np.dtype(f"i{dtype.itemsize}")  # sums and products have the same bits
    number = real_part(dtype) if reducer == "add" else dtype
    return Reduction(reducer, number, row.sign, row.averages, row.picks, name)
