from typing import Any

import numpy as np

from dpops._api.calls import Planner, execute, public, runtime_in_use
from dpops._api.operands import AnyArray, Array, DeviceArray, Operands, on_host
from dpops._core import checks
from dpops._ops import bincount as bincount_op
from dpops._ops import repeat as repeat_op


def _run(function: str, planner: Planner, arrays: dict[str, AnyArray], *options: Any) -> Any:
    """The first array is the data, and the others may come from the host."""

    def add_operands(operands: Operands) -> None:
        (name, data), *others = arrays.items()
        operands.data(name, data)
        for name, value in others:
            operands.host_or_device(name, value, "int64")

    return execute(function, planner, tuple(arrays.values()), add_operands, None, options)


@public
def bincount(
    x: DeviceArray,
    /,
    weights: AnyArray | None = None,
    minlength: int = 0,
    *,
    size: int | None = None,
) -> Array:
    """Count the occurrences of each value, as `numpy.bincount` does.

    With `weights` the result is float64, or float32 on a device that lacks float64. `size` fixes
    the number of bins, so that the call need not wait for the device. Values outside the bins are
    then dropped.

    >>> print(dpops.numpy.bincount(dpnp.asarray([1, 3, 1]), minlength=5))
    [0 2 0 1 0]
    """

    def add_operands(operands: Operands) -> None:
        operands.data("x", x)
        if weights is not None:
            operands.in_its_dtype("weights", weights)

    least = checks.non_negative("bincount: minlength", minlength)
    if size is None:
        runtime, found = runtime_in_use(), _run("bincount", bincount_op.rank_of_largest, {"x": x})
        rank, dtype = runtime.to_host(runtime.device_array(found)), runtime.device_array(x).dtype
        size = max(least, bincount_op.bins_needed(rank, dtype))
    elif least > checks.non_negative("bincount: size", size):
        raise ValueError(f"bincount: minlength {least} exceeds size {size}")
    values = (x,) if weights is None else (x, weights)
    return execute("bincount", bincount_op.count, values, add_operands, None, (size,))


def _check_host_counts(repeats: AnyArray) -> None:
    """Refuse negative counts from the host. The planner refuses counts that are not integers."""
    runtime = runtime_in_use()
    if runtime.device_array(repeats) is not None:
        return
    try:
        counts = np.asarray(on_host(runtime, repeats))
    except (TypeError, ValueError):
        return
    if counts.dtype.kind in "iu":
        # An axis that is only broadcast is checked once.
        counts = counts[(*[slice(None if stride else 1) for stride in counts.strides], ...)]
        if (bad := counts[counts.astype(np.int64) < 0]).size:
            rule = "not be negative" if bad[0] < 0 else "be under 2**63"
            raise ValueError(f"repeat: repeats must {rule}, got {bad[0]}")


@public
def repeat(
    a: DeviceArray, repeats: AnyArray, axis: int | None = None, *, size: int | None = None
) -> Array:
    """Repeat each element of an array, as `numpy.repeat` does.

    `size` fixes the result's length along the axis, by truncating or by padding with zeros, so that
    the call need not wait for the device. A negative count on the device then counts as 0.

    >>> print(dpops.numpy.repeat(dpnp.asarray([7, 8, 9]), [2, 0, 1], size=4))
    [7 7 9 0]
    """
    if size is not None:
        _check_host_counts(repeats)
        return _run("repeat", repeat_op.to_size, {"a": a, "repeats": repeats}, axis, size)
    if isinstance(repeats, int | np.integer):
        return _run("repeat", repeat_op.evenly, {"a": a}, axis, int(repeats))
    offsets, size = _run("repeat", repeat_op.measure, {"a": a, "repeats": repeats}, axis)
    return _run("repeat", repeat_op.by_offsets, {"a": a, "offsets": offsets}, axis, size)
