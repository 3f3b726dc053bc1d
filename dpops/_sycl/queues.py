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
# From dpctl 0.23, a thread that polls lets go of what finished work held.
_RELEASE_SECONDS = 0.1


def live_executors() -> list[SyclExecutor]:
    """With finished calls let go of. A queue that nothing else refers to is forgotten."""
    with _changing:
        for executor in list(executors.values()):
            executor.in_flight.retire()
            is_key_only = compat.outside_references(executor) <= 1
            if is_key_only and not executor.in_flight.calls:
                executor.pool.release()
                del executors[executor.queue]
        return list(executors.values())


def _free_memory() -> None:
    for executor in live_executors():
        executor.in_flight.finish()
        executor.wait()  # dpnp's pending work holds pooled blocks too
    time.sleep(_RELEASE_SECONDS)
    for executor in live_executors():
        executor.pool.release()


def executor_for(
    queue: dpctl.SyclQueue, device: Device | None = None, tuning: Tuning | None = None
) -> SyclExecutor:
    """The other arguments count for a queue's first use only."""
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
    """A new queue on the same device, whose calls are planned for other facts or another row."""
    queue = dpctl.SyclQueue(like.sycl_context, like.sycl_device)
    executor_for(queue, device, tuning)
    return queue
