"""Putting the table's functions into dpnp, and taking them out again."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from time import perf_counter
from typing import Any

import dpnp

from dpops._api.calls import public
from dpops._patch import settings
from dpops._patch.declining import REFUSALS, is_deliberate
from dpops._patch.report import Report
from dpops._patch.signatures import Translator
from dpops._patch.table import ADDITIONS, TAKEOVERS, Takeover
from dpops._sycl.compat import as_tensor

_Function = Callable[..., Any]
_ABSENT = object()
# Each attribute that the patch has set: its owner, its name, and what it was before.
_replaced: list[tuple[Any, str, Any]] = []
_lock = threading.RLock()
_report: Report | None = None


def start_report() -> Report:
    """Count all later calls."""
    global _report
    _report = Report()
    return _report


def _patched(name: str, original: _Function, takeover: Takeover) -> _Function:
    call, least = Translator(original, takeover.adapter).call, takeover.least_elements

    def patched(*args: Any, **kwargs: Any) -> Any:
        if least and (
            not args or type(args[0]) is not dpnp.ndarray or as_tensor(args[0]).size < least
        ):
            if _report:
                _report.add_left(name, "the array is small, or is not dpnp's")
            return original(*args, **kwargs)
        start = perf_counter()
        try:
            result = call(args, kwargs)
        except REFUSALS as error:
            if not is_deliberate(error) or (settings.is_strict and type(error) is IndexError):
                raise
            if _report:
                _report.add_left(name, str(error))
        else:
            if _report:
                _report.add_served(name, perf_counter() - start)
            return result
        return original(*args, **kwargs)  # Out here, an error of dpnp's is not chained to ours.

    return functools.wraps(original)(takeover.shortcut(patched) if takeover.shortcut else patched)


def _added(name: str, function: _Function) -> _Function:
    @functools.wraps(function)
    def added(*args: Any, **kwargs: Any) -> Any:
        start, result = perf_counter(), function(*args, **kwargs)
        if _report:
            _report.add_served(name, perf_counter() - start)
        return result

    added.__module__, added.__qualname__ = "dpnp", name  # This is where pickle looks for it.
    return added


def _place_of(name: str) -> tuple[Any, str]:
    owner, _, attribute = name.rpartition(".")
    return getattr(dpnp, owner, None) if owner else dpnp, attribute


def _replacements() -> Iterator[tuple[Any, str, _Function]]:
    """A function that dpnp lacks, or whose signature is not recognised, is left alone."""
    patched: dict[_Function, _Function] = {}  # A function may have two names.
    for name, takeover in TAKEOVERS.items():
        owner, attribute = _place_of(name)
        if not hasattr(owner, attribute):
            continue
        original = getattr(owner, attribute)
        if original not in patched:
            try:
                patched[original] = _patched(name.replace("ndarray.", ""), original, takeover)
            except ValueError:
                continue
        function = patched[original]
        yield owner, attribute, function
        home = sys.modules.get(original.__module__)  # dpnp's own calls and pickle look there.
        if home is not owner and getattr(home, attribute, None) is original:
            yield home, attribute, function
    for name, function in ADDITIONS.items():
        owner, attribute = _place_of(name)
        if hasattr(owner, "__dict__") and not hasattr(owner, attribute):
            yield owner, attribute, _added(name, function)


@contextlib.contextmanager
def _restoring(was_patched: bool, was_strict: bool) -> Iterator[None]:
    try:
        yield
    finally:
        if was_patched:
            patch_dpnp(strict=was_strict)
        else:
            unpatch_dpnp()


@public
def patch_dpnp(*, strict: bool = False) -> AbstractContextManager[None]:
    """Make dpnp's indexing, joining and sorting run on dpops, with dpnp's own results.

    The patch takes effect at once, in all threads. It also adds `dpnp.lexsort`, `dpnp.argpartition`
    and `at` on the common ufuncs. A second call only changes `strict`.

    Parameters
    ----------
    strict : bool
        If true, an index out of range raises `IndexError`, as in NumPy, and each call with indices
        waits for the device. By default such an index is clamped, as in dpnp. A call that is
        left to dpnp always clamps.

    Returns
    -------
    context manager
        In a ``with`` statement, it restores what was in force before.

    Examples
    --------
    >>> x = dpnp.zeros(3, dtype="int32")
    >>> with dpops.patch_dpnp():
    ...     dpnp.add.at(x, [0, 0, 2], 1)
    >>> print(x)
    [2 0 1]
    """
    with _lock:
        restoring = _restoring(bool(_replaced), settings.is_strict)
        settings.is_strict = bool(strict)
        for owner, attribute, function in [] if _replaced else [*_replacements()]:
            _replaced.append((owner, attribute, getattr(owner, attribute, _ABSENT)))
            setattr(owner, attribute, function)
    return restoring


@public
def unpatch_dpnp() -> None:
    """Undo `patch_dpnp`. If dpnp is not patched, this does nothing.

    Examples
    --------
    >>> _ = dpops.patch_dpnp()
    >>> dpops.unpatch_dpnp()
    >>> hasattr(dpnp.add, "at")
    False
    """
    with _lock:
        settings.is_strict = False
        while _replaced:
            owner, attribute, original = _replaced.pop()
            if original is _ABSENT:
                delattr(owner, attribute)
            else:
                setattr(owner, attribute, original)
