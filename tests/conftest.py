import itertools
import os
import sys
import zlib

import dpctl
import numpy as np
import pytest

from dpops._api.calls import use_runtime
from dpops._core.target import target_for
from dpops._core.tuning import TUNINGS, eager
from dpops._sycl import runtime
from dpops._sycl.devices import describe, queue_for
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for, queue_with
from tests.support.lacking import refusals_expected
from tests.support.mirror import POISON, PROFILES
from tests.support.mirrors import DriverMirror, SyclMirror, XeMirror
from tools.driver.rehearsal import Rehearsal
from tools.xe.families import FAMILIES
from tools.xe.rig import coverage
from tools.xe.runtime import XeRuntime

SHAPE_PARAMETERS = ("ops", "profile", "shape", "family")
INTERPRETER = pytest.StashKey[XeRuntime]()


@pytest.fixture(scope="session", autouse=True)
def queue():
    """dpnp's default queue. Without a device this raises, so the suite fails and never skips."""
    return queue_for()


def target(profile, device):
    """A GPU takes its own family's numbers. An eager profile gets seven cores and little cache."""
    shape, _, is_eager = profile.partition("-")
    tuning = TUNINGS[device.family if shape == "gpu" and device.family != "cpu" else shape]
    if is_eager:
        device, tuning = device._replace(compute_units=7, cache_bytes=200_000), eager(tuning)
    return {"device": device, "tuning": tuning}


@pytest.fixture(scope="session")
def on_driver(pytestconfig):
    """A rehearsal, whose second executor is the interpreter or else the CPU device, and its ops."""
    if interpreter := pytestconfig.stash.get(INTERPRETER, None):
        second, rehearsal = XeMirror(interpreter), Rehearsal(interpreter, interpreter.executor)
    else:
        second = SyclMirror(queue_with(queue_for("cpu")))
        rehearsal = Rehearsal(runtime, executor_for(second.queue))
    return rehearsal, DriverMirror(rehearsal, second)


@pytest.fixture(scope="session", params=PROFILES)
def ops(request, queue):
    """The operations on NumPy arrays, under each tuning profile."""
    if request.config.getoption("driver"):
        rehearsal, mirror = request.getfixturevalue("on_driver")
        rehearsal.plan_for(**target(request.param, describe(queue.sycl_device)))
        return mirror
    if interpreter := request.config.stash.get(INTERPRETER, None):
        executor = use_runtime(interpreter).executor
        executor.plan_for(**target(request.param, executor.workspace.device))
        return XeMirror(interpreter)
    return SyclMirror(queue, **target(request.param, describe(queue.sycl_device)))


@pytest.fixture(params=["cpu", "gpu"])
def profile(request, queue, monkeypatch):
    """Give dpnp's default queue each shipped tuning profile."""
    executor = executor_for(queue)
    monkeypatch.setattr(
        executor, "target", target_for(executor.target.device, PROFILES[request.param])
    )
    return request.param


@pytest.fixture(autouse=True)
def poisoned_memory(request, monkeypatch):
    """Results and scratch start as garbage, so that a kernel cannot rely on what was there."""
    allocate = SyclExecutor.allocate

    def allocate_poisoned(executor, nbytes, usm_type, is_result=True):
        # Only a result is an object of dpctl that can be filled, so scratch is made as one.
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
    with refusals_expected(describe(queue_for().sycl_device).lacks, item.name):
        return (yield)


def share(text):
    turn, count = map(int, text.split("/"))
    return turn % count, count


def pytest_addoption(parser):
    parser.addoption(
        "--share",
        type=share,
        default=(0, 1),
        metavar="K/N",
        help="run the Kth of N parts of the tests. K may be any number, such as a count of commits",
    )
    parser.addoption("--xe", choices=FAMILIES, help="run tests/exact as this family's machine code")
    parser.addoption(
        "--driver", action="store_true", help="run tests/exact on the GPUs of tools/intel-driver"
    )


def pytest_configure(config):
    # The tests share their built kernels with each other, and leave the user's cache alone.
    os.environ.setdefault("DPOPS_CACHE_DIR", str(config.rootpath / ".setups"))
    if family := config.getoption("xe"):
        config.stash[INTERPRETER] = interpreter = XeRuntime(FAMILIES[family])
        interpreter.executor.settings.seeds = itertools.count(config.getoption("share")[0])


def pytest_collection_modifyitems(config, items):
    is_on_gpu = config.getoption("xe") or queue_for().sycl_device.is_gpu

    def is_wanted(item):
        if item.get_closest_marker("linux") and sys.platform != "linux":
            return False
        # No Intel GPU is given the CPU-shaped kernels, and Arc A's compiler crashes on some.
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if is_on_gpu and any(str(params.get(name)).startswith("cpu") for name in SHAPE_PARAMETERS):
            return False
        turn, count = config.getoption("share")
        return zlib.crc32(item.nodeid.encode()) % count == turn

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_report_header():
    return f"dpctl {dpctl.__version__} on {queue_for().sycl_device.name}"


def pytest_terminal_summary(terminalreporter, config):
    if interpreter := config.stash.get(INTERPRETER, None):
        terminalreporter.write_line(coverage(interpreter))
