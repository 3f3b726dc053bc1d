"""The compiled kernels, as their generated manifest describes them."""

import json
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_FOLDER = Path(__file__).parent.parent / "_spirv"
_SCALARS = {"int64": "q", "float32": "f4x"}


def kinds_of(parameters: Any) -> list[str]:
    """List the kind of each scalar and pointer in order, with records flattened."""
    if isinstance(parameters, str):
        return [parameters]
    members = parameters.values() if isinstance(parameters, dict) else parameters
    return [kind for member in members for kind in kinds_of(member)]


class Packing(NamedTuple):
    """How to sort a kernel's flattened arguments and completion flag into pointers and scalars."""

    pointers: Callable[[Sequence[Any]], tuple[Any, ...]]  # picks the pointers from the arguments
    word_bytes: tuple[int, ...]  # what each pointer must be aligned to
    scalars: Callable[[Sequence[Any]], tuple[Any, ...]]  # picks the scalars
    scalar_format: struct.Struct  # 8 bytes for each


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    shape: str = field(repr=False)  # "gpu", "cpu", "any" or "group": see kernels/common/work.py
    tile: int = field(repr=False)  # the units of work in a share on a GPU
    requires: frozenset[str] = field(repr=False)  # the device's aspects and the build's options
    parameters: dict[str, Any] = field(repr=False)  # see `describe_parameters` in kernels/build
    # A fold's state for one column, as a dtype of shape (lanes,). It is empty for other kernels.
    state: np.dtype[Any] = field(repr=False)

    @property
    def path(self) -> Path:
        return _FOLDER / f"{self.name}.spv"

    @cached_property
    def takes_block(self) -> bool:
        """Whether its one argument is the address of a block of memory that holds the others."""
        return self.shape == "cpu"

    @cached_property
    def packing(self) -> Packing:
        kinds = [*kinds_of(self.parameters), "pointer1", "int64"]  # The last two are the flag.
        pointers = [at for at, kind in enumerate(kinds) if kind not in _SCALARS]
        scalars = [at for at, kind in enumerate(kinds) if kind in _SCALARS]
        return Packing(
            pointers=itemgetter(*pointers),
            word_bytes=tuple(int(kinds[at].removeprefix("pointer")) for at in pointers),
            scalars=itemgetter(*scalars),
            scalar_format=struct.Struct("".join(_SCALARS[kinds[at]] for at in scalars)),
        )


_manifest = json.loads((_FOLDER / "manifest.json").read_bytes())

CONSTANTS: dict[str, Any] = _manifest["constants"]
KERNELS = {
    name: Kernel(
        name,
        entry["shape"],
        entry["tile"],
        frozenset(entry["requires"]),
        _manifest["signatures"][entry["signature"]],
        np.dtype((entry["state"][0], (entry["state"][1],)) if "state" in entry else "V0"),
    )
    for name, entry in _manifest["kernels"].items()
}
# FAMILIES[shape][family] is the kernel that a profile of that shape runs. A family's name is a
# kernel's name without the suffix that gives its shape.
FAMILIES = {
    shape: {
        name.rpartition("_")[0]: kernel for name, kernel in KERNELS.items() if kernel.shape != other
    }
    for shape, other in (("gpu", "cpu"), ("cpu", "gpu"))
}
