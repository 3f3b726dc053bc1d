"""A pytest plugin that gives tests/exact its `ops` fixture. See tools/standin."""

from typing import Any

import cupy
import numpy as np
import pytest

from dpops._api.calls import use_runtime
from dpops._core.manifest import KERNELS
from dpops._core.plan import Stage
from dpops._core.replay import Allocation
from tests.support.mirror import POISON, PROFILES, Mirror
from tools.nvidia import runtime

_launched: set[str] = set()


class _WatchedExecutor(runtime.CudaExecutor):
    def allocate(self, nbytes: int, usm_type: str, is_result: bool = True) -> Allocation:
        memory, address = super().allocate(nbytes, usm_type)
        cupy.cuda.runtime.memset(address, POISON, nbytes)
        return memory, address

    def submit(self, stage: Stage, *others: Any) -> None:
        _launched.update(launch.kernel.name for launch in stage.launches)
        super().submit(stage, *others)


class _CupyMirror(Mirror):
    def __init__(self, profile: str) -> None:
        self._executor = _WatchedExecutor(PROFILES[profile])

    def upload(self, raw_bytes: Any) -> Any:
        return cupy.asarray(raw_bytes)

    def view(self, memory: Any, offset_bytes: int, like: Any) -> Any:
        strides = like.strides if like.size else None
        return cupy.ndarray(like.shape, like.dtype, memory.data + offset_bytes, strides)

    def download(self, array: Any) -> np.ndarray[Any, Any]:
        return array.get()

    def run(self, name: str, args: Any, kwargs: Any) -> Any:
        runtime.executor = self._executor
        return super().run(name, args, kwargs)


@pytest.fixture(scope="session", params=["gpu", "gpu-eager"])
def ops(request: pytest.FixtureRequest) -> Mirror:
    cupy.cuda.set_allocator(None)  # a pool would hide an overrun from the sanitizer
    use_runtime(runtime)
    return _CupyMirror(request.param)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if _launched:
        idle = [
            name
            for name, kernel in KERNELS.items()
            if kernel.shape != "cpu" and name not in _launched
        ]
        terminalreporter.write_line(f"launched {len(_launched)} kernels; not launched: {idle}")
