"""Arrays in the interpreter's memory, and a GPU that the public functions can run on."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from dpops._core.device import Device
from dpops._core.layout import WIDEST_WORD_BYTES, Layout, Shape
from dpops._core.manifest import Kernel
from dpops._core.plan import MAILBOX_BYTES, SPARE_WORD, Stage
from dpops._core.replay import Allocation, Binding, Executor, Mailbox, Workspace
from dpops._core.target import target_for
from dpops._core.tuning import TUNINGS, Tuning
from dpops._sycl.devices import build_options
from dpops._sycl.submissions import has_wide_buffer
from tools.xe import binary
from tools.xe.compiler import disassembled
from tools.xe.families import Family
from tools.xe.memory import Memory
from tools.xe.program import Pointer, Program, Settings

HostArray = np.ndarray[Any, Any]


class Array:
    """As much of a dpnp array as dpops uses."""

    def __init__(
        self,
        memory: Memory,
        shape: Shape,
        dtype: Any,
        offset: int = 0,
        strides: Shape | None = None,
    ) -> None:
        """The offset and strides are in bytes."""
        self.usm_data, self.usm_type, self.offset = memory, memory.usm_type, offset
        self.host: HostArray = np.ndarray(shape, dtype, memory.bytes, offset, strides)
        self.shape, self.dtype = self.host.shape, self.host.dtype
        self.ndim, self.size = self.host.ndim, self.host.size

    @classmethod
    def holding(cls, values: HostArray, usm_type: str = "device") -> "Array":
        memory = Memory.holding(values.tobytes() or bytes(1), usm_type)
        return cls(memory, values.shape, values.dtype)

    def _like(self, view: HostArray) -> "Array":
        if view.size and not np.may_share_memory(view, self.host):
            raise IndexError("an interpreted array takes only an index that gives a view")
        offset = self.offset + view.ctypes.data - self.host.ctypes.data if view.size else 0
        array = Array(self.usm_data, view.shape, view.dtype, offset, view.strides)
        array.host.flags.writeable = view.flags.writeable
        return array

    def __array__(self, *options: Any, **others: Any) -> NoReturn:
        raise TypeError("like a dpnp array, it does not convert itself: read its .host")

    def __getitem__(self, index: Any) -> "Array":
        entries = index if isinstance(index, tuple) else (index,)
        # With an ellipsis, NumPy gives even a single element as a view.
        has_ellipsis = any(entry is ... for entry in entries)
        return self._like(self.host[entries if has_ellipsis else (*entries, ...)])

    @property
    def T(self) -> "Array":  # noqa: N802
        return self._like(self.host.T)


class XeWorkspace(Workspace):
    """The kernels of one family."""

    def __init__(self, family: Family) -> None:
        self.family, self.device = family, family.device
        self.kernels: dict[Kernel, Program] = {}
        self.wide_kernels: dict[Kernel, Program] = {}
        super().__init__()

    def new_mailbox(self) -> Mailbox:
        memory = Memory(MAILBOX_BYTES)
        # Only its answer is watched. A kernel's unused outputs all point at the word after that.
        memory.watched_bytes = SPARE_WORD
        return Mailbox(memory, memory.address, memory.bytes.data)

    def upload(self, data: bytes) -> Allocation:
        memory = Memory.holding(data)
        return memory, memory.address

    def load(self, kernel: Kernel, is_wide: bool = False) -> Program:
        kernels = self.wide_kernels if is_wide else self.kernels
        if kernel not in kernels:
            options = build_options(kernel, "opencl", self.family.name, is_wide)
            folder = disassembled(kernel.path, options, self.family.name)
            kernels[kernel] = Program(binary.load(folder, kernel.name, self.family))
        return kernels[kernel]


class XeExecutor(Executor):
    workspace: XeWorkspace

    def __init__(self, family: Family) -> None:
        self.workspace, self.settings = XeWorkspace(family), Settings()
        self.plan_for()

    def plan_for(self, tuning: Tuning | None = None, device: Device | None = None) -> None:
        """By default, for the family's own tuning numbers and facts."""
        family = self.workspace.family
        self.target = target_for(device or family.device, tuning or TUNINGS[family.name])

    def allocate(self, nbytes: int, usm_type: str, is_result: bool = True) -> Allocation:
        memory = Memory(nbytes, usm_type)
        return memory, memory.address

    def submit(
        self, stage: Stage, memories: list[Any], addresses: list[int], held_bytes: int | None
    ) -> None:
        owners = [getattr(memory, "usm_data", memory) for memory in memories]
        resident = [owner for owner in owners if owner is not None]
        for kernel, items, group_size, slots, offsets, scalars in stage.launches:
            pointers = [
                Pointer(owners[slot], addresses[slot] + offset - owners[slot].address)
                for slot, offset in zip(slots, offsets, strict=True)
            ]
            program = self.workspace.load(kernel, has_wide_buffer(memories, slots))
            arguments: list[Pointer | int] = [*pointers, *memoryview(scalars).cast("q")]
            program.launch(arguments, items, group_size, self.settings, resident)

    def copy_from_host(self, values: HostArray) -> Allocation:
        return self.workspace.upload(values.tobytes())

    def wrap(self, memory: Any, shape: Shape, dtype: str) -> Array:
        return Array(memory, shape, dtype)


class XeRuntime:
    """A `Runtime` with one GPU, and one queue on it."""

    def __init__(self, family: Family) -> None:
        self.executor = XeExecutor(family)

    @property
    def programs(self) -> list[Program]:
        return list(self.executor.workspace.kernels.values())

    def bind(self, values: Sequence[Any]) -> Binding | None:
        addresses, layouts = [], list[Layout]()
        for array in values:
            if type(array) is not Array:
                return None
            memory, host, strides = array.usm_data, array.host, None
            if not host.flags.c_contiguous:
                strides = tuple([stride // host.itemsize for stride in host.strides])
            addresses.append(address := memory.address + array.offset)
            low_bits = address % WIDEST_WORD_BYTES
            layouts.append((host.shape, strides, host.dtype, low_bits, memory.usm_type))
        return self.executor, list(values), addresses, tuple(layouts)

    def device_array(self, value: Any) -> Array | None:
        return value if type(value) is Array else None

    def check_queues(self, arrays: dict[str, Any]) -> None:
        """There is only one."""

    def is_writable(self, array: Array) -> bool:
        return array.host.flags.writeable

    def freeze(self, array: Array) -> None:
        array.host.flags.writeable = False

    def to_host(self, array: Array) -> HostArray:
        return array.host.copy()
