"""What dpops keeps for each queue between calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dpctl

from dpops._ops.tuning import Device, Tuning, tuning_for
from dpops._sycl.arguments import ArgumentBlocks
from dpops._sycl.devices import Loaded, describe
from dpops._sycl.pool import Pool


class QueueState:
    def __init__(self, queue: dpctl.SyclQueue) -> None:
        self.device = describe(queue.sycl_device)
        self.tuning = tuning_for(self.device)
        self.pool = Pool(queue)
        self.kernels: dict[str, Loaded] = {}
        self.spare_mailboxes: list[Any] = []
        self.argument_blocks = ArgumentBlocks(queue)


_states: dict[dpctl.SyclQueue, QueueState] = {}
_creating = threading.Lock()


def state_of(queue: dpctl.SyclQueue) -> QueueState:
    with _creating:
        if queue not in _states:
            _states[queue] = QueueState(queue)
        return _states[queue]


@contextmanager
def pretending(
    queue: dpctl.SyclQueue, *, device: Device | None = None, tuning: Tuning | None = None
) -> Iterator[None]:
    """Plan as for another device or tuning row, which is how each gets checked on one machine."""
    state = state_of(queue)
    before = state.device, state.tuning
    state.device = device or state.device
    state.tuning = tuning or (tuning_for(device) if device else state.tuning)
    try:
        yield
    finally:
        state.device, state.tuning = before
