"""Interruptions, failed kernels, and programs that never wait or never clean up."""

import ast
import contextlib
import dataclasses
import gc
import itertools
import math
import signal
import sys
import threading
import time
from pathlib import Path

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._api.calls import plans
from dpops._core.manifest import KERNELS
from dpops._sycl import block_cache, compat, devices, in_flight
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for, executors
from tests.runtime.interrupts import interrupt_at, without_collection
from tests.runtime.test_startup import output_of
from tests.support.busy import slowly_counted

pytestmark = pytest.mark.unpoisoned
MIB = 1 << 20


@pytest.fixture(autouse=True)
def idle_blocks_stay(monkeypatch):
    """These tests count idle blocks, however slowly they run."""
    monkeypatch.setattr(block_cache, "KEEP_SECONDS", math.inf)


def test_a_loop_that_never_waits_reuses_a_few_blocks(profile, queue):
    x = dpnp.ones(10 * MIB, dtype="int32")
    dpops.release_pool()
    blocks = {dpops.concat([x]).get_array()._pointer for _ in range(12)}
    dpops.release_pool()
    assert len(blocks) <= 3


def test_a_loop_of_small_calls_leaves_few_in_flight(queue):
    x, calls = dpnp.ones(8), executor_for(queue).in_flight.calls
    dpops.concat([x, x])
    busy = slowly_counted()
    for _ in range(200):
        dpops.concat([x, x])
        assert len(calls) <= in_flight.MOST_CALLS
    del busy


def test_the_last_call_lets_go_of_its_inputs_with_no_further_call(queue):
    dpops.release_pool()
    dpops.concat([dpops.concat([dpnp.ones(MIB, dtype="int32")])])
    pool, deadline = executor_for(queue).pool, time.monotonic() + 60
    while pool.idle_bytes < 8 * MIB and time.monotonic() < deadline:
        time.sleep(0.01)
    assert pool.idle_bytes == 8 * MIB


@pytest.mark.linux
def test_a_child_forked_before_any_array_lets_go_of_finished_calls():
    code = """
import os, time, dpops, dpnp
from dpops._sycl.queues import executor_for
if os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
x = dpnp.ones(1 << 20)
dpops.concat([x])
executor, deadline = executor_for(x.sycl_queue), time.monotonic() + 60
held = lambda: (len(executor.in_flight.calls), executor.pool.idle_bytes)
while any(held()) and time.monotonic() < deadline:
    time.sleep(0.05)
print(held())
"""
    assert output_of(code) == "(0, 0)"


def test_a_program_may_end_with_calls_in_flight():
    code = "import dpops, dpnp; x = dpnp.ones(1 << 24)\nfor _ in range(3): dpops.concat([x, x])"
    assert output_of(f"{code}\nprint('done')") == "done"


def test_the_state_of_a_dead_queue_is_freed(queue):
    kept = dpnp.ones(MIB, dtype="int32", sycl_queue=dpctl.SyclQueue(queue.sycl_device))
    dpops.concat([kept])
    gc.collect()
    dpops.release_pool()
    before = len(executors)
    for _ in range(20):
        own = dpctl.SyclQueue(queue.sycl_device)
        dpops.concat([compat.tensor.empty(MIB, dtype="int32", sycl_queue=own)])
        own.wait()
    del own
    assert dpops.pool_size() == 0
    assert len(executors) <= before
    assert kept.sycl_queue in executors


def test_cached_plans_keep_no_array_alive(queue):
    dpops.release_pool()
    x = dpops.concat([dpnp.ones(MIB, dtype="int32")])
    dpops.scatter(x, (x[:10],), x[10:20], out=x)
    del x
    queue.wait()
    assert len(plans)
    assert dpops.pool_size() // MIB == 4  # The rest is scratch.


