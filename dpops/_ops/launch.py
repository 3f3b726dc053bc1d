"""Pick a kernel's shape for the device, share out its work, and lay out its arguments."""

from typing import Any

from dpops._ops.manifest import CONSTANTS, KERNELS, Kernel
from dpops._ops.stream import Argument, Stream

_GROUP_SIZE: int = CONSTANTS["group_size"]
# So that no two cores write one 64-bit word of nonzero's bitmap.
_SHARE_MULTIPLE = 64


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def find_kernel(stream: Stream, family: str) -> Kernel | None:
    """`family` is a kernel's name without its shape, such as "gather_words_4"."""
    return KERNELS.get(f"{family}_{stream.tuning.shape}") or KERNELS.get(f"{family}_any")


def can_run(stream: Stream, family: str) -> bool:
    kernel = find_kernel(stream, family)
    return kernel is not None and not kernel.requires & stream.device.lacks


def share_count(stream: Stream, nbytes: int, per_unit: int = 0) -> int:
    """Into how many long shares to cut work that touches this many bytes."""
    most = stream.device.compute_units * (per_unit or stream.tuning.shares_per_unit)
    return max(1, min(most, nbytes // stream.tuning.min_share_bytes))


def share_of(stream: Stream, family: str, count: int, unit_bytes: int) -> int:
    """The units of work that one group (or one item, for a kernel of any shape) owns."""
    if stream.tuning.shape == "gpu":
        kernel = find_kernel(stream, family)
        return kernel.tile if kernel else 1
    return round_up(ceil_div(count, share_count(stream, count * unit_bytes)), _SHARE_MULTIPLE)


def writes_past_cache(stream: Stream, nbytes: int) -> bool:
    return nbytes >= stream.tuning.past_cache_bytes


def _flatten(parameters: dict[str, Any], values: dict[str, Any], flat: list[Argument]) -> None:
    """A record is given as a dict, or as all of its scalars and pointers in their order."""
    for name, kind in parameters.items():
        value = values[name]
        if type(kind) is str:
            flat.append(value)
        elif type(value) is dict:
            _flatten(kind, value, flat)
        else:
            flat += value


def launch(
    stream: Stream,
    family: str,
    units: int,
    /,
    *,
    unit_bytes: int = 8,
    share: int = 0,
    begin: int = 0,
    readers: int = 1,
    **arguments: Any,
) -> None:
    """Run a kernel over the units of work `begin` to `units`.

    `unit_bytes` is the memory traffic of one unit, and `readers` the groups that each share goes
    to. Arguments go by the kernel's own parameter names; those of its other shape are ignored.
    """
    if units <= begin:
        return
    kernel = find_kernel(stream, family)
    assert kernel is not None, family
    if lacking := kernel.requires & stream.device.lacks:
        raise TypeError(f"this dtype needs {min(lacking)}, which {stream.device.name} lacks")

    share = share or share_of(stream, family, units - begin, unit_bytes)
    group_size = _GROUP_SIZE if stream.tuning.shape == "gpu" else 1
    items_per_share = readers * (group_size if kernel.shape == "gpu" else 1)
    step = units if kernel.shape == "cpu" else stream.tuning.launch_items // items_per_share * share
    for first in range(begin, units, step):
        end = min(first + step, units)
        flat: list[Argument] = []
        _flatten(kernel.parameters, arguments | {"work": (first, end, share)}, flat)
        stream.launch(kernel, ceil_div(end - first, share) * items_per_share, group_size, flat)
