"""Calls that have returned but not finished, and the memory that they keep alive.

dpctl keeps memory alive with a host task for each call, which doubles the cost of a small call and
takes the GIL on the runtime's thread. Here, each call releases the memory of the earlier calls that
have finished. The sweeper thread does so when no later call comes.
"""

import atexit
import threading
from collections import deque
from typing import Any

import dpctl

from dpops._sycl import sweeper
from dpops._sycl.pool import MIN_POOLED_BYTES
from dpops._sycl.waiting import WaitLock

# While this many calls are in flight, or they keep more than this much memory, a new call waits for
# the oldest. It never waits for the newest, so the device has work while the host prepares more.
MOST_CALLS, MOST_BYTES = 16, 64 << 20
_COMPLETE = dpctl.event_status_type.complete

_busy: set["InFlight"] = set()
# The lock is reentrant, because releasing an array can run any destructor.
_lock = threading.RLock()


class InFlight:
    """The calls on one queue, oldest first."""

    def __init__(self, wait_lock: WaitLock) -> None:
        self._wait_lock = wait_lock
        # Each call's last event, the size of the memory that it keeps alive, and that memory.
        self.calls: deque[tuple[dpctl.SyclEvent, int, list[Any]]] = deque()
        self.last: tuple[dpctl.SyclEvent, ...] = ()  # the newest call's event, if there is a call
        self._nbytes = 0

    def add(self, event: dpctl.SyclEvent, nbytes: int, memories: list[Any]) -> None:
        with _lock:
            if not self.calls:
                _busy.add(self)
                sweeper.schedule(self.retire)
            self._nbytes, self.last = self._nbytes + nbytes, (event,)
            self.calls.append((event, nbytes, memories))

    def retire(self) -> None:
        """Release finished calls. They run in order, so if the last has finished, all have."""
        calls = self.calls
        with _lock:
            if calls and calls[-1][0].execution_status == _COMPLETE:
                self._nbytes, self.last = 0, ()
                calls.clear()
            while len(calls) > 1 and calls[0][0].execution_status == _COMPLETE:
                self._nbytes -= calls[0][1]
                calls.popleft()
            if not calls:
                _busy.discard(self)
                sweeper.cancel(self.retire)

    def make_room(self) -> None:
        """Enforce the limits before a call, and release pooled blocks so that it can reuse them."""
        calls = self.calls
        while len(calls) >= MOST_CALLS or self._nbytes >= MIN_POOLED_BYTES:
            with _lock:
                self.retire()
                if len(calls) < (2 if self._nbytes > MOST_BYTES else MOST_CALLS):
                    return
                oldest = calls[0]
            with self._wait_lock:
                oldest[0].wait()
            with _lock:
                if len(calls) > 1 and calls[0] is oldest:
                    self._nbytes -= oldest[1]
                    calls.popleft()

    def finish(self) -> None:
        for event, *_ in self.calls.copy():
            with self._wait_lock:
                event.wait()
        self.retire()


@atexit.register
def _finish_all() -> None:
    """No memory may be freed under a running kernel."""
    for calls in _busy.copy():
        calls.finish()
