import contextlib
import gc
import itertools
import threading
import time
from types import SimpleNamespace

import dpctl
import dpctl.memory
import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl import block_cache, pool, sweeper
from dpops._sycl.compat import tensor
from dpops._sycl.queues import executor_for, queue_with
from tests.runtime.interrupts import interrupt_at
from tests.runtime.test_startup import output_of
from tests.support.busy import slowly_counted

pytestmark = pytest.mark.unpoisoned
MIB = 1 << 20


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The pool starts empty, and its time passes only when a test adds to `clock.seconds`."""

    def forget_all():
        dpops.release_pool()
        dpops.set_pool_limit(0)
        dpops.set_pool_limit(limit)

    limit, clock = dpops.pool_limit(), SimpleNamespace(seconds=0.0)
    forget_all()
    monkeypatch.setattr(block_cache, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    yield clock
    forget_all()


@pytest.fixture
def allocations(monkeypatch):
    """The size of each block that the pool has asked the driver for."""
    sizes, fresh = [], pool.Pool._fresh

    def counted(self, memory_type, nbytes, queue):
        sizes.extend([nbytes] if nbytes >= pool.MIN_POOLED_BYTES else [])
        return fresh(self, memory_type, nbytes, queue)

    monkeypatch.setattr(pool.Pool, "_fresh", counted)
    return sizes


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def untouched(queue, nbytes):
    return executor_for(queue).allocate(nbytes, "device")[0]


def result(value, nbytes=4 * MIB, **placement):
    made = dpops.concat([dpnp.full(nbytes // 4, value, dtype="int32", **placement)])
    made.sycl_queue.wait()
    dpops.pool_size()  # lets go of what the finished call held
    return made


def address(array):
    return array.get_array()._pointer


def test_a_dead_results_block_is_reused_for_a_similar_size():
    first = address(result(1))
    assert dpops.pool_size() == 4 * MIB
    again = result(2, 4 * MIB - 4000)
    assert (address(again), dpops.pool_size()) == (first, 0)
    assert again.get_array().usm_data.nbytes == again.nbytes


def test_all_but_tiny_results_are_pooled():
    result(1, 8 << 10)
    assert dpops.pool_size() == 0
    result(1, 16 << 10)
    assert dpops.pool_size() == 16 << 10


@pytest.mark.linux
@pytest.mark.parametrize("nbytes", [40_000, 300_000, 900_000])
def test_a_loop_touches_no_new_pages(nbytes):
    import resource

    x, faults = dpnp.ones(nbytes, dtype="uint8"), []
    for _ in range(41):
        dpops.concat([x]).sycl_queue.wait()
        faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
    assert np.median(np.diff(faults)) < nbytes // 4096 // 2


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda x: x[5::7], dpnp.asnumpy),
        (lambda x: x.get_array().usm_data, lambda memory: memory.copy_to_host().view("int32")),
        (lambda x: tensor.from_dlpack(x.get_array()), tensor.asnumpy),
        (lambda x: x.__dlpack__(), None),
    ],
    ids=["view", "memory", "imported DLPack", "DLPack capsule"],
)
def test_a_block_that_can_be_reached_is_not_reused(hold, read):
    held = hold(result(1))
    assert dpops.pool_size() == 0
    result(2)
    assert read is None or (read(held) == 1).all()
    del held
    assert dpops.pool_size() == 8 * MIB


@pytest.mark.parametrize(
    "consume", [lambda x: x + x, lambda x: dpops.concat([x, x])], ids=["dpnp", "dpops"]
)
def test_a_block_is_not_reused_under_another_threads_pending_kernel(queue, consume):
    held, results = [result(1)], []
    block, expected = address(held[0]), dpnp.asnumpy(consume(held[0]))

    def submit():
        results.append(slowly_counted())
        results.append(consume(held.pop()))

    thread = threading.Thread(target=submit)
    thread.start()
    thread.join()
    others = [executor_for(queue).allocate(4 * MIB, "device")[0] for _ in range(3)]
    for other in others:
        if other._pointer == block:  # right only if the kernel has finished
            other.memset(0)
    assert (dpnp.asnumpy(results[1]) == expected).all()


def test_the_pool_is_bounded_and_drops_its_oldest_blocks():
    dpops.set_pool_limit(10 * MIB)
    arrays = [result(1) for _ in range(4)]
    newest = address(arrays[-1])
    while arrays:
        arrays.pop(0)
    assert dpops.pool_size() == 8 * MIB
    result(1, 12 * MIB)
    assert dpops.pool_size() == 8 * MIB
    dpops.set_pool_limit(5 * MIB)
    assert dpops.pool_size() == 4 * MIB
    assert address(result(1)) == newest


def test_a_limit_of_zero_turns_the_pool_off():
    lent = result(1)
    dpops.set_pool_limit(0)
    assert (dpnp.asnumpy(result(2)) == 2).all()
    del lent
    assert dpops.pool_size() == 0


def test_each_queue_and_usm_type_has_its_own_blocks(queue):
    other = dpctl.SyclQueue(queue.sycl_device)
    result(1), result(1, usm_type="shared"), result(1, sycl_queue=other)
    assert [dpops.pool_size(own) for own in (queue, other, None)] == [8 * MIB, 4 * MIB, 12 * MIB]
    dpops.release_pool(queue)
    assert [dpops.pool_size(own) for own in (queue, other)] == [0, 4 * MIB]


def test_a_failed_allocation_empties_the_pool_and_tries_again(monkeypatch):
    result(1)
    x, sizes_at_attempts = dpnp.ones(100), []

    def allocate_only_from_an_empty_pool(*arguments, **keywords):
        sizes_at_attempts.append(dpops.pool_size())
        if dpops.pool_size():
            raise dpctl.memory.USMAllocationError("full")
        return dpctl.memory.MemoryUSMDevice(*arguments, **keywords)

    monkeypatch.setattr(pool, "MEMORY_TYPES", {"device": allocate_only_from_an_empty_pool})
    assert dpnp.asnumpy(dpops.concat([x, x])).sum() == 200
    assert sizes_at_attempts == [4 * MIB, 0]


def test_an_allocation_that_fails_twice_is_a_memory_error(queue):
    boundless = executor_for(queue).target.device._replace(
        memory_bytes=1 << 60, largest_bytes=1 << 60
    )
    with pytest.raises(MemoryError, match="could not allocate"):
        executor_for(queue_with(queue, device=boundless)).allocate(1 << 55, "device")
    assert (dpnp.asnumpy(result(3)) == 3).all()


def test_idle_blocks_go_back_with_no_further_call(queue, clock):
    result(1), result(1, MIB, usm_type="host")
    own = executor_for(queue).pool
    assert own.idle_bytes == 5 * MIB
    clock.seconds += 4.5
    assert eventually(lambda: own.idle_bytes == 0)
    assert eventually(lambda: own.cache.sweep not in sweeper._tasks)


def test_a_result_that_outlives_its_reservation_is_freed_at_once(queue, clock):
    kept = result(1)
    clock.seconds += 4.5
    executor_for(queue).pool.cache.sweep()
    assert (dpnp.asnumpy(kept) == 1).all()
    del kept
    assert dpops.pool_size() == 0


@pytest.mark.linux
def test_the_process_shrinks_when_the_pool_is_left_alone():
    """With the real clock, and by the system's count rather than the pool's."""
    code = """
