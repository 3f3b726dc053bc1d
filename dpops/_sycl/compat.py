"""Every private name of dpctl and dpnp that dpops uses, and every difference between versions."""

import importlib
import sys
from operator import attrgetter
from typing import Any

import dpctl
import dpctl.memory
import dpctl.utils
import dpnp

_DPCTL = tuple(int(part) for part in dpctl.__version__.split(".")[:2])

if _DPCTL >= (0, 22):
    tensor = importlib.import_module("dpnp.tensor")
    ExecutionPlacementError = tensor.ExecutionPlacementError
else:
    tensor = importlib.import_module("dpctl.tensor")
    ExecutionPlacementError = dpctl.utils.ExecutionPlacementError

if _DPCTL >= (0, 23):
    _compiler = importlib.import_module("dpctl.compiler")
    build_spirv = _compiler.create_kernel_bundle_from_spirv
    BuildError = _compiler.SyclKernelBundleCompilationError
else:
    _compiler = importlib.import_module("dpctl.program")
    build_spirv = _compiler.create_program_from_spirv
    BuildError = _compiler.SyclProgramCompilationError

# Before this, every dpnp call waits for its own work, and expects the same of others.
IS_ASYNCHRONOUS = _DPCTL >= (0, 18)

if IS_ASYNCHRONOUS:
    _orders = dpctl.utils.SequentialOrderManager

    def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
        """A new list of what dpnp has submitted, and new work must follow."""
        events: list[dpctl.SyclEvent] = _orders[queue].submitted_events
        return events

else:

    def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
        return []


def hand_over(queue: dpctl.SyclQueue, event: dpctl.SyclEvent) -> None:
    """Make dpnp's later work follow `event`."""
    _orders[queue].add_event_pair(event, event)


def outside_references(holder: Any) -> int:
    """To `holder.queue`, but for that one and the one that dpctl's order manager never drops.

    A queue allows no weak reference, so this is the only sign that its users are gone.
    """
    return sys.getrefcount(holder.queue) - 2 - IS_ASYNCHRONOUS


address_of = attrgetter("_pointer")
as_dpnp = dpnp.ndarray._create_from_usm_ndarray
as_tensor = attrgetter("_array_obj")
