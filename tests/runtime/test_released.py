"""Every call that a release allowed still binds, with the same defaults."""

import ast
import inspect
from pathlib import Path

import pytest

import dpops

RELEASED = Path(__file__).with_name("released.txt").read_text().splitlines()


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.partition("(")[0])
def test_a_released_signature_is_kept(line):
    (function,) = ast.parse(f"def {line}: ...").body
    old, new = function.args, inspect.signature(getattr(dpops, function.name))
    positional = [argument.arg for argument in old.args]
    assert list(new.parameters)[: len(positional)] == positional
    new.bind(*positional)
    defaults = [*zip(old.args[::-1], old.defaults[::-1], strict=False)]
    for argument, default in [*defaults, *zip(old.kwonlyargs, old.kw_defaults, strict=True)]:
        assert new.parameters[argument.arg].default == ast.literal_eval(default)
