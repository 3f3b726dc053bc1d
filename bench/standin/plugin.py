"""A pytest plugin that gives tests/exact its `ops` fixture. See scripts/standin."""

from typing import Any

import cupy
import numpy as np
import pytest

from bench.standin.operations import Operations
from bench.standin.stream import CupyStream
from dpops._ops.manifest import KERNELS, Kernel
from tests.support.mirror import POISON, ROWS, Mirror

_launched: set[str] = set()


class _WatchedStream(CupyStream):
    def allocate(self, nbytes: int, result: bool) -> tuple[Any, int]:
        memory, address = super().allocate(nbytes, result)
        cupy.cuda.runtime.memset(address, POISON, nbytes)
        return memory, address

    def launch(self, kernel: Kernel, *others: Any) -> None:
        _launched.add(kernel.name)
        super().launch(kernel, *others)


class _CupyMirror(Mirror):
    def __init__(self, row: str) -> None:
        self._operations = Operations(_WatchedStream(ROWS[row]))

    def upload(self, raw_bytes: Any) -> Any:
        return cupy.asarray(raw_bytes)

    def view(self, memory: Any, offset_bytes: int, like: Any) -> Any:
        strides = like.strides if like.size else None
        return cupy.ndarray(like.shape, like.dtype, memory.data + offset_bytes, strides)

    def download(self, array: Any) -> np.ndarray[Any, Any]:
        return array.get()

    def run(self, name: str, args: Any, kwargs: Any) -> Any:
        return getattr(self._operations, name)(*args, **kwargs)


@pytest.fixture(scope="session", params=["gpu", "gpu-eager"])
def ops(request: pytest.FixtureRequest) -> Mirror:
    cupy.cuda.set_allocator(None)  # a pool would hide an overrun from the sanitizer
    return _CupyMirror(request.param)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if _launched:
        idle = [
            name
            for name, kernel in KERNELS.items()
            if kernel.shape != "cpu" and name not in _launched
        ]
        terminalreporter.write_line(f"launched {len(_launched)} kernels; not launched: {idle}")