import mmap, time, dpops, dpnp
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
x = dpnp.ones(1 << 20, dtype="uint8")
results = [dpops.concat([x] * 40) for _ in range(4)]
x.sycl_queue.wait()
goal, deadline = resident() - (120 << 20), time.monotonic() + 60
del results
while resident() > goal and time.monotonic() < deadline:
    time.sleep(0.1)
print(resident() <= goal)
"""
    assert output_of(code) == "True"


def test_a_steady_loop_keeps_its_blocks_while_others_go_back(queue, clock, allocations):
    burst = [result(1, nbytes) for nbytes in (4 * MIB, 4 * MIB, 4 * MIB, 2 * MIB)]
    del burst
    for _ in range(30):
        result(1), result(1, MIB)
        clock.seconds += 1
        executor_for(queue).pool.cache.sweep()
    assert allocations == [4 * MIB] * 3 + [2 * MIB, MIB]
    assert dpops.pool_size() == 5 * MIB


def test_a_block_under_those_of_a_steady_loop_goes_back(queue, clock):
    old = untouched(queue, MIB)
    for step in range(20):
        first, second = untouched(queue, MIB), untouched(queue, MIB)
        del first
        if step == 6:
            del old
        busy = untouched(queue, MIB)
        del second
        clock.seconds += 1
        executor_for(queue).pool.cache.sweep()
        assert step < 12 or dpops.pool_size() == MIB
        del busy


@pytest.mark.parametrize("live", [1, 8], ids=["the last result", "results of eight seconds"])
def test_a_loop_keeps_its_blocks_when_those_in_use_exceed_the_limit(
    queue, clock, allocations, live
):
    dpops.set_pool_limit(6 * MIB)
    results = []
    for _ in range(30):
        results = [*results, untouched(queue, 4 * MIB)][-live:]
        clock.seconds += 1
        executor_for(queue).pool.cache.sweep()
    assert len(allocations) == live + 1


def test_results_that_pile_up_do_not_push_out_a_loops_scratch(queue, allocations):
    dpops.set_pool_limit(10 * MIB)
    results = []
    for _ in range(30):
        untouched(queue, 4 * MIB)
        results.append(untouched(queue, MIB))
    assert allocations.count(4 * MIB) == 1


def test_all_the_queues_of_a_device_hold_at_most_an_eighth_of_it(queue):
    device = queue.sycl_device
    eighth = device.global_mem_size // 8
    queues = [queue, dpctl.SyclQueue(device), dpctl.SyclQueue(dpctl.SyclContext(device), device)]
    pools = [executor_for(own).pool for own in queues]
    dpops.set_pool_limit(1 << 60)
    blocks = [untouched(own, eighth // 5) for own in queues * 3]
    while blocks:
        blocks.pop()
        assert sum(own.idle_bytes for own in pools) <= eighth
    assert dpops.pool_size() > eighth // 2


def test_a_block_over_an_eighth_of_the_device_is_not_kept(queue):
    dpops.set_pool_limit(1 << 60)
    untouched(queue, queue.sycl_device.global_mem_size // 8 + 1)
    assert dpops.pool_size() == 0


def test_a_result_that_a_finalizer_revives_keeps_its_block():
    revived = []

    class Holder:
        def __del__(self):
            revived.append(self.array)

    holder = Holder()
    holder.array, holder.cycle = result(1), holder
    del holder
    gc.collect()
    result(2)
    assert (dpnp.asnumpy(revived[0]) == 1).all()


def test_ctrl_c_at_any_function_of_an_allocation_leaves_the_pool_sound(queue):
    dpops.set_pool_limit(3 * MIB)
    for step in itertools.count():
        is_interrupted = True
        with contextlib.suppress(KeyboardInterrupt), interrupt_at(step):
            for nbytes in (MIB, MIB, 2 * MIB, 3 * MIB):
                untouched(queue, nbytes)
            is_interrupted = False
        blocks = [untouched(queue, MIB) for _ in range(5)]
        assert len({block._pointer for block in blocks}) == 5
        del blocks
        executor_for(queue).pool.cache.sweep()
        assert dpops.pool_size() == 3 * MIB, step
        if not is_interrupted:
            break
    assert step > 40
