"""Threads finish, on any queue. Each case has a process of its own, with a time limit."""

import pytest

from tests.runtime.test_startup import output_of

WORK = """
import faulthandler, dpops, dpctl, dpnp, numpy as np
from concurrent.futures import ThreadPoolExecutor
faulthandler.dump_traceback_later(120, exit=True)
device = dpnp.empty(1).sycl_device
queues = {queues}
hosts = [np.random.default_rng(seed).integers(0, 3, 70_000 * seed + 500) for seed in range(4)]
arrays = [dpnp.asarray(host, sycl_queue=queue) for host, queue in zip(hosts, queues)]
for queue in queues:
    queue.wait()

def work(x):
    for _ in range(150):
        found = dpops.nonzero(x)
        ids = (dpops.concat([found], None),)
        kept = dpops.gather_nd(x, ids, mode="clip")
        x = dpops.scatter(x.shape, ids, kept, reduce="add", mode="drop")
    return x

with ThreadPoolExecutor(4) as threads:
    results = list(threads.map(work, arrays))
print([np.array_equal(result.asnumpy(), host) for result, host in zip(results, hosts)])
"""


@pytest.mark.parametrize(
    "queues",
    [
        "[dpctl.SyclQueue(device, property='in_order')] * 4",
        "[dpctl.SyclQueue(device) for _ in range(4)]",
    ],
    ids=["one in order", "one each"],
)
def test_threads_do_not_deadlock(queues):
    assert output_of(WORK.format(queues=queues)) == str([True] * 4)


def test_threads_may_make_a_programs_first_calls_together():
    """The barrier brings them to dpctl's order manager at one moment, before dpnp has used it."""
    code = """
import faulthandler, threading, dpops, dpctl, dpnp
from concurrent.futures import ThreadPoolExecutor
from dpops._sycl.in_flight import InFlight
faulthandler.dump_traceback_later(120, exit=True)
arrays = [dpnp.asarray([n], sycl_queue=dpctl.SyclQueue()) for n in range(8)]
together, add = threading.Barrier(8), InFlight.add
InFlight.add = lambda *call: (add(*call), together.wait())
with ThreadPoolExecutor(8) as threads:
    results = list(threads.map(lambda x: dpops.concat([x]), arrays))
print([result.asnumpy().item() for result in results])
"""
    assert output_of(code) == str(list(range(8)))


def test_calls_are_ordered_where_each_thread_has_its_own_order_manager():
    code = """
from tests.support import newer_dpctl
import dpops, dpnp, threading
total, ids = dpnp.zeros(1, dtype="int32"), dpnp.zeros(1 << 24, dtype="int32")
total.sycl_queue.wait()
add = lambda: dpops.scatter(total, (ids,), 1, reduce="add", mode="drop", out=total)
seen = []
for _ in range(4):
    thread = threading.Thread(target=add)
    thread.start(), thread.join()
    own = dpops.concat([total])
    own.sycl_queue.wait()
    seen.append(own.asnumpy().item() / ids.size)
print(seen, len(newer_dpctl.handed_over))
"""
    assert output_of(code) == "[1.0, 2.0, 3.0, 4.0] 9"  # one more, to start the manager


def test_large_host_operands_do_not_deadlock_with_dpnps_host_tasks():
    code = """
import faulthandler, dpops, dpnp, numpy as np
from concurrent.futures import ThreadPoolExecutor
faulthandler.dump_traceback_later(120, exit=True)
x, ids = dpnp.ones((500, 3), dtype="float32"), np.arange(10_000) % 500
step = lambda _: dpops.gather_nd(x, (ids,), mode="wrap")[::-1].copy().size
step(0)
with ThreadPoolExecutor(3) as threads:
    print(set(threads.map(step, range(6000))))
"""
    assert output_of(code) == "{30000}"
