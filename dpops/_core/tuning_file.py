"""The file that `python -m dpops tune` writes. It is used only if DPOPS_TUNING names it."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

from dpops._core.tuning import TUNINGS, Tuning, ranges

VARIABLE = "DPOPS_TUNING"
VERSION = 1
# "row" holds the name of the profile.
_KEYS = ("version", "device", "row", "numbers")


def write(path: Path, device_name: str, profile: str, numbers: dict[str, int]) -> None:
    contents = dict(zip(_KEYS, (VERSION, device_name, profile, numbers), strict=True))
    path.write_text(json.dumps(contents, indent=2) + "\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'"{repeated[0]}" is given twice')
    return dict(pairs)


def _decode(text: bytes) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1].strip()
        raise ValueError(
            f"it stops being JSON at line {error.lineno}, column {error.colno}, in {line[:80]!r} "
            f"({error.msg}). JSON has no comments, no separators in numbers, and no comma before }}"
        ) from None


def _parse(text: bytes) -> tuple[str, dict[str, int]]:
    contents = _decode(text)
    if not isinstance(contents, dict):
        raise ValueError("it must hold a JSON object")
    version, _, spelling, numbers = map(contents.get, _KEYS)
    if type(version) not in (int, float) or version != VERSION:
        raise ValueError(f'"version" must be {VERSION} for this dpops, got {json.dumps(version)}')
    if unknown := contents.keys() - set(_KEYS):
        raise ValueError(f'"{min(unknown)}" is not one of {", ".join(_KEYS)}')
    profile = str(spelling).strip().lower()
    if profile not in TUNINGS:
        raise ValueError(f'"row" must be one of {", ".join(TUNINGS)}, got {json.dumps(spelling)}')
    if not isinstance(numbers, dict):
        raise ValueError(f'"numbers" must be an object, got {json.dumps(numbers)}')
    allowed = ranges(TUNINGS[profile])
    for name, value in numbers.items():
        if name not in allowed:
            raise ValueError(
                f'"{name}" is not one of the {profile} profile\'s {", ".join(allowed)}'
            )
        low, high = allowed[name]
        if type(value) not in (int, float) or not low <= value <= high or value % 1:
            raise ValueError(
                f'"{name}" must be a whole number from {low} to {high}, got {json.dumps(value)}'
            )
    return profile, {name: int(value) for name, value in numbers.items()}


def with_named_file(profile: str, tuning: Tuning) -> Tuning:
    """Return `tuning` with the numbers of the file that DPOPS_TUNING names, if there is one."""
    path = os.environ.get(VARIABLE)
    if not path:
        return tuning
    try:
        file_profile, numbers = _parse(Path(os.path.expanduser(path)).read_bytes())
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{VARIABLE} names {path}, which cannot be used: {error}. "
            f"Unset it, or make a new file with `python -m dpops tune`"
        ) from None
    if file_profile != profile:  # This is no error, as a program may use both a GPU and the CPU.
        warnings.warn(
            f"{path} is for the {file_profile} profile, so it is not used for {profile}",
            stacklevel=1,
        )
        return tuning
    changes: dict[str, Any] = numbers
    return tuning._replace(**changes)
