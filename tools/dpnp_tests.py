"""Run dpnp's own tests, CuPy's among them, with the patch. Those that fail run again without it.

It fails if one of them passes there, or if the calls did not reach dpops.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import dpops  # noqa: F401  Its import lets the run without the patch find the CPU device.

_FOLDER = Path(str(files("dpnp") / "tests"))
_NO_TESTS = 5  # An exit status of pytest.
# The files that test the functions which the patch takes over.
_AFFECTED = (
    *(f"test_{name}.py" for name in ("arraymanipulation", "copy", "indexing", "manipulation")),
    *(f"test_{name}.py" for name in ("ndarray", "search", "sort")),
    *(f"third_party/cupy/{name}_tests" for name in ("indexing", "manipulation", "sorting")),
    *(
        f"third_party/cupy/core_tests/test_ndarray_{name}.py"
        for name in ("indexing", "adv_indexing")
    ),
)


class _Run(NamedTuple):
    summary: str
    failed: set[str]
    served: int  # The calls that came to dpops.


def _pytest(patch: list[str], cache: str, *arguments: str) -> _Run:
    options = ["-q", "--tb=no", "-rN", "-o", f"cache_dir={cache}", "--rootdir", "."]
    options += ["-c", os.devnull]  # In a .venv of the checkout, pytest would find our own settings.
    command = [sys.executable, *patch, "-m", "pytest", *options, *arguments]
    run = subprocess.run(command, cwd=_FOLDER, capture_output=True, text=True)
    if run.returncode not in (0, 1, _NO_TESTS):
        sys.exit(f"{arguments[-1]}: pytest ended with status {run.returncode}\n{run.stderr}")
    listed = Path(cache, "v", "cache", "lastfailed")
    failed = set(json.loads(listed.read_text())) if run.returncode == 1 else set()
    served = re.search(r"dpops served ([\d,]+)", run.stderr)
    return _Run(
        run.stdout.splitlines()[-1], failed, int(served[1].replace(",", "")) if served else 0
    )


def _compare(path: str) -> _Run:
    """Each path gets a new process, as dpnp's built kernels would fill the memory."""
    with tempfile.TemporaryDirectory() as cache:
        patched = _pytest(["-m", "dpops", "run", "--report"], cache, path)
        print(f"{path}: {patched.summary}; dpops served {patched.served:,} calls", flush=True)
        if not patched.failed:
            return patched
        plain = _pytest([], cache, "--last-failed", path)
    print(
        f"    without the patch: {plain.summary}",
        *sorted(patched.failed - plain.failed),
        sep="\n    ",
    )
    return patched._replace(failed=patched.failed - plain.failed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.dpnp_tests", description=__doc__)
    parser.add_argument("paths", nargs="*", default=_AFFECTED, help="in dpnp/tests")
    parser.add_argument("--all", action="store_true", help="run all of dpnp's tests")
    options = parser.parse_args()
    patterns = ("test_*.py", "third_party/cupy/test_*.py", "third_party/cupy/*_tests")
    every = [
        str(path.relative_to(_FOLDER)) for each in patterns for path in sorted(_FOLDER.glob(each))
    ]
    runs = [*map(_compare, every if options.all else options.paths)]
    if not any(run.served for run in runs):
        sys.exit("no call reached dpops")
    if failed := sum(len(run.failed) for run in runs):
        sys.exit(f"{failed} tests pass only without the patch")
    print("No test passes only without the patch.")


if __name__ == "__main__":
    main()
