"""Running plans on one SYCL queue."""

import threading
from collections import deque
from collections.abc import Callable
from itertools import repeat, starmap
from typing import Any

import dpctl
import dpctl.memory
import numpy as np

from dpops._core.builder import too_large
from dpops._core.layout import Shape
from dpops._core.plan import Launch, Plan, Refusal
from dpops._core.replay import Allocation, Executor
from dpops._core.target import Target
from dpops._sycl import compat
from dpops._sycl.compat import address_of, as_dpnp, tensor
from dpops._sycl.devices import SyclWorkspace
from dpops._sycl.in_flight import InFlight
from dpops._sycl.pool import Pool
from dpops._sycl.submissions import prepare
from dpops._sycl.waiting import wait_lock_for

# Runs an iterator to its end in C, and keeps nothing. Python raises KeyboardInterrupt only between
# bytecodes, so Ctrl-C cannot stop an iterator that is made of C functions halfway.
_exhaust_uninterrupted = deque[Any](maxlen=0).extend


class SyclExecutor(Executor):
    workspace: SyclWorkspace

    def __init__(
        self,
        queue: dpctl.SyclQueue,
        workspace: SyclWorkspace,
        target: Target,
        free_memory: Callable[[], None],
    ) -> None:
        """`free_memory` is called when an allocation fails, before it is tried once more."""
        self.queue, self.workspace, self.target = queue, workspace, target
        self._wait_lock = wait_lock_for(queue.sycl_device)
        self.pool, self.in_flight = Pool(workspace.queue), InFlight(self._wait_lock)
        self._free_memory, self._submitting = free_memory, threading.RLock()

    def run(self, plan: Plan, memories: list[Any], addresses: list[int]) -> list[Any] | Refusal:
        self.in_flight.make_room()
        return Executor.run(self, plan, memories, addresses)

    def allocate(self, nbytes: int, usm_type: str) -> Allocation:
        device = self.target.device
        if nbytes > device.largest_bytes:
            raise too_large(device, "the result", nbytes)
        for is_retry in (False, True):
            if is_retry:
                self._free_memory()
            try:
                memory = self.pool.allocate(nbytes, usm_type, self.queue)
            except dpctl.memory.USMAllocationError:
                continue
            return memory, address_of(memory)
        raise MemoryError(f"{device.name} could not allocate {nbytes:,} bytes")

    def write(self, memory: Any, values: np.ndarray[Any, Any]) -> None:
        with self._wait_lock:
            self.workspace.queue.memcpy(memory, values, values.size)

    def wait(self) -> None:
        """Wait for all the work on the queue, including dpnp's."""
        with self._wait_lock:
            self.queue.wait()

    def wrap(self, memory: Any, shape: Shape, dtype: str) -> Any:
        return as_dpnp(tensor.usm_ndarray(shape, dtype, None, memory))

    def submit(
        self,
        launches: tuple[Launch, ...],
        memories: list[Any],
        addresses: list[int],
        held_bytes: int | None,
    ) -> None:
        queue, follows = self.queue, compat.pending_events(self.queue)
        block, submissions = prepare(self.workspace, launches, memories, addresses, follows)
        waits = held_bytes is None or not compat.IS_ASYNCHRONOUS
        try:
            with self._submitting:
                # dpctl may not know of another thread's call, so each call follows the last.
                follows += self.in_flight.last
                # The queue is out of order, so each launch must depend on the one before. They all
                # share the list `follows`, and the next three lines are this loop:
                #     for submission in submissions: follows[:] = [queue.submit_async(*submission)]
                # It runs in C, so that Ctrl-C comes before the first launch or after the last.
                events = zip(starmap(queue.submit_async, submissions), strict=False)
                chain_of_launches = map(follows.__setitem__, repeat(slice(None)), events)
                _exhaust_uninterrupted(chain_of_launches)
                if not waits:
                    self.in_flight.add(follows[0], held_bytes or 0, [block, memories])
                    compat.make_dpnp_follow(queue, follows[0])
            if waits:
                with self._wait_lock:
                    follows[0].wait()
        except BaseException:
            # The launches may be running with nothing to keep their memory or order later work.
            self.wait()
            raise
