"""The path of every call: make a key of its operands and options, find its plan, and run that."""

import importlib
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from dpops._api.cache import PLAIN_TYPES, PlanCache, fingerprint, weight_of
from dpops._api.errors import prefix_function_name
from dpops._api.operands import Operands, on_host
from dpops._core.builder import APART, OVERLAPS, SAME_ADDRESS, Builder
from dpops._core.layout import Layout, View, contiguous_strides, reach
from dpops._core.plan import Plan, Refusal
from dpops._core.replay import Runtime
from dpops._core.target import Target

# Takes a builder and the options, and returns the results.
Planner = Callable[..., Sequence[View | None]]
_Function = TypeVar("_Function", bound=Callable[..., Any])

plans = PlanCache(16 << 20)
_log = logging.getLogger("dpops")
_runtime: Runtime | None = None


def use_runtime(runtime: Runtime) -> Runtime:
    """Use another library's arrays. If this comes before the first call, dpnp is never imported."""
    global _runtime
    _runtime = runtime
    return runtime


def runtime_in_use() -> Runtime:
    return _runtime or use_runtime(importlib.import_module("dpops._sycl.runtime"))


def public(function: _Function) -> _Function:
    """Make `help` and pickle name the public module rather than the private one."""
    function.__module__ = function.__module__.partition("._")[0]
    return function


class _Extents:
    """The range of bytes that each operand spans, as offsets from its first element."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        self._extents = []
        for shape, strides, dtype, *_ in layouts:
            low, high = reach(shape, strides or contiguous_strides(shape))
            extent = (low * dtype.itemsize, (high + 1) * dtype.itemsize)
            # An empty array gets an inverted range, which overlaps nothing.
            self._extents.append((1 << 64, -1 << 64) if 0 in shape else extent)

    def aliasing(self, addresses: list[int]) -> bytes:
        """Return how each operand's memory relates to that of the last, which is `out`.

        Addresses are compared, not objects, because one allocation can have many handles.
        """
        out = addresses[-1]
        out_low, out_high = self._extents[-1]
        return bytes(
            [
                (SAME_ADDRESS if at == out else OVERLAPS)
                if out_low - high < at - out < out_high - low
                else APART
                for at, (low, high) in zip(addresses, self._extents, strict=True)
            ]
        )


def _make_plan(
    name: str,
    planner: Planner,
    target: Target,
    layouts: Sequence[Layout],
    aliasing: bytes | None,
    options: Sequence[Any],
) -> Plan:
    builder = Builder(target, layouts, aliasing)
    plan = builder.finish(planner(builder, *options))
    _log.debug("plan for %s:\n%s", name, plan)
    return plan


def execute(
    name: str,
    planner: Planner,
    values: Sequence[Any],
    add_operands: Callable[[Operands], None],
    out: Any,
    options: tuple[Any, ...],
    out_name: str = "out",
) -> Any:
    """Run the public function `name`, and plan it first unless its plan is cached.

    `values` are the operands other than `out`, and `options` go to `planner`. Usually all operands
    are device arrays on one queue. Only otherwise is `add_operands` called, to convert or
    refuse each of `values` in order.
    """
    runtime = _runtime or runtime_in_use()
    try:
        binding = runtime.bind(values if out is None else (*values, out))
        if binding:
            arrays = binding[1]
        else:
            add_operands(operands := Operands(runtime))
            if out is not None:
                operands.data(out_name, out)
            binding, arrays = operands.bind()
        executor, memories, addresses, layouts = binding

        settings = options
        if not PLAIN_TYPES.issuperset(map(type, options)):
            options = tuple([o if type(o) in PLAIN_TYPES else on_host(runtime, o) for o in options])
            settings = tuple([o if type(o) in PLAIN_TYPES else fingerprint(o) for o in options])
        key: Any = (planner, executor.target, layouts, settings, out is None)
        aliasing = None
        if out is not None:
            if not runtime.is_writable(arrays[-1]):
                raise ValueError(f"{out_name} is read-only")
            # The plan also depends on how the operands overlap `out`. So the first key finds the
            # extents, which give the aliasing, and those two are the plan's key.
            if entry := plans.get(key):
                extents = entry.value
                entry.hits += 1
            else:
                plans.add(key, extents := _Extents(layouts), weight_of(len(layouts)))
            key = (extents, aliasing := extents.aliasing(addresses))
        if entry := plans.get(key):
            plan = entry.value
            entry.hits += 1
        else:
            plan = _make_plan(name, planner, executor.target, layouts, aliasing, options)
            plans.add(key, plan, weight_of(len(layouts), plan))

        results = executor.run(plan, memories, addresses)
        if isinstance(results, Refusal):
            culprits = [arrays[slot] for slot in results.slots]
            copies = [a if isinstance(a, np.ndarray) else runtime.to_host(a) for a in culprits]
            raise results.error(results.explain(*copies))
    except Exception as error:
        prefix_function_name(error, name)
        raise
    if out is not None:
        return (out, *results) if results else out
    return results[0] if len(results) == 1 else tuple(results)
