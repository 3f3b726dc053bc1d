"""What `help`, `repr` and a type checker tell a user about at, gather, nonzero and dpops.numpy."""

import os
import subprocess
import sys
from pathlib import Path

import dpnp
import pytest

import dpops

# A line that must be refused says so. mypy's strict mode fails on a needless `ignore` too.
PROGRAM = """
from typing_extensions import assert_type

import dpops
import dpops.numpy as dp
from dpnp import ndarray

def use(x: ndarray, flag: bool) -> None:
    assert_type(dpops.at(x)[0].get(mode="fill", wrap_negative=False), ndarray)
    assert_type(dpops.at(x)[x].add(1, copy=False), ndarray)
    assert_type(dpops.nonzero(x, size=3), ndarray)
    assert_type(dpops.nonzero(x, return_count=True), tuple[ndarray, ndarray])
    assert_type(dpops.compress(x, x, 0), ndarray)
    assert_type(dpops.compress(x, x, return_count=flag), ndarray | tuple[ndarray, ndarray])
    assert_type(dpops.gather_nd(x, x, mode="clip"), ndarray)
    assert_type(dp.unique(x, axis=0), ndarray)
    assert_type(dp.unique(x, True), tuple[ndarray, ...])
    assert_type(dp.unique(x, return_inverse=True), tuple[ndarray, ...])
    assert_type(dp.unique(x, return_counts=True), tuple[ndarray, ...])
    dpops.at(x)[0].set(1, mode="clamp")  # type: ignore[arg-type]
    dpops.at(x)[0].mul(2)  # type: ignore[attr-defined]
    dpops.gather_nd(x, x, mode="clamp")  # type: ignore[arg-type]
    dpops.gather_elements(x, x, mode="clamp")  # type: ignore[arg-type]
    dpops.concat_quantized([x], 1.0, rounding="even")  # type: ignore[arg-type]
    dp.take(x, x, mode="drop")  # type: ignore[arg-type]
    dp.stack([x], casting="any")  # type: ignore[arg-type]
"""


def test_a_type_checker_knows_the_results_and_the_options(tmp_path):
    """dpnp ships no types, so a stub stands for its array."""
    (tmp_path / "dpnp.pyi").write_text("class ndarray: ...")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    environment = os.environ | {"MYPYPATH": str(Path(dpops.__file__).parents[1])}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("method", ["set", "add", "subtract", "multiply", "min", "max"])
def test_an_update_says_that_it_returns_a_copy(method):
    assert getattr(dpops.at(dpnp.ones(1))[0], method).__doc__.startswith("Return a copy of `x`")


def test_an_unfinished_expression_says_how_to_go_on():
    x = dpnp.ones(3, dtype="int32")
    assert ".get()" in repr(dpops.at(x)[[0]])
    assert "[index]" in repr(dpops.at(x))
