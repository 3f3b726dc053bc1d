"""Every difference between the supported versions of dpctl and dpnp."""

import importlib
from typing import Any

import dpctl
import dpctl.utils

_DPCTL = tuple(int(part) for part in dpctl.__version__.split(".")[:2])

if _DPCTL >= (0, 22):
    tensor = importlib.import_module("dpnp.tensor")
    ExecutionPlacementError = tensor.ExecutionPlacementError
else:
    tensor = importlib.import_module("dpctl.tensor")
    ExecutionPlacementError = dpctl.utils.ExecutionPlacementError

if _DPCTL >= (0, 23):
    build_spirv = importlib.import_module("dpctl.compiler").create_kernel_bundle_from_spirv
else:
    build_spirv = importlib.import_module("dpctl.program").create_program_from_spirv

if _DPCTL >= (0, 18):

    def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
        """What dpnp has submitted and new work must follow."""
        return list(dpctl.utils.SequentialOrderManager[queue].submitted_events)

    def hand_over(queue: dpctl.SyclQueue, event: dpctl.SyclEvent, in_use: Any) -> None:
        """Make dpnp's later work follow `event`, and keep `in_use` alive until then."""
        released = queue._submit_keep_args_alive(in_use, [event])
        dpctl.utils.SequentialOrderManager[queue].add_event_pair(released, event)

else:
    # Here every dpnp call waits for its own work, and expects the same of others.

    def pending_events(queue: dpctl.SyclQueue) -> list[dpctl.SyclEvent]:
        return []

    def hand_over(queue: dpctl.SyclQueue, event: dpctl.SyclEvent, in_use: Any) -> None:
        event.wait()
