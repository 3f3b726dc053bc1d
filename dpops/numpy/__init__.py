"""Functions for dpnp arrays that have NumPy 2's names, arguments, results and error types."""

from dpops.numpy._counting import bincount, repeat, unique
from dpops.numpy._joining import concatenate, stack
from dpops.numpy._searching import argwhere, flatnonzero, nonzero
from dpops.numpy._taking import put_along_axis, take, take_along_axis

__all__ = [
    "argwhere",
    "bincount",
    "concatenate",
    "flatnonzero",
    "nonzero",
    "put_along_axis",
    "repeat",
    "stack",
    "take",
    "take_along_axis",
    "unique",
]
