"""Call an operation with NumPy arrays, mirrored on a device with their strides and aliasing.

Each call also checks that no byte changed but those of `out`, so the memory around any view is
a guard. Nothing here needs dpnp: each executor runs tests/exact through its own subclass.
"""

from abc import ABC, abstractmethod
from functools import partial
from operator import attrgetter

import numpy as np
import pytest

import dpops
from dpops._core.tuning import TUNINGS, eager
from tests.support.lacking import give_up, is_lacking, refusals_expected

POISON = 0xA5
PROFILES = {
    "cpu": TUNINGS["cpu"],
    "gpu": TUNINGS["gpu"],
    "cpu-eager": eager(TUNINGS["cpu"]),
    "gpu-eager": eager(TUNINGS["gpu"]),
}


def assert_as_numpy(ours, numpys):
    """Two calls give the same result, or errors of the same built-in types."""
    try:
        expected = numpys()
    except (IndexError, ValueError, TypeError, OverflowError) as error:
        kind = next(own for own in type(error).__mro__ if not own.__module__.startswith("numpy._"))
        with pytest.raises(kind):
            ours()
    else:
        assert_same(ours(), expected)


class Made:
    """An argument that a public function makes on the device, such as a Segments."""

    def __init__(self, name, *args, **kwargs):
        self.name, self.args, self.kwargs = name, args, kwargs


class OnHost:
    """An array that is passed as it is."""

    def __init__(self, array):
        self.array = array


def _owner(array):
    while isinstance(getattr(array, "base", None), np.ndarray):
        array = array.base
    return array


def _bytes(owner):
    return owner.ravel(order="K").view(np.uint8)


def assert_same(actual, expected):
    """Equal in shape, dtype and value, with NaN equal to NaN and -0.0 not equal to 0.0."""
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)
        if np.asarray(expected).dtype.kind == "f":
            signs = [np.signbit(own) & (own == 0) for own in (actual, expected)]
            np.testing.assert_array_equal(*signs, "the signs of zeros differ")


class Mirror(ABC):
    lacks = frozenset()  # what the device has no arrays of

    @abstractmethod
    def upload(self, raw_bytes): ...

    @abstractmethod
    def view(self, memory, offset_bytes, like): ...

    @abstractmethod
    def download(self, array): ...

    def run(self, name, args, kwargs):
        return attrgetter(name)(dpops)(*args, **kwargs)

    def perform(self, call, memories):
        """`call` mirrors its arrays into the dict that it is given, and calls dpops."""
        return call(memories)

    def among(self, dtypes):
        """Those that the device has."""
        return [dtype for dtype in dtypes if not is_lacking(dtype, self.lacks)]

    def nearest(self, dtype):
        """The dtype that dpops picks here, where NumPy picks this one."""
        narrower = "complex64" if np.dtype(dtype).kind == "c" else "float32"
        return np.dtype(narrower if is_lacking(dtype, self.lacks) else dtype)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._call(partial(self.run, name), args, kwargs)

    def numpy(self, name, *args, changes=None, **kwargs):
        """A function of dpops.numpy. `changes` is the argument that it updates in place."""
        return self._call(partial(self._run_numpy, name), args, kwargs, changes)

    def at(self, x, index, method, *args, **kwargs):
        changes = None if kwargs.get("copy", True) else x
        return self._call(partial(self._run_at, method), (x, index, *args), kwargs, changes)

    def _run_numpy(self, name, args, kwargs):
        result = self.run(f"numpy.{name}", args, kwargs)
        return args[0] if result is None else result

    def _run_at(self, method, args, kwargs):
        x, index, *values = args
        return getattr(self.run("at", (x,), {})[index], method)(*values, **kwargs)

    def attributes(self, made, *names):
        def call(memories):
            own = self._mirror(made, memories)
            return tuple(getattr(own, name) for name in names)

        return tuple(map(self.download, self.perform(call, {})))

    def _mirror(self, value, memories):
        if isinstance(value, Made):
            return self.run(value.name, self._mirror(value.args, memories), value.kwargs)
        if isinstance(value, list | tuple):
            return type(value)(self._mirror(item, memories) for item in value)
        if isinstance(value, OnHost):
            return value.array
        if not isinstance(value, np.ndarray):
            return value
        if is_lacking(value.dtype, self.lacks):
            give_up(f"the device has no arrays of {value.dtype}")
        owner = _owner(value)
        if id(owner) not in memories:
            memories[id(owner)] = (
                owner,
                self.upload(_bytes(owner) if owner.size else np.zeros(16, "u1")),
            )
        offset = value.ctypes.data - owner.ctypes.data if value.size else 0
        return self.view(memories[id(owner)][1], offset, value)

    def _call(self, function, args, kwargs, changes=None):
        def call(memories):
            own_args = self._mirror(args, memories)
            mirrored = {key: self._mirror(value, memories) for key, value in kwargs.items()}
            results = function(own_args, mirrored)
            main = results[0] if isinstance(results, tuple) else results
            if isinstance(kwargs.get("out"), np.ndarray):
                assert main is mirrored["out"]
            elif changes is not None:
                assert main is own_args[0]
            return results

        memories = {}
        try:
            with refusals_expected(self.lacks, str(kwargs.get("dtype"))):
                results = self.perform(call, memories)
            written = kwargs["out"] if isinstance(kwargs.get("out"), np.ndarray) else changes
            if written is not None:
                written[...] = self.download(results[0] if isinstance(results, tuple) else results)
        finally:
            for owner, memory in memories.values():
                unchanged = np.array_equal(self.download(memory)[: owner.nbytes], _bytes(owner))
                assert unchanged, "the call changed memory outside its result"
        if isinstance(results, tuple):
            return tuple(map(self.download, results))
        return self.download(results)
