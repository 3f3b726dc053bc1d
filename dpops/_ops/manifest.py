"""The compiled kernels, as their generated manifest describes them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

_FOLDER = Path(__file__).parent.parent / "_spirv"


class Kernel(NamedTuple):
    name: str
    shape: str  # "gpu", "cpu" or "any": see kernels/work.py
    tile: int
    requires: frozenset[str]
    parameters: dict[str, Any]

    @property
    def path(self) -> Path:
        return _FOLDER / f"{self.name}.spv"


_manifest = json.loads((_FOLDER / "manifest.json").read_bytes())

CONSTANTS: dict[str, Any] = _manifest["constants"]
KERNELS = {
    name: Kernel(
        name,
        entry["shape"],
        entry["tile"],
        frozenset(entry["requires"]),
        _manifest["signatures"][entry["signature"]],
    )
    for name, entry in _manifest["kernels"].items()
}
