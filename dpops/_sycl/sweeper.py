"""The one background thread, which gives memory back when no later call comes to do so."""

import atexit
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

_PERIOD_SECONDS = 0.05

_tasks: set[Callable[[], None]] = set()
# An Event takes its lock in Python code, where Ctrl-C can leave it locked for ever. This does not.
_wake_ups: SimpleQueue[None] = SimpleQueue()
_thread: threading.Thread | None = None
_is_exiting = False


def start() -> None:
    """Start the thread unless it runs. Doing so at import would leave a forked child without it."""
    global _thread
    if _thread is None or not _thread.is_alive():
        _thread = threading.Thread(target=_run, name="dpops", daemon=True)
        _thread.start()


def schedule(task: Callable[[], None]) -> None:
    """Run `task` once in each period, until it is cancelled. With no tasks the thread sleeps."""
    _tasks.add(task)
    if _wake_ups.empty():
        _wake_ups.put(None)


def cancel(task: Callable[[], None]) -> None:
    _tasks.discard(task)


def _run() -> None:
    while not _is_exiting:
        if not _tasks:
            _wake_ups.get()
        time.sleep(_PERIOD_SECONDS)
        for task in _tasks.copy():
            task()


@atexit.register
def _stop() -> None:
    """The thread must not be freeing memory while the SYCL runtime shuts down."""
    global _is_exiting
    _is_exiting = True
    _wake_ups.put(None)
    if _thread is not None and _thread.is_alive():
        _thread.join()
