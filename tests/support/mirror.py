"""Call an operation with NumPy arrays, mirrored on a device with their strides and aliasing.

Each call also checks that no byte changed but those of `out`, so the memory around any view is
a guard. Nothing here needs dpnp: bench/standin runs tests/exact through its own subclass.
"""

from abc import ABC, abstractmethod

import numpy as np

from dpops._core.tuning import TUNINGS

POISON = 0xA5
# The shipped rows, and each with thresholds so low that small inputs take the paths of large ones.
ROWS = TUNINGS | {
    "cpu-eager": TUNINGS["cpu"]._replace(
        min_share_bytes=16,
        small_bytes=0,
        few_positions=0,
        transpose_side=2,
        past_cache_bytes=0,
        hash_cost_bytes=0,
        cached_row_bytes=64,
        claim_row_bytes=0,
        private_copy_bytes=256,
        window_bytes=512,
        bucket_positions=8,
    ),
    "gpu-eager": TUNINGS["gpu"]._replace(
        min_share_bytes=16,
        small_bytes=0,
        few_positions=0,
        transpose_side=2,
        cells_per_update=1,
        totals_per_update=1,
        atomic_row_bytes=4096,
        team_words=2,
        launch_items=4096,
        narrow_elements=0,
    ),
}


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
    @abstractmethod
    def upload(self, raw_bytes): ...

    @abstractmethod
    def view(self, memory, offset_bytes, like): ...

    @abstractmethod
    def download(self, array): ...

    @abstractmethod
    def run(self, name, args, kwargs): ...

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._call(name, args, kwargs)

    def _mirror(self, value, memories):
        if isinstance(value, list | tuple):
            return type(value)(self._mirror(item, memories) for item in value)
        if not isinstance(value, np.ndarray):
            return value
        owner = _owner(value)
        if id(owner) not in memories:
            memories[id(owner)] = (
                owner,
                self.upload(_bytes(owner) if owner.size else np.zeros(16, "u1")),
            )
        offset = value.ctypes.data - owner.ctypes.data if value.size else 0
        return self.view(memories[id(owner)][1], offset, value)

    def _call(self, name, args, kwargs):
        memories = {}
        mirrored = {key: self._mirror(value, memories) for key, value in kwargs.items()}
        try:
            results = self.run(name, self._mirror(args, memories), mirrored)
            main = results[0] if isinstance(results, tuple) else results
            if isinstance(kwargs.get("out"), np.ndarray):
                assert main is mirrored["out"]
                kwargs["out"][...] = self.download(main)
        finally:
            for owner, memory in memories.values():
                unchanged = np.array_equal(self.download(memory)[: owner.nbytes], _bytes(owner))
                assert unchanged, f"{name} changed memory outside its result"
        if isinstance(results, tuple):
            return tuple(map(self.download, results))
        return self.download(results)
