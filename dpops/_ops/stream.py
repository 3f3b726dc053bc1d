"""What the operations ask of a device."""

from abc import ABC, abstractmethod
from math import prod
from typing import Any

import numpy as np

from dpops._ops.manifest import Kernel
from dpops._ops.tuning import Device, Tuning
from dpops._ops.view import DType, Shape, View, Views, contiguous_strides

Argument = View | int | float


class Stream(ABC):
    """The work of one call, done in the order given."""

    device: Device
    tuning: Tuning

    def empty(self, shape: Shape, dtype: DType, *, result: bool = False) -> View:
        """A contiguous array. Unless it is a `result`, it is scratch in device memory."""
        nbytes = prod(shape) * dtype.itemsize
        if (nbytes or prod(filter(None, shape)) * dtype.itemsize) >= 1 << 63:
            raise ValueError(f"the size of an array of {dtype} of shape {shape} overflows 64 bits")
        if nbytes > self.device.memory_bytes:
            raise MemoryError(
                f"an array of {dtype} of shape {shape} needs {nbytes:,} bytes, "
                f"but {self.device.name} has {self.device.memory_bytes:,}"
            )
        memory, address = self.allocate(max(nbytes, dtype.itemsize), result)
        return View(memory, 0, address, shape, contiguous_strides(shape), dtype)

    @abstractmethod
    def allocate(self, nbytes: int, result: bool) -> tuple[Any, int]:
        """New memory, aligned to at least 64 bytes, and its address."""

    @abstractmethod
    def usm_type(self, view: View) -> str: ...

    @abstractmethod
    def launch(
        self, kernel: Kernel, items: int, group_size: int, arguments: list[Argument]
    ) -> None:
        """Run at least `items` work-items. Each view stands for a pointer and its byte offset."""

    @abstractmethod
    def hold(self, views: Views) -> None:
        """Keep alive memory that a kernel reaches through a table of addresses."""

    @abstractmethod
    def copy(self, to: View, source: View) -> None:
        """Copy between arrays of one shape, with any strides and dtypes."""

    @abstractmethod
    def upload(self, values: np.ndarray[Any, Any]) -> View:
        """A contiguous copy on the device. The caller may change `values` at once."""

    @abstractmethod
    def mailbox(self) -> View:
        """An int64 zero that kernels can write and `read` can fetch quickly."""

    @abstractmethod
    def read(self, mailbox: View) -> int:
        """Wait for all the work so far, and return what the mailbox holds."""
