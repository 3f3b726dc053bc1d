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
    kinds: tuple[str, ...]  # "int64", "float32" or "pointer", with records spread out

    @property
    def path(self) -> Path:
        return _FOLDER / f"{self.name}.spv"


def _kinds(parameters: Any) -> tuple[str, ...]:
    if isinstance(parameters, str):
        return (parameters,)
    members = parameters.values() if isinstance(parameters, dict) else parameters
    return tuple(kind for member in members for kind in _kinds(member))


_manifest = json.loads((_FOLDER / "manifest.json").read_bytes())
_signatures = {name: (table, _kinds(table)) for name, table in _manifest["signatures"].items()}

CONSTANTS: dict[str, Any] = _manifest["constants"]
KERNELS = {
    name: Kernel(
        name,
        entry["shape"],
        entry["tile"],
        frozenset(entry["requires"]),
        *_signatures[entry["signature"]],
    )
    for name, entry in _manifest["kernels"].items()
}
