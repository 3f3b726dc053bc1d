"""Turn a plan's launches and a call's memory into the arguments that the driver gets."""

from ctypes import c_int64
from operator import add, attrgetter
from typing import Any, NamedTuple, Protocol

from dpops._core.device import Device
from dpops._core.layout import round_up
from dpops._core.manifest import Kernel
from dpops._core.plan import Launch
from dpops._core.replay import Allocation
from dpops._sycl.compat import address_of

# The largest buffer that an Intel GPU addresses by 32-bit offsets.
NARROW_BYTES = (4 << 30) - 8192
_nbytes = attrgetter("nbytes")

# What `submit_async` takes: a kernel, its arguments, its items, its group's size, and its events.
Submission = tuple[Any, list[Any], list[int], list[int], list[Any]]


class LoadedKernel(NamedTuple):
    entry: Any  # dpctl's kernel
    max_group_size: int


class Loader(Protocol):
    """A workspace that builds kernels for its device."""

    device: Device
    is_gpu: bool
    kernels: dict[Kernel, LoadedKernel]

    def load(self, kernel: Kernel, is_wide: bool = False) -> LoadedKernel: ...

    def resident(self, data: bytes) -> Allocation: ...


def prepare(
    loader: Loader,
    launches: tuple[Launch, ...],
    memories: list[Any],
    addresses: list[int],
    follows: list[Any],
) -> tuple[Any, list[Submission]]:
    """Return the block that holds all the launches' packed arguments, and the submissions.

    Every submission depends on the events in `follows`, and shares that list rather than a copy.
    """
    contents, submissions = bytearray(), list[Submission]()
    for kernel, items, group_size, slots, offsets, scalars in launches:
        # The first two arguments are the block, which is filled in below, and an offset into it.
        arguments, is_wide = [None, c_int64(len(contents))], False
        pointers = map(add, map(addresses.__getitem__, slots), offsets)
        if not kernel.takes_addresses:
            bases = [getattr(memories[slot], "usm_data", memories[slot]) for slot in slots]
            arguments += bases
            pointers = map(int.__sub__, pointers, map(address_of, bases))
            is_wide = loader.is_gpu and max(map(_nbytes, bases)) > NARROW_BYTES
        loaded = None if is_wide else loader.kernels.get(kernel)
        entry, max_group_size = loaded or loader.load(kernel, is_wide)
        if max_group_size < group_size:
            if kernel.shape != "any":
                raise RuntimeError(
                    f"kernel {kernel.name} needs groups of {group_size} items, "
                    f"but {loader.device.name} allows it {max_group_size}"
                )
            group_size = max_group_size
        contents += kernel.packing.block_format.pack(*pointers, scalars)
        submissions.append((entry, arguments, [round_up(items, group_size)], [group_size], follows))
    block, _ = loader.resident(bytes(contents))
    for submission in submissions:
        submission[1][0] = block
    return block, submissions
