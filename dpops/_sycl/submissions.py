"""Submit work through dpctl's C API, which takes plain addresses.

`submit_async` takes longer to sort out its arguments than the driver takes to launch the kernel.
"""

import struct
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_size_t, c_void_p
from functools import cache
from itertools import count, starmap, takewhile
from operator import add, itemgetter
from typing import Any, NamedTuple

import dpctl

from dpops._core.layout import round_up
from dpops._core.manifest import Kernel
from dpops._core.plan import Launch
from dpops._sycl import compat

# The largest buffer that an Intel GPU addresses by 32-bit offsets.
NARROW_BYTES = (4 << 30) - 8192
# These are values of DPCTLKernelArgType.
_INT64, _POINTER = 6, 10
_ONE = c_size_t(1)
_pack_range = struct.Struct("Q16x").pack

_submit, _copy = compat.C_API.DPCTLQueue_SubmitNDRange, compat.C_API.DPCTLQueue_MemcpyWithEvents
_submit.restype = _copy.restype = c_void_p
_copy.argtypes = [c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t]
_delete_event = compat.C_API.DPCTLEvent_Delete
_delete_event.restype, _delete_event.argtypes = None, [c_void_p]
# Runs an iterator to its end in C, and keeps nothing. Python raises KeyboardInterrupt only between
# bytecodes, so Ctrl-C cannot stop an iterator that is made of C functions halfway.
_exhaust_uninterrupted = deque[Any](maxlen=0).extend


class LoadedKernel(NamedTuple):
    entry: Any  # dpctl's kernel
    handle: c_void_p  # its DPCTLSyclKernelRef
    max_group_size: int


class Submission(NamedTuple):
    """What DPCTLQueue_SubmitNDRange takes, but for the events to follow."""

    kernel: c_void_p
    queue: c_void_p
    arguments: bytes  # Each pointer, and then the address of each scalar.
    argument_types: bytes
    argument_count: c_size_t
    items: bytes
    group_size: bytes
    dimensions: c_size_t


@cache
def _signature(kernel: Kernel) -> tuple[Callable[..., bytes], bytes, c_size_t]:
    """Return what packs the kernel's pointers, and the types and the count of its arguments."""
    pointers, scalars = len(kernel.packing.word_bytes), kernel.packing.scalar_format.size // 8
    types = [_POINTER] if kernel.takes_block else [_POINTER] * pointers + [_INT64] * scalars
    return struct.Struct(f"{pointers}Q").pack, array("i", types).tobytes(), c_size_t(len(types))


def _ranges(items: int, group_size: int) -> tuple[bytes, bytes, c_size_t]:
    return _pack_range(round_up(items, group_size)), _pack_range(group_size), _ONE


class PreparedLaunch:
    """All of a launch's submission that is the same in every run of its plan."""

    def __init__(self, launch: Launch) -> None:
        self.kernel, self._items, self._group_size, slots, self._offsets, self._tail = launch
        self.slots, self._addresses_of = set(slots), itemgetter(*slots)
        self._pack, self._types, self._count = _signature(self.kernel)
        self._ranges = _ranges(self._items, self._group_size)
        if not self.kernel.takes_block:  # The C API wants the address of each scalar.
            self._scalars = array("q", launch.scalars)
            first, length = self._scalars.buffer_info()
            self._tail = array("Q", range(first, first + 8 * length, 8)).tobytes()

    def arguments(self, addresses: list[int]) -> bytes:
        """The arguments of the submission or, if the kernel takes a block, the block's contents."""
        return self._pack(*map(add, self._addresses_of(addresses), self._offsets)) + self._tail

    def submission(self, loaded: LoadedKernel, queue: c_void_p, arguments: bytes) -> Any:
        """Return a plain tuple with the fields of `Submission`, which is quicker to make."""
        ranges = self._ranges
        if loaded.max_group_size < self._group_size:
            if self.kernel.shape != "any":
                raise RuntimeError(
                    f"kernel {self.kernel.name} needs groups of {self._group_size} items, "
                    f"but this device allows it {loaded.max_group_size}"
                )
            ranges = _ranges(self._items, loaded.max_group_size)
        return loaded.handle, queue, arguments, self._types, self._count, *ranges


def has_wide_buffer(memories: list[Any], slots: Iterable[int]) -> bool:
    for slot in slots:
        if getattr(memories[slot], "usm_data", memories[slot]).nbytes > NARROW_BYTES:
            return True
    return False


def _adopt_event(address: int | None) -> dpctl.SyclEvent:
    """The C API gives a null event for work that it could not submit."""
    if not address:
        raise dpctl.SyclKernelSubmitError("the driver refused a launch or a copy")
    event = compat.event_from_address(address)
    _delete_event(address)
    return event


def submit_in_order(
    submissions: Sequence[Submission], follows: Sequence[dpctl.SyclEvent]
) -> dpctl.SyclEvent:
    """Submit all the launches or, if interrupted, none. Return the last one's event.

    The queue is out of order, so each launch depends on the one before, and the first on `follows`.
    """
    launches = len(submissions)
    # Launch `n` leaves its event in `events[n]`. The events of `follows` come after those.
    events = (c_void_p * (launches + len(follows)))()
    if follows:
        events[launches:] = [event.addressof_ref() for event in follows]
    calls = [(*submissions[0], byref(events, 8 * launches), c_size_t(len(follows)))]
    for number in range(1, launches):
        calls.append((*submissions[number], byref(events, 8 * (number - 1)), _ONE))
    # This is `for n, call in enumerate(calls): events[n] = _submit(*call)`, up to a null event.
    submitted = takewhile(bool, starmap(_submit, calls))
    _exhaust_uninterrupted(map(events.__setitem__, count(), submitted))
    for number in range(launches - 1):
        _delete_event(events[number])
    return _adopt_event(events[launches - 1])


def copy_after(
    queue: dpctl.SyclQueue, to: int, source: int, nbytes: int, follows: Sequence[dpctl.SyclEvent]
) -> dpctl.SyclEvent:
    """Start a copy between two USM addresses."""
    events = (c_void_p * len(follows))(*[event.addressof_ref() for event in follows])
    return _adopt_event(_copy(queue.addressof_ref(), to, source, nbytes, events, len(events)))
