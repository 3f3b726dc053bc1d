"""Every private name of dpctl and dpnp that dpops uses, and every difference between versions."""

import importlib
import sys
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi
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


def bundle_from_address(address: int) -> Any:
    """What `build_spirv` returns, around a copy of the sycl::kernel_bundle at this address."""
    exports = sys.modules[BuildError.__module__].__pyx_capi__
    capsule = exports.get("SyclKernelBundle_Make") or exports["SyclProgram_Make"]
    name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))(capsule)
    unwrap = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    return PYFUNCTYPE(py_object, c_void_p)(unwrap(capsule, name))(address)


# Without it, every dpnp call waits for its own work, and expects the same of others.
_orders: Any = getattr(dpctl.utils, "SequentialOrderManager", None)
IS_ASYNCHRONOUS = _orders is not None


def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
    """A new list of what dpnp has submitted. From dpctl 0.23, only from this thread."""
    return _orders[queue].submitted_events if IS_ASYNCHRONOUS else []


def hand_over(queue: dpctl.SyclQueue, event: dpctl.SyclEvent) -> None:
    """Make dpnp's later work follow `event`."""
    order = _orders[queue]
    if hasattr(order, "add_event"):
        order.add_event(event)
    else:
        order.add_event_pair(event, event)


def start_ordering(queue: dpctl.SyclQueue) -> None:
    """Call this under a lock, before any `hand_over`.

    Each C++ extension of dpctl sets up a static on first use, and lets go of the GIL meanwhile. A
    second thread that arrives then waits for the static with the GIL held, for ever.
    """
    if IS_ASYNCHRONOUS:
        hand_over(queue, dpctl.SyclEvent())


def outside_references(holder: Any) -> int:
    """To `holder.queue`, but for that one and the one that dpctl's order manager never drops.

    A queue allows no weak reference, so this is the only sign that its users are gone.
    """
    pending_events(holder.queue)  # where each thread has a manager, so that there is at least one
    return sys.getrefcount(holder.queue) - 2 - IS_ASYNCHRONOUS


# 0 for other makers. The public function asks for a dozen more facts, and raises if one is missing.
# Another C++ extension, so it too is called under the lock of `start_ordering`'s caller.
intel_device_id = intel_device_info_device_id
address_of = attrgetter("_pointer")
as_dpnp = dpnp.ndarray._create_from_usm_ndarray
as_tensor = attrgetter("_array_obj")
# An extension that is linked to the SYCL runtime.
SYCL_EXTENSION = sys.modules[dpctl.SyclQueue.__module__].__file__
