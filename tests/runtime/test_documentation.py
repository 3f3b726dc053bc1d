"""Every example runs: those in docstrings, in the README and the manual, and in examples/."""

import doctest
import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import dpnp
import pytest

import dpops

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("C*.md"), *ROOT.glob("docs/*.md")])]
SCRIPTS = [
    path
    for path in sorted(ROOT.glob("examples/[a-z]*.py"))
    if path.stem not in ("programs", "mpi_deposition")
]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_doctest(text, name, names):
    test = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", [*dpops.__all__, *(f"numpy.{n}" for n in dpops.numpy.__all__)])
def test_docstring(name):
    run_doctest(attrgetter(name)(dpops).__doc__, name, {"dpnp": dpnp, "dpops": dpops})


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda page: page.name)
def test_code_in_page(page):
    run_doctest("\n".join(python_blocks(page)), page.name, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_example(script):
    assert " ms, dpnp " in subprocess.check_output([sys.executable, script], text=True)


@pytest.mark.mpi
def test_example_on_two_ranks():
    mpiexec = Path(sys.executable).with_name("mpiexec")
    command = [mpiexec, "-n", "2", sys.executable, ROOT / "examples" / "mpi_deposition.py"]
    assert "one of 2 ranks" in subprocess.check_output(command, text=True, timeout=300)
