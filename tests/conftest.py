import re
import sys
import zlib
from operator import attrgetter

import dpctl
import numpy as np
import pytest

import dpops
from dpops._core.target import target_for
from dpops._sycl import compat
from dpops._sycl.devices import queue_for
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for, queue_with
from tests.support.mirror import POISON, ROWS, Mirror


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
    """On a device without fp64, a test that uses doubles must end in the refusal."""
    try:
        return (yield)
    except (TypeError, ValueError) as error:
        is_refusal = re.search("needs fp64|double.precision|'float64'|'complex128'", str(error))
        if is_refusal and not queue_for().sycl_device.has_aspect_fp64:
            pytest.xfail(str(error))
        raise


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
