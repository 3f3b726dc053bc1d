"""These tests need no device: NumPy arrays stand for device arrays, and no plan is run."""

import pytest

from dpops._api import calls
from dpops._api.cache import PlanCache
from tests.support.sketch import Sketcher


@pytest.fixture(params=["cpu", "gpu"])
def plan_of(request, monkeypatch):
    """A function of a public function's name and arguments, under each shipped tuning profile."""
    sketcher = Sketcher(request.param)
    monkeypatch.setattr(calls, "_runtime", sketcher)
    monkeypatch.setattr(calls, "plans", PlanCache(calls.plans.limit_bytes))
    return sketcher
