import contextlib
import re
import sys
import zlib
from operator import attrgetter

import dpctl
import hypothesis
import numpy as np
import pytest

import dpops
from dpops._core.target import target_for
from dpops._sycl import compat
from dpops._sycl.devices import describe, queue_for
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for, queue_with
from tests.support.mirror import POISON, ROWS, Mirror

REFUSALS = {
    "fp64": "needs fp64|double.precision|support float64|'float64'|'complex128'",
    "fp16": "needs fp16|half.precision|support float16|'float16'",
}


@contextlib.contextmanager
def refusals_expected():
    """On a device without fp64 or fp16, a test or a drawn example that uses one ends there."""
    try:
        yield
    except (TypeError, ValueError) as error:
        lacks = describe(queue_for().sycl_device).lacks
        if any(re.search(REFUSALS[name], str(error)) for name in REFUSALS.keys() & lacks):
            if hypothesis.currently_in_test_context():
                hypothesis.reject()
            pytest.xfail(str(error))
        raise


class SyclMirror(Mirror):
    def __init__(self, queue, **target):
        self.queue = queue_with(queue, **target)

    def upload(self, raw_bytes):
        return compat.tensor.asarray(raw_bytes, sycl_queue=self.queue)

    def view(self, memory, offset_bytes, like):
        strides = tuple(stride // like.itemsize for stride in like.strides) if like.size else None
        offset = offset_bytes // like.itemsize
        return compat.tensor.usm_ndarray(
            like.shape, like.dtype, strides=strides, buffer=memory.usm_data, offset=offset
        )

    def download(self, array):
        return compat.tensor.asnumpy(array.get_array() if hasattr(array, "get_array") else array)

    def _call(self, *call):
        with refusals_expected():
            return super()._call(*call)

    def run(self, name, args, kwargs):
        return attrgetter(name)(dpops)(*args, **kwargs)


@pytest.fixture(scope="session", autouse=True)
def queue():
    """dpnp's default queue. Without a device this raises, so the suite fails and never skips."""
    return queue_for()


@pytest.fixture(scope="session", params=ROWS)
def ops(request, queue):
    """The operations on NumPy arrays, under each tuning row."""
    device = executor_for(queue).target.device
    if request.param.endswith("eager"):
        device = device._replace(compute_units=7, cache_bytes=200_000)
    return SyclMirror(queue, device=device, tuning=ROWS[request.param])


@pytest.fixture(params=["cpu", "gpu"])
def row(request, queue, monkeypatch):
    """Give dpnp's default queue each shipped tuning row."""
    executor = executor_for(queue)
    monkeypatch.setattr(executor, "target", target_for(executor.target.device, ROWS[request.param]))
    return request.param


@pytest.fixture(autouse=True)
def poisoned_memory(request, monkeypatch):
    """Results and scratch start as garbage, so that a kernel cannot rely on what was there."""
    allocate = SyclExecutor.allocate

    def allocate_poisoned(executor, nbytes, usm_type):
        memory, address = allocate(executor, nbytes, usm_type)
        memory.memset(POISON)
        return memory, address

    if not request.node.get_closest_marker("unpoisoned"):
        monkeypatch.setattr(SyclExecutor, "allocate", allocate_poisoned)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with refusals_expected():
        return (yield)


def pytest_addoption(parser):
    parser.addoption("--share", type=int, default=1, metavar="N", help="run one test in N")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        can_run = sys.platform == "linux" or not item.get_closest_marker("linux")
        return can_run and zlib.crc32(item.nodeid.encode()) % config.getoption("share") == 0

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_report_header():
    return f"dpctl {dpctl.__version__} on {queue_for().sycl_device.name}"
