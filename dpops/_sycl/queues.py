"""The executor of each queue that is in use."""

import threading
import time

import dpctl

from dpops._core.device import Device
from dpops._core.target import target_for
from dpops._core.tuning import Tuning
from dpops._sycl import compat, sweeper
from dpops._sycl.devices import workspace_for
from dpops._sycl.executor import SyclExecutor

executors: dict[dpctl.SyclQueue, SyclExecutor] = {}
_changing = threading.RLock()
# From dpctl 0.23, a polling thread releases the memory of finished work. This gives it time to.
_RELEASE_SECONDS = 0.1


def live_executors() -> list[SyclExecutor]:
    """Release finished calls, forget the queues that nobody else refers to, and list the rest."""
    with _changing:
        for executor in list(executors.values()):
            executor.in_flight.retire()
            is_unused = compat.outside_references(executor) <= 1  # One is the key in `executors`.
            if is_unused and not executor.in_flight.calls:
                executor.pool.release()
                del executors[executor.queue]
        return list(executors.values())


def _free_memory() -> None:
    for executor in live_executors():
        executor.in_flight.finish()
        executor.wait()  # dpnp's pending work holds pooled blocks too.
    time.sleep(_RELEASE_SECONDS)
    for executor in live_executors():
        executor.pool.release()


def executor_for(
    queue: dpctl.SyclQueue, device: Device | None = None, tuning: Tuning | None = None
) -> SyclExecutor:
    """`device` and `tuning` take effect only on a queue's first use."""
    with _changing:
        if queue not in executors:
            live_executors()
            sweeper.start()
            compat.start_ordering(queue)
            workspace = workspace_for(queue.sycl_context, queue.sycl_device)
            target = target_for(device or workspace.device, tuning)
            executors[queue] = SyclExecutor(queue, workspace, target, _free_memory)
        return executors[queue]


def queue_with(
    like: dpctl.SyclQueue, *, device: Device | None = None, tuning: Tuning | None = None
) -> dpctl.SyclQueue:
    """Make a queue on the same device, whose calls are planned for another Device or profile."""
    queue = dpctl.SyclQueue(like.sycl_context, like.sycl_device)
    executor_for(queue, device, tuning)
    return queue
