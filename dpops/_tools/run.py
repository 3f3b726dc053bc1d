"""Run a script or a module as Python would, with dpnp patched."""

import argparse
import atexit
import builtins
import multiprocessing.spawn
import sys
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import Any

from dpops._patch.install import patch_dpnp, start_report

USAGE = "python -m dpops run [--strict] [--report] (SCRIPT | -m MODULE) [ARGS ...]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="raise at an index out of range")
    parser.add_argument("--report", action="store_true", help="list the calls at exit, on stderr")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="MODULE [ARGS ...]")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="SCRIPT [ARGS ...]")


def _patch_with_workers(strict: bool) -> None:
    patch_dpnp(strict=strict)
    prepare = multiprocessing.spawn.get_preparation_data
    multiprocessing.spawn.get_preparation_data = lambda name: (
        prepare(name) | {"dpops": _PatchOnArrival(strict)}
    )


class _PatchOnArrival:
    """A new worker unpickles this before it imports the main module, which patches it in turn."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict

    def __reduce__(self) -> tuple[Any, ...]:
        return _patch_with_workers, (self._strict,)


def _print_from_the_script(
    hook: Any, kind: type[BaseException], error: BaseException, step: TracebackType | None
) -> None:
    """Leave out the frames that started the script."""
    starters = {"runpy", "dpops.__main__", __name__, f"{__package__}.command"}
    while step and getattr(step.tb_frame.f_globals.get("__spec__"), "name", "") in starters:
        step = step.tb_next
    hook(kind, error.with_traceback(step), step)


def _script(main: ModuleType, name: str) -> CodeType | None:
    path = Path(name, "__main__.py" if Path(name).is_dir() else "").absolute()
    if not path.is_file():
        return None
    main.__file__, sys.path[0] = str(path), str(path.resolve().parent)
    main.__loader__ = SourceFileLoader("__main__", str(path))
    return compile(path.read_bytes(), path, "exec")


def _module(main: ModuleType, name: str) -> CodeType | None:
    spec: Any = find_spec(name)
    if spec and spec.submodule_search_locations is not None:
        spec = find_spec(f"{name}.__main__")
    if not spec:
        return None
    main.__spec__, main.__package__, main.__loader__ = spec, spec.parent, spec.loader
    main.__file__ = sys.argv[0] = spec.origin
    code: CodeType = spec.loader.get_code(spec.name)
    return code


def run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    """runpy is of no use here: it takes `__main__` away while threads and exit handlers need it."""
    is_module = options.module is not None
    words = [*(options.module or ()), *options.script]
    sys.argv[:] = words[words[:1] == ["--"] :]
    if not sys.argv:
        parser.error("name a script, or a module after -m")
    name, report = sys.argv[0], start_report() if options.report else None
    _patch_with_workers(options.strict)
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
    try:
        code = (_module if is_module else _script)(main, name)
        if code is None:
            parser.exit(2, f"dpops: there is no {'module' if is_module else 'file'} {name}\n")
        if report:
            atexit.register(lambda: print(report, file=sys.stderr))
        exec(code, vars(main))
    except BaseException:
        sys.excepthook = partial(_print_from_the_script, sys.excepthook)
        raise
    return 0
