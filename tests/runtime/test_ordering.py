"""Calls are ordered with dpnp's asynchronous work, and keep their arguments alive.

The races are made by array + array, which dpnp does not wait for, and by calls that do not wait.
"""

import ctypes
import functools
import gc
import mmap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl import devices
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for
from tests.support.busy import SIZE, STEPS, slowly_counted
from tests.support.mirror import assert_same

pytestmark = pytest.mark.unpoisoned


@functools.cache
def one_each():
    return dpops.Segments([0, 1, 2, 3], 4)


# Each gives the last 4 elements of x without waiting.
LAST_FOUR = {
    "gather_nd": lambda x: dpops.gather_nd(x, ([-4, -3, -2, -1],), mode="clip"),
    "scatter": lambda x: dpops.scatter((4,), ([0, 1, 2, 3],), x[-4:], reduce="add", mode="drop"),
    "concat": lambda x: dpops.concat([x[-4:-2], x[-2:]]),
    "concat by table": lambda x: dpops.concat([x[-4:]] * 5)[:4],
    "compress": lambda x: dpops.compress(x[-4:], x[-4:], size=4),
    "repacked": lambda x: dpops.concat([x[-8::2]]),
    "at": lambda x: dpops.at(x)[[-4, -3, -2, -1]].get(mode="clip"),
    "at with a mask": lambda x: dpops.at(x[-4:])[np.ones(4, bool)].add(0),
    "repeat": lambda x: dpops.numpy.repeat(x[-4:], [1, 1, 1, 1], size=4),
    "segment_reduce": lambda x: dpops.segment_reduce(x[-4:], one_each()),
    "gather_nd by segments": lambda x: dpops.gather_nd(x[-4:], one_each()),
    "scatter by segments": lambda x: dpops.scatter((4,), one_each(), x[-4:], reduce="add"),
}


@pytest.fixture(params=LAST_FOUR)
def last_four(request, profile):
    call = LAST_FOUR[request.param]
    call(dpnp.ones(8, dtype="int32"))  # building the kernels would outlast the race
    return call


def test_a_call_follows_the_work_before_it(last_four):
    assert dpnp.asnumpy(last_four(slowly_counted())).tolist() == [STEPS] * 4


def test_later_work_follows_a_call(last_four):
    result = last_four(slowly_counted())
    assert dpnp.asnumpy(result + result).tolist() == [2 * STEPS] * 4


def test_later_work_follows_a_long_call(profile):
    total, ids = dpnp.zeros(1, dtype="int32"), dpnp.zeros(SIZE, dtype="int32")
    for step in (1, 2, 3):
        dpops.scatter(total, (ids,), 1, reduce="add", mode="drop", out=total)
        assert dpnp.asnumpy(total + total).tolist() == [2 * step * SIZE]


def test_a_call_keeps_its_arguments_alive(last_four, queue):
    dpops.release_pool()
    x = dpops.concat([dpnp.ones(1 << 19, dtype="int32", usm_type="host")])
    queue.wait()
    busy = slowly_counted()
    result = last_four(x)
    del x
    # If the pool has the block back, this is it.
    dpops.pool_size()
    _reused, address = executor_for(queue).allocate(2 << 20, "host")
    ctypes.memset(address, 0, 2 << 20)
    assert dpnp.asnumpy(result).tolist() == [1] * 4
    del busy


def test_only_calls_that_must_wait_do(last_four, monkeypatch):
    reads, submit = [], SyclExecutor.submit

    def record(executor, stage, memories, addresses, held_bytes):
        reads.extend([stage] if held_bytes is None else [])
        submit(executor, stage, memories, addresses, held_bytes)

    monkeypatch.setattr(SyclExecutor, "submit", record)
    x = dpnp.ones(8, dtype="int32")
    last_four(x)
    dpops.numpy.bincount(x, size=2)
    dpops.nonzero(x, size=3, return_count=True)
    assert not reads
    dpops.nonzero(x)
    dpops.gather_nd(x, (x,))
    assert len(reads) == 2


def test_four_threads_share_a_queue_and_build_each_kernel_once(queue, monkeypatch):
    own = dpctl.SyclQueue(queue.sycl_device)
    built, build = [], devices.build_bundle
    monkeypatch.setattr(executor_for(own).workspace, "kernels", {})
    monkeypatch.setattr(
        devices, "build_bundle", lambda *call: built.append(call[1]) or build(*call)
    )

    def work(seed):
        rng = np.random.default_rng(seed)
        for _ in range(25):
            host = rng.integers(0, 3, rng.choice([1000, 300_000]))
            x = dpnp.asarray(host, sycl_queue=own)
            found = dpops.nonzero(x + x).T
            kept = dpops.scatter(
                x.shape, found, dpops.gather_nd(x, found), reduce="add", mode="drop"
            )
            assert_same(dpnp.asnumpy(dpops.concat([kept, x])), np.tile(host, 2))
            with pytest.raises(IndexError, match=f"index {host.size + seed} "):
                dpops.gather_nd(x, ([0, host.size + seed],))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert len(built) == len(set(built)) > 3


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.linux
@pytest.mark.parametrize("count", [100, 5000])
@pytest.mark.parametrize("reduce", ["set", "add", "max", "mean"])
def test_updates_in_place_touch_only_their_own_pages(profile, rng, reduce, count):
    def growth():
        x = dpnp.empty(1 << 28, dtype="float32", usm_type="host")
        before = resident_bytes()
        dpops.scatter(x, (rng.integers(0, 50, count) << 22,), 1, reduce=reduce, out=x)
        x.sycl_queue.wait()
        return resident_bytes() - before

    growth()  # builds the kernels
    assert growth() < 1 << 28


@pytest.mark.linux
def test_memory_stays_flat_over_ten_thousand_calls(queue):
    x = dpnp.arange(2000)

    def calls(count):
        for _ in range(count // 4):
            dpops.nonzero(x)
            dpops.gather_nd(x, (x,))
            dpops.scatter(x, (x,), 1, reduce="add", mode="drop")
            dpops.concat([x] * 5)
        queue.wait()
        return resident_bytes(), len(gc.get_objects())

    memory, objects = calls(2000)
    later_memory, later_objects = calls(10_000)
    assert later_memory - memory < 4 << 20  # the results alone add up to 300 MB
    assert later_objects - objects < 500
