import threading

import dpctl
import dpctl.memory
import dpnp
import numpy as np
import pytest

import dpops
from dpops._sycl import pool
from dpops._sycl.compat import tensor
from dpops._sycl.queues import executor_for, queue_with
from tests.support.busy import slowly_counted

pytestmark = pytest.mark.unpoisoned
MIB = 1 << 20


@pytest.fixture(autouse=True)
def empty_pool():
    limit = dpops.pool_limit()
    dpops.release_pool()
    yield
    dpops.set_pool_limit(limit)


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
