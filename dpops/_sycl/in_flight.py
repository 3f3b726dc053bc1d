"""Calls that have returned but not finished, and the memory that they keep alive.

dpctl's own way, a host task for each call, doubles the cost of a small call and takes the GIL on
the runtime's thread. Here each call lets go of what earlier ones held, and so does one thread of
ours, for the calls that nothing follows.
"""

import atexit
import threading
import time
from collections import deque
from queue import SimpleQueue
from typing import Any

import dpctl

from dpops._sycl.pool import MIN_POOLED_BYTES
from dpops._sycl.waiting import Turn

# A call first waits for the oldest, while the others are this many or hold this much. One is always
# left, so that the device has work while the host prepares more.
MOST_CALLS, MOST_BYTES = 16, 64 << 20
_SWEEP_SECONDS = 0.05
_COMPLETE = dpctl.event_status_type.complete

_busy: set["InFlight"] = set()
# Not an Event, whose lock is taken in Python code: Ctrl-C there leaves it held for ever.
_wake_ups: SimpleQueue[bool] = SimpleQueue()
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
            self._nbytes, self.last = self._nbytes + nbytes, (event,)
            self.calls.append((event, nbytes, memories))
            _busy.add(self)
        if _wake_ups.empty():
            _wake_ups.put(True)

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


def _sweep() -> None:
    while _wake_ups.get():
        while _busy:
            time.sleep(_SWEEP_SECONDS)
            for calls in _busy.copy():
                calls.retire()


@atexit.register
def _finish_all() -> None:
    """No memory is freed under a kernel, and our thread is left with nothing to touch."""
    for calls in _busy.copy():
        calls.finish()


threading.Thread(target=_sweep, name="dpops", daemon=True).start()
