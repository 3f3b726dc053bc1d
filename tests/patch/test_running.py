"""`python -m dpops run` and the IPython extension, each in a new process."""

import subprocess
import sys

import pytest

from bench.unedited import PROGRAMS

RUN = ("-m", "dpops", "run")
FACTS = """
import atexit, sys
atexit.register(lambda: print(sys.argv, sys.modules["__main__"].fail.__name__))
print(__name__, sys.argv, sys.path[0], vars(sys.modules["__main__"]) is globals())
def fail():
    raise ValueError("the script's own")
sys.exit(3) if "exit" in sys.argv else fail()
"""
WORKERS = """
import multiprocessing, dpnp
def tell(depth):
    print(hasattr(dpnp.add, "at"), flush=True)
    if depth:
        worker = multiprocessing.get_context("spawn").Process(target=tell, args=(depth - 1,))
        worker.start()
        worker.join()
if __name__ == "__main__":
    tell(2)
"""


@pytest.fixture
def python(tmp_path):
    def run(source, *words):
        (tmp_path / "program.py").write_text(source)
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    "words", [("program.py", "--report", "-m", "--", "x"), ("-m", "program", "-h", "--", "exit")]
)
def test_a_program_runs_as_python_runs_it(python, words):
    assert python(FACTS, *RUN, *words) == python(FACTS, *words)


def test_the_report_comes_at_exit_even_after_an_error(python):
    source = "import dpnp; x = dpnp.arange(3); print(x[x + 1])"
    status, output, errors = python(source, *RUN, "--report", "program.py")
    assert (status, output, errors.split()[:4]) == (
        0,
        "[1 2 2]\n",
        ["dpops", "served", "1", "calls"],
    )
    status, _, errors = python(source, *RUN, "--strict", "--report", "program.py")
    assert status == 1
    assert 0 < errors.index("IndexError: at: index 3") < errors.index("dpops served 0")


def test_spawned_workers_are_patched(python):
    assert python(WORKERS, *RUN, "program.py") == (0, "True\n" * 3, "")


@pytest.mark.parametrize(
    ("words", "status"), [((), 2), (("missing.py",), 2), (("-m", "missing"), 2)]
)
def test_a_missing_program_is_named_without_a_traceback(python, words, status):
    done = python("", *RUN, *words)
    assert done[0] == status
    assert "Traceback" not in done[2]
    assert (words[-1] if words else "name a script") in done[2]


def test_importing_patches_nothing_and_the_extension_does(python):
    show = "print(hasattr(dpnp.add, 'at'))"
    lines = [
        "import dpops, dpnp; dpops.patch_dpnp",
        show,
        "%load_ext dpops",
        show,
        "%unload_ext dpops",
        show,
    ]
    options = ("--quick", "--no-banner", "--HistoryManager.enabled=False", "--ipython-dir=.")
    assert python("", "-m", "IPython", *options, "-c", "\n".join(lines))[1].split() == [
        "False",
        "True",
        "False",
    ]


@pytest.mark.peers
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_an_unedited_program_gives_numpys_result(python, program):
    check = f"""
import runpy, dpnp, numpy
names = runpy.run_path({str(program)!r})
arrays = names["load"]()
ours = names["compute"](dpnp, *map(dpnp.asarray, arrays)).asnumpy()
numpy.testing.assert_allclose(ours, names["compute"](numpy, *arrays), 1e-6)
"""
    status, _, errors = python(check, *RUN, "--report", "program.py")
    assert status == 0, errors
    assert "dpops served 0 " not in errors
