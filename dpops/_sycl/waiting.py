"""One thread at a time may block in Intel's CPU runtime.

A thread that waits there also runs the runtime's tasks, and can take up another thread's wait. Each
then waits for the other. Work goes on while a thread waits for its turn.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import dpctl

Turn = AbstractContextManager[Any]
# Reentrant, as a signal's handler may make a call.
_cpu_turn = threading.RLock()


def turn_to_wait(device: dpctl.SyclDevice) -> Turn:
    return _cpu_turn if device.is_cpu else nullcontext()