def test_no_python_code_runs_when_a_block_returns(queue):
    """Python would discard a KeyboardInterrupt that is raised there."""
    results, functions = [dpops.concat([dpnp.ones(MIB, dtype="int32")])], []
    dpops.release_pool()
    with without_collection():
        sys.setprofile(lambda frame, event, _: event == "call" and functions.append(frame.f_code))
        results.clear()
        sys.setprofile(None)
    assert [code for code in functions if code.co_filename.endswith(".py")] == []
    assert dpops.pool_size() == 4 * MIB


def test_the_package_has_no_destructor_in_python():
    for path in Path(dpops.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            assert not (isinstance(node, ast.FunctionDef) and node.name == "__del__"), path
            if isinstance(node, ast.Attribute):
                assert not ast.unparse(node).startswith(("weakref.finalize", "weakref.Weak")), path


@pytest.mark.linux
def test_no_ctrl_c_is_lost_in_a_loop_of_pooled_results(rng):
    x, lost = dpnp.ones(10_000), 0
    dpops.concat([x])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in rng.uniform(1e-4, 2e-3, 500).tolist():
            with without_collection(), contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    dpops.concat([x])
                for _ in range(100):  # the signal may still be on its way
                    time.sleep(0.05)
                lost += 1
            assert not lost
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.linux
@pytest.mark.parametrize("reduce", ["set", "mean"])
def test_ctrl_c_leaves_out_untouched_or_complete(profile, rng, reduce):
    ids = dpnp.asarray(rng.permutation(5000))
    x, updates = dpnp.full(6000, 2, dtype="float32"), dpnp.full(5000, 4, dtype="float32")
    complete = dpnp.asnumpy(dpops.scatter(x, (ids,), updates, reduce=reduce))
    out, outcomes, delay = dpnp.zeros_like(x), set(), 1e-4
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(300):
            out[...] = 0
            out.sycl_queue.wait()
            try:
                signal.setitimer(signal.ITIMER_REAL, delay * rng.uniform(0.5, 1.5))
                dpops.scatter(x, (ids,), updates, reduce=reduce, out=out)
                time.sleep(1)  # it ends only if a destructor has swallowed the interrupt
            except KeyboardInterrupt:
                pass
            written = dpnp.asnumpy(out)
            assert not written.any() or np.array_equal(written, complete)
            outcomes.add(written.any())
            delay *= 0.8 if written.any() else 1.25  # home in on the moment of writing
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert outcomes == {False, True}


def test_ctrl_c_at_any_function_of_a_call_leaves_no_lock_held(queue):
    x = dpnp.ones(8)

    def interrupted_at(step):
        time.sleep(0.12)  # so that the call has to wake the thread that lets go of arrays
        with contextlib.suppress(KeyboardInterrupt), interrupt_at(step):
            return dpops.concat([x, x])

    dpops.concat([x, x])
    for step in itertools.count():
        if interrupted_at(step) is not None:
            break
        later = threading.Thread(target=dpops.concat, args=([x, x],), daemon=True)
        later.start()
        later.join(20)
        assert not later.is_alive(), step
    assert step > 20


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_kernel_that_fails_is_an_error(profile, monkeypatch, size):
    """A failed kernel's event completes like any other, so here the last launch is left out."""
    x, submit = dpnp.ones(size, dtype="int64"), SyclExecutor.submit

    def lose_the_last(executor, stage, *others):
        if len(stage.launches) > 1:
            submit(executor, dataclasses.replace(stage, launches=stage.launches[:-1]), *others)

    monkeypatch.setattr(SyclExecutor, "submit", lose_the_last)
    for call in (lambda: dpops.nonzero(x), lambda: dpops.gather_nd(x, (x,))):
        with pytest.raises(RuntimeError, match=r"kernel \w+ did not finish"):
            call()


def test_a_module_that_does_not_build_is_named_with_the_drivers_log(queue, monkeypatch):
    monkeypatch.setattr(devices, "build_options", lambda *facts: "-no-such")
    workspace = devices.SyclWorkspace(queue.sycl_context, queue.sycl_device)
    with pytest.raises(compat.BuildError, match=r"(?s)fill_4_gpu did not build.*log:.*-no-such"):
        workspace.load(KERNELS["fill_4_gpu"])
