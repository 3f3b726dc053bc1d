"""Functions for dpnp arrays that have NumPy 2's names, arguments, results and error types."""

from dpops.numpy._counting import bincount, repeat
from dpops.numpy._joining import concat, concatenate, stack
from dpops.numpy._searching import argwhere, flatnonzero, nonzero
from dpops.numpy._sorting import argmax, argmin, argpartition, argsort, lexsort, partition, sort
from dpops.numpy._taking import compress, put_along_axis, take, take_along_axis
from dpops.numpy._unique import unique, unique_all, unique_counts, unique_inverse, unique_values

__all__ = [
    "argmax",
    "argmin",
    "argpartition",
    "argsort",
    "argwhere",
    "bincount",
    "compress",
    "concat",
    "concatenate",
    "flatnonzero",
    "lexsort",
    "nonzero",
    "partition",
    "put_along_axis",
    "repeat",
    "sort",
    "stack",
    "take",
    "take_along_axis",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
