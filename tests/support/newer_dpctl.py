"""Import this first, to make dpctl act as 0.23 does in the ways that dpops depends on.

Each thread has an order manager of its own, `add_event` replaces `add_event_pair`, and
`dpctl.compiler` replaces `dpctl.program`. An old name fails where dpops uses it.
"""

import importlib.machinery
import sys
import threading
import types

import dpctl.program
import dpctl.utils

importlib.import_module("dpnp")  # it keeps the real manager
real = dpctl.utils.SequentialOrderManager
handed_over = []


class Order:
    def __init__(self):
        self.events = []

    @property
    def submitted_events(self):
        return self.events.copy()

    def add_event(self, event):
        self.events.append(event)
        handed_over.append(event)


class Managers(threading.local):
    def __getitem__(self, queue):
        return vars(self).setdefault(queue, Order())


dpctl.utils.SequentialOrderManager = Managers()
compiler = sys.modules["dpctl.compiler"] = types.ModuleType("dpctl.compiler")
compiler.__spec__ = importlib.machinery.ModuleSpec("dpctl.compiler", None)
compiler.create_kernel_bundle_from_spirv = dpctl.program.create_program_from_spirv
compiler.SyclKernelBundleCompilationError = dpctl.program.SyclProgramCompilationError
sys.modules["dpctl.program"] = None

importlib.import_module("dpops._sycl.compat")
dpctl.utils.SequentialOrderManager = real
