"""These tests use only NumPy and the `ops` fixture, so they can run on any Stream."""

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)
