"""Pick a kernel's shape for the device, and share out its work."""

from typing import Any

from dpops._core.arguments import flatten_arguments
from dpops._core.builder import Builder
from dpops._core.layout import ceil_div, round_up
from dpops._core.manifest import CONSTANTS, FAMILIES, Kernel

_GROUP_SIZE: int = CONSTANTS["group_size"]
# A CPU's shares are multiples of this, so that no two cores write one word of nonzero's bitmap.
_SHARE_MULTIPLE = 64


def can_run(builder: Builder, family: str) -> bool:
    """`family` is a kernel's name without its shape, such as "gather_words_4"."""
    kernel = FAMILIES[builder.tuning.shape].get(family)
    return kernel is not None and not kernel.requires & builder.device.lacks


def kernel_of(builder: Builder, family: str) -> Kernel:
    return FAMILIES[builder.tuning.shape][family]


def share_count(builder: Builder, nbytes: int, per_unit: int = 0) -> int:
    """Return the number of shares for work that touches `nbytes`.

    `per_unit` replaces the profile's limit on the shares for each compute unit.
    """
    most = builder.device.compute_units * (per_unit or builder.tuning.shares_per_unit)
    return min(most, nbytes // builder.tuning.min_share_bytes) or 1


def share_of(builder: Builder, family: str, count: int, unit_bytes: int) -> int:
    """Return the units of work for one group, or for one item if the kernel's shape is "any"."""
    if builder.on_gpu:
        return kernel_of(builder, family).tile
    return round_up(ceil_div(count, share_count(builder, count * unit_bytes)), _SHARE_MULTIPLE)


def launch(
    builder: Builder,
    family: str,
    units: int,
    /,
    *,
    unit_bytes: int = 8,
    share: int = 0,
    readers: int = 1,
    **arguments: Any,
) -> None:
    """Run a kernel over this many units of work.

    `unit_bytes` is the memory traffic of one unit, from which a CPU sizes the shares unless `share`
    is given. Each share goes to `readers` groups. The arguments are named as the kernel names its
    parameters, and those that only its other shape takes are ignored.
    """
    if not units:
        return
    kernel = kernel_of(builder, family)
    if lacking := kernel.requires & builder.device.lacks:
        raise TypeError(f"this dtype needs {min(lacking)}, which {builder.device.name} lacks")

    share = share or share_of(builder, family, units, unit_bytes)
    group_size = _GROUP_SIZE if builder.on_gpu else 1
    items_per_share = readers if kernel.shape == "any" else readers * group_size
    step = units
    if builder.on_gpu:  # A GPU limits the items of one launch, so long work takes several.
        step = (builder.tuning.launch_items // items_per_share or 1) * share
    for first in range(0, units, step):
        end = min(first + step, units)
        arguments["work"] = {"begin": first, "end": end, "share": share}
        items = ceil_div(end - first, share) * items_per_share
        builder.launch(kernel, items, group_size, flatten_arguments(kernel, arguments))
