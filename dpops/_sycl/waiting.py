"""One thread at a time may block in Intel's CPU runtime.

A thread that waits there also runs the runtime's tasks, and can pick up another thread's wait. The
two then deadlock. A lock around every wait prevents that, and kernels still run meanwhile.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import dpctl

WaitLock = AbstractContextManager[Any]
# The lock is reentrant, because a signal handler may call dpops.
_cpu_lock = threading.RLock()


def wait_lock_for(device: dpctl.SyclDevice) -> WaitLock:
    return _cpu_lock if device.is_cpu else nullcontext()
