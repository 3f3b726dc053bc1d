"""One call's work on a SYCL queue."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import dpctl
import dpctl.memory
import numpy as np

from dpops._ops.launch import round_up
from dpops._ops.manifest import Kernel
from dpops._ops.stream import Argument, Stream
from dpops._ops.view import View, Views
from dpops._sycl import compat
from dpops._sycl.arguments import one_by_one
from dpops._sycl.devices import load
from dpops._sycl.pool import USM_TYPES
from dpops._sycl.queues import state_of

_INT64 = np.dtype("int64")


def as_tensor(view: View) -> Any:
    return compat.tensor.usm_ndarray(
        view.shape,
        view.dtype,
        strides=view.strides if view.size else None,
        buffer=view.memory,
        offset=view.offset // view.dtype.itemsize,
    )


def _cell(mailbox: View) -> ctypes.c_int64:
    return ctypes.c_int64.from_address(mailbox.address)


class SyclStream(Stream):
    """Steps are collected, and submitted only at a `read` or at the end of the `with` block.

    So whatever fails while a call is planned, be it an allocation or a build, fails before
    anything is written.
    """

    def __init__(self, queue: dpctl.SyclQueue, usm_type: str) -> None:
        self._queue, self._usm_type = queue, usm_type
        self._state = state_of(queue)
        self.device, self.tuning = self._state.device, self._state.tuning
        self._steps: list[Callable[[], None]] = []
        self._in_use: list[Any] = []
        self._mailboxes: list[View] = []
        self._last: dpctl.SyclEvent | None = None

    def __enter__(self) -> "SyclStream":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        steps, self._steps = self._steps, []  # they refer to this object, and so to the memory
        try:
            for step in steps if error_type is None else ():
                step()
        finally:
            self._hand_over()
        if error_type is None:
            self._state.spare_mailboxes += self._mailboxes

    def allocate(self, nbytes: int, result: bool) -> tuple[Any, int]:
        memory = self._state.pool.allocate(nbytes, self._usm_type if result else "device")
        return memory, memory._pointer

    def usm_type(self, view: View) -> str:
        return USM_TYPES[type(view.memory)]

    def launch(
        self, kernel: Kernel, items: int, group_size: int, arguments: list[Argument]
    ) -> None:
        loaded = self._state.kernels.get(kernel.name)
        if loaded is None:
            loaded = self._state.kernels[kernel.name] = load(self._queue, kernel)
        if loaded.max_group_size < group_size:
            if kernel.shape == "gpu":
                raise RuntimeError(
                    f"kernel {kernel.name} needs groups of {group_size} items, "
                    f"but {self.device.name} allows it {loaded.max_group_size}"
                )
            group_size = loaded.max_group_size
        if kernel.shape == "cpu":
            submit = partial(self._state.argument_blocks.submit, loaded.entry, kernel, arguments)
        else:
            submit = partial(self._queue.submit_async, loaded.entry, one_by_one(kernel, arguments))
        self._in_use.append(arguments)
        self._steps.append(
            partial(self._submit, submit, [round_up(items, group_size)], [group_size])
        )

    def hold(self, views: Views) -> None:
        self._in_use.append(views)

    def copy(self, to: View, source: View) -> None:
        if to.dtype == source.dtype and to.dtype.kind != "c":
            bits = np.dtype(f"u{to.dtype.itemsize}")  # keeps NaN payloads and odd bool bytes
            to, source = to._replace(dtype=bits), source._replace(dtype=bits)
        if to.size:
            self._steps.append(partial(self._copy_with_dpnp, as_tensor(to), as_tensor(source)))

    def upload(self, values: np.ndarray[Any, Any]) -> View:
        view = self.empty(values.shape, values.dtype)
        if view.size:
            own = np.array(values, order="C").reshape(-1).view(np.uint8)
            self._in_use += view, own
            self._steps.append(
                partial(self._submit, self._queue.memcpy_async, view.memory, own, own.size)
            )
        return view

    def mailbox(self) -> View:
        try:
            mailbox: View = self._state.spare_mailboxes.pop()
        except IndexError:
            memory = dpctl.memory.MemoryUSMHost(_INT64.itemsize, queue=self._queue)
            mailbox = View(memory, 0, memory._pointer, (), (), _INT64)
        _cell(mailbox).value = 0
        self._mailboxes.append(mailbox)
        return mailbox

    def read(self, mailbox: View) -> int:
        steps, self._steps = self._steps, []
        for step in steps:
            step()
        for event in self._dependencies():
            event.wait()
        self._last, self._in_use = None, []
        return _cell(mailbox).value

    def _dependencies(self) -> list[dpctl.SyclEvent]:
        """The queue is out of order, so each step names what it follows."""
        return compat.pending_events(self._queue) if self._last is None else [self._last]

    def _submit(self, submit: Callable[..., dpctl.SyclEvent], *arguments: Any) -> None:
        self._last = submit(*arguments, self._dependencies())

    def _hand_over(self) -> None:
        if self._last is not None:
            compat.hand_over(self._queue, self._last, self._in_use)
            self._last = None

    def _copy_with_dpnp(self, to: Any, source: Any) -> None:
        self._hand_over()
        to[...] = source
