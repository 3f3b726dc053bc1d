"""Ctrl-C at a chosen moment."""

import contextlib
import gc
import sys


@contextlib.contextmanager
def interrupt_at(step):
    """A profile function's error surfaces where a signal's can: at a call, and after one of C."""

    def count_down(frame, event, argument):
        nonlocal step
        name = frame.f_code.co_filename
        if event in ("call", "c_return") and name.endswith(".py") and name not in own_files:
            step -= 1
            if step < 0:
                raise KeyboardInterrupt

    own_files = (__file__, contextlib.__file__)
    with without_collection():
        sys.setprofile(count_down)
        try:
            yield
        finally:
            sys.setprofile(None)


@contextlib.contextmanager
def without_collection():
    """The collector runs other libraries' destructors, which would swallow an interrupt."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
