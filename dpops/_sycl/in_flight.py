"""Calls that have returned but not finished, and the memory that they keep alive.

dpctl's own way, a host task for each call, doubles the cost of a small call and takes the GIL on
the runtime's thread. Here each call lets go of what earlier ones held, and so does the sweeper,
for the calls that nothing follows.
"""

import atexit
import threading
from collections import deque
from typing import Any

import dpctl

from dpops._sycl import sweeper
from dpops._sycl.pool import MIN_POOLED_BYTES
from dpops._sycl.waiting import Turn

# A call first waits for the oldest, while the others are this many or hold this much. One is always
# left, so that the device has work while the host prepares more.
MOST_CALLS, MOST_BYTES = 16, 64 << 20
_COMPLETE = dpctl.event_status_type.complete

_busy: set["InFlight"] = set()
# Reentrant, as letting go of an array can run any destructor.
_lock = threading.RLock()


class InFlight:
    """The calls on one queue, oldest first."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.calls: deque[tuple[dpctl.SyclEvent, int, list[Any]]] = deque()
        self.last: tuple[dpctl.SyclEvent, ...] = ()  # the newest's event, if there is one
        self._nbytes = 0

    def add(self, event: dpctl.SyclEvent, nbytes: int, memories: list[Any]) -> None:
        with _lock:
            if not self.calls:
                _busy.add(self)
                sweeper.schedule(self.retire)
            self._nbytes, self.last = self._nbytes + nbytes, (event,)
            self.calls.append((event, nbytes, memories))

    def retire(self) -> None:
        """Let go of finished calls. Each follows the one before, so the last speaks for all."""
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
        """Before a call, which may then reuse the memory of earlier ones."""
        calls = self.calls
        while len(calls) >= MOST_CALLS or self._nbytes >= MIN_POOLED_BYTES:
            with _lock:
                self.retire()
                if len(calls) < (2 if self._nbytes > MOST_BYTES else MOST_CALLS):
                    return
                oldest = calls[0][0]
            with self._turn:
                oldest.wait()

    def finish(self) -> None:
        for event, *_ in self.calls.copy():
            with self._turn:
                event.wait()
        self.retire()


@atexit.register
def _finish_all() -> None:
    """No memory may be freed under a running kernel."""
    for calls in _busy.copy():
        calls.finish()
