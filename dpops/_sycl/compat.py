"""Every private name of dpctl and dpnp that dpops uses, and every difference between versions."""

import importlib
import os
import sys
from collections.abc import Callable
from ctypes import PYFUNCTYPE, PyDLL, c_char_p, c_void_p, py_object, pythonapi
from importlib.util import find_spec
from operator import attrgetter
from typing import Any

import dpctl
import dpctl.memory
import dpctl.utils
import dpnp
from dpctl.utils._device_queries import intel_device_info_device_id

if find_spec("dpnp.tensor"):
    tensor = importlib.import_module("dpnp.tensor")
    ExecutionPlacementError = tensor.ExecutionPlacementError
else:
    tensor = importlib.import_module("dpctl.tensor")
    ExecutionPlacementError = dpctl.utils.ExecutionPlacementError

if find_spec("dpctl.compiler"):
    _compiler = importlib.import_module("dpctl.compiler")
    build_spirv = _compiler.create_kernel_bundle_from_spirv
    BuildError = _compiler.SyclKernelBundleCompilationError
else:
    _compiler = importlib.import_module("dpctl.program")
    build_spirv = _compiler.create_program_from_spirv
    BuildError = _compiler.SyclProgramCompilationError


def _maker(like: type, *names: str) -> Callable[[int], Any]:
    """Find the C function, under any of its names, that wraps a copy of a SYCL object."""
    exports = sys.modules[like.__module__].__pyx_capi__
    capsule = next(exports[name] for name in names if name in exports)
    name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))(capsule)
    unwrap = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    return PYFUNCTYPE(py_object, c_void_p)(unwrap(capsule, name))


bundle_from_address = _maker(BuildError, "SyclKernelBundle_Make", "SyclProgram_Make")
event_from_address = _maker(dpctl.SyclEvent, "SyclEvent_Make")

# Where dpctl has no order manager, each dpnp call waits for its work, and dpops must do the same.
_orders: Any = getattr(dpctl.utils, "SequentialOrderManager", None)
IS_ASYNCHRONOUS = _orders is not None


def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
    """Return a new list of dpnp's pending events. From dpctl 0.23, it has only this thread's."""
    return _orders[queue].submitted_events if IS_ASYNCHRONOUS else []


def make_dpnp_follow(queue: dpctl.SyclQueue, event: dpctl.SyclEvent) -> None:
    """Make dpnp's later work follow `event`."""
    order = _orders[queue]
    if hasattr(order, "add_event"):
        order.add_event(event)
    else:
        order.add_event_pair(event, event)


def start_ordering(queue: dpctl.SyclQueue) -> None:
    """Call this under a lock, before any `make_dpnp_follow`.

    Each C++ extension of dpctl initialises a static on first use, and releases the GIL meanwhile.
    A second thread that arrives then waits for the static while it holds the GIL, which deadlocks.
    """
    if IS_ASYNCHRONOUS:
        make_dpnp_follow(queue, dpctl.SyclEvent())


def outside_references(holder: Any) -> int:
    """Count the references to `holder.queue`, except the holder's and dpctl's order manager's.

    The order manager never drops its reference. A queue allows no weak reference, so this count is
    the only sign that its users are gone.
    """
    # Where each thread has an order manager, this makes sure that at least one exists.
    pending_events(holder.queue)
    # The holder has one reference, and the argument of `getrefcount` is another.
    return sys.getrefcount(holder.queue) - 2 - IS_ASYNCHRONOUS


# This gives 0 for other makers. dpctl's public function asks for a dozen more facts, and raises if
# one is missing. It is in another C++ extension, so call it under the lock of `start_ordering`.
intel_device_id = intel_device_info_device_id
address_of = attrgetter("_pointer")
as_dpnp = dpnp.ndarray._create_from_usm_ndarray
as_tensor = attrgetter("_array_obj")
# The path of an extension that is linked to the SYCL runtime.
SYCL_EXTENSION = sys.modules[dpctl.SyclQueue.__module__].__file__
# On Linux, a symbol is also found in the libraries that an extension is linked to. A call keeps the
# GIL, as dpctl's own submissions do.
C_API = PyDLL("DPCTLSyclInterface.dll" if os.name == "nt" else SYCL_EXTENSION)
