"""The C compiler builds the core, and a handler for each form when a kernel first has it."""

import ctypes
import hashlib
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tools.xe.compiler import CACHE
from tools.xe.forms import Form, UnknownError
from tools.xe.semantics import handler_body

_CORE = Path(__file__).with_name("core")
# Integers wrap, floats follow the rounding mode that is set, and registers are read as any type.
_OPTIONS = (
    "-O2 -ftree-vectorize -fvect-cost-model=unlimited -fpeel-loops -march=x86-64-v3 -fwrapv "
    "-frounding-math -ffp-contract=off -fno-trapping-math -fno-math-errno -fno-strict-aliasing "
    "-shared -fPIC -fno-plt -fno-semantic-interposition"
)


@cache
def _loaded() -> ctypes.CDLL:
    """Every library is loaded globally, so this finds a function in any of them."""
    return ctypes.CDLL(None)


def digest(*parts: str) -> str:
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def _build(source: str, library: Path) -> None:
    """Another process sees the library whole, or not at all."""
    with tempfile.TemporaryDirectory(dir=library.parent) as work:
        command = ["cc", *_OPTIONS.split(), f"-I{_CORE}", "-o", f"{work}/built", "-xc", "-", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        Path(work, "built").replace(library)


@cache
def _folder() -> Path:
    """Loads the core, and the handlers that earlier runs have built."""
    folder = CACHE / "native" / digest(_OPTIONS, (_CORE / "machine.h").read_text())
    folder.mkdir(parents=True, exist_ok=True)
    core = folder / f"core-{digest(*[path.read_text() for path in sorted(_CORE.iterdir())])}.so"
    if not core.exists():
        _build("".join(f'#include "{path.name}"\n' for path in sorted(_CORE.glob("*.c"))), core)
    for library in (core, *folder.glob("handlers-*.so")):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    return folder


@cache
def _handler(form: Form) -> tuple[str, str]:
    """Its name and its source."""
    try:
        body = handler_body(form)
    except UnknownError as error:
        raise UnknownError(f"{error}: {form}") from None
    name = f"xe_{digest(body)}"
    return name, f"Instruction *{name}(Thread *t, Instruction *in) {{\n{body}\n}}\n"


def handlers(forms: Sequence[Form]) -> list[int]:
    """Their addresses."""
    folder, sources = _folder(), dict(map(_handler, forms))
    if missing := [source for name, source in sources.items() if not hasattr(_loaded(), name)]:
        library = folder / f"handlers-{digest(*missing)}.so"
        _build("".join(['#include "machine.h"\n', *missing]), library)
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    functions = [getattr(_loaded(), _handler(form)[0]) for form in forms]
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]


@cache
def runner() -> Callable[[Any], bytes]:
    """`xe_run` of core/threads.c."""
    _folder()
    return ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)(("xe_run", _loaded()))
