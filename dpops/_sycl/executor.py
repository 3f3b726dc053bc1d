"""Running plans on one SYCL queue."""

import sys
import threading
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

import dpctl
import dpctl.memory
import numpy as np

from dpops._core.builder import too_large
from dpops._core.layout import Shape
from dpops._core.plan import Plan, Refusal, Stage
from dpops._core.replay import Allocation, Executor
from dpops._core.target import Target
from dpops._sycl import compat
from dpops._sycl.compat import address_of, as_dpnp, tensor
from dpops._sycl.devices import SyclWorkspace
from dpops._sycl.in_flight import InFlight
from dpops._sycl.pool import Pool
from dpops._sycl.submissions import NARROW_BYTES, PreparedLaunch, has_wide_buffer, submit_in_order
from dpops._sycl.waiting import wait_lock_for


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
        self._queue_handle = c_void_p(queue.addressof_ref())
        self._may_be_wide = workspace.is_gpu and workspace.device.largest_bytes > NARROW_BYTES
        self._wait_lock = wait_lock_for(queue.sycl_device)
        self.pool, self.in_flight = Pool(workspace.queue), InFlight(self._wait_lock)
        self._free_memory, self._submitting = free_memory, threading.RLock()

    def run(self, plan: Plan, memories: list[Any], addresses: list[int]) -> list[Any] | Refusal:
        self.in_flight.make_room()
        return Executor.run(self, plan, memories, addresses)

    def allocate(self, nbytes: int, usm_type: str, is_result: bool = True) -> Allocation:
        device = self.target.device
        if nbytes > device.largest_bytes:
            raise too_large(device, "the result", nbytes)
        for is_retry in (False, True):
            if is_retry:
                self._free_memory()
            try:
                memory = self.pool.allocate(nbytes, usm_type, self.queue, is_result)
            except dpctl.memory.USMAllocationError:
                continue
            return memory, address_of(memory)
        raise MemoryError(f"{device.name} could not allocate {nbytes:,} bytes")

    def copy_from_host(self, values: np.ndarray[Any, Any]) -> Allocation:
        """On a CPU the host copies. Waiting for a second queue there can deadlock with dpnp."""
        if self.workspace.is_gpu:
            memory, address = self.allocate(values.size, "device")
            self.workspace.queue.memcpy(memory, values, values.size)
        else:
            memory, address = self.allocate(values.size, "host")
            memoryview(memory)[:] = values.data
        return memory, address

    def wait(self) -> None:
        """Wait for all the work on the queue, including dpnp's."""
        with self._wait_lock:
            self.queue.wait()

    def wrap(self, memory: Any, shape: Shape, dtype: str) -> Any:
        return as_dpnp(tensor.usm_ndarray(shape, dtype, None, memory))

    def submit(
        self, stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
    ) -> None:
        queue, workspace, submissions, kept = self.queue, self.workspace, [], [memories]
        if not stage.prepared:
            stage.prepared[:] = map(PreparedLaunch, stage.launches)
        for launch in stage.prepared:
            is_wide = self._may_be_wide and has_wide_buffer(memories, launch.slots)
            loaded = None if is_wide else workspace.kernels.get(launch.kernel)
            loaded = loaded or workspace.load(launch.kernel, is_wide)
            arguments = launch.arguments(addresses)
            if launch.kernel.takes_block:
                block, address = workspace.resident(arguments)
                kept.append(block)
                arguments = address.to_bytes(8, sys.byteorder)
            submissions.append(launch.submission(loaded, self._queue_handle, arguments))
        follows = compat.pending_events(queue)
        follows += workspace.uploads.copies.last
        waits = held_bytes is None or not compat.IS_ASYNCHRONOUS
        try:
            with self._submitting:
                # dpctl may not know of another thread's call, so each call follows the last.
                follows += self.in_flight.last
                event = submit_in_order(submissions, follows)
                if not waits:
                    self.in_flight.add(event, held_bytes or 0, kept)
                    compat.make_dpnp_follow(queue, event)
            if waits:
                with self._wait_lock:
                    event.wait()
        except BaseException:
            # The launches may be running with nothing to keep their memory or order later work.
            self.wait()
            raise
