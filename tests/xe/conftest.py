from functools import cache

import pytest

from dpops._api.calls import use_runtime
from dpops._sycl import runtime
from tools.xe.families import FAMILIES
from tools.xe.runtime import XeRuntime


@cache
def interpreter_for(name):
    return XeRuntime(FAMILIES[name])


@pytest.fixture(params=FAMILIES)
def xe(request):
    """The public functions run as each family's machine code."""
    yield use_runtime(interpreter_for(request.param))
    use_runtime(runtime)
