"""Time the programs of examples/unedited on NumPy, on dpnp, and on dpnp with the patch.

"Warm" is a program's `compute`, in a process that has run it before. "Script" is the whole process,
with its imports and its data, on its second run. Results are checked against NumPy's first.
"""

import argparse
import importlib
import json
import runpy
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import dpops
from bench.report import table
from bench.timing import measure, seconds_of

PROGRAMS = sorted((Path(__file__).parents[1] / "examples" / "unedited").glob("*.py"))
_WAYS = ("numpy", "dpnp", "patched")


def _time_warm(program: str, way: str) -> None:
    names, xp = runpy.run_path(program), importlib.import_module(way.replace("patched", "dpnp"))
    if way == "patched":
        dpops.patch_dpnp()
    arrays = [*map(xp.asarray, names["load"]())]

    def compute() -> Any:
        result = names["compute"](xp, *arrays)
        return result if xp is np else result.asnumpy()

    print(json.dumps([compute().tolist(), measure(compute).seconds]))


def _time_script(program: Path, way: str) -> float:
    command: list[Any] = [sys.executable, *["-m", "dpops", "run"] * (way == "patched"), program]
    command += ["numpy"] * (way == "numpy")
    return seconds_of(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def _times(program: Path) -> tuple[list[float], list[float]]:
    """The warm run comes first, so it leaves whatever a first run would."""
    command: list[Any] = [sys.executable, "-m", "bench.unedited", "--warm", program]
    runs = [json.loads(subprocess.check_output([*command, way])) for way in _WAYS]
    for result, _ in runs:
        np.testing.assert_allclose(result, runs[0][0], rtol=1e-6, err_msg=program.stem)
    return [seconds for _, seconds in runs], [_time_script(program, way) for way in _WAYS]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.unedited", description=__doc__)
    parser.add_argument("--only", default="", help="just the programs with this in their names")
    parser.add_argument("--warm", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.warm:
        _time_warm(*options.warm)
        return
    rows, gains = [], []
    for program in (each for each in PROGRAMS if options.only in each.stem):
        warm, script = _times(program)
        gains.append((warm[1] / warm[2], script[1] / script[2]))
        rows.append(
            [program.stem, *[f"{seconds * 1e3:.0f}" for seconds in warm], f"{gains[-1][0]:.1f}"]
        )
        rows[-1] += [*[f"{seconds:.1f}" for seconds in script], f"{gains[-1][1]:.1f}"]
    means = [f"{geometric_mean(each):.2f} ({min(each):.2f})" for each in zip(*gains, strict=True)]
    rows.append(["Geometric mean (worst)", "", "", "", means[0], "", "", "", means[1]])
    header = ["Program", "Warm, ms: NumPy", "dpnp", "patched", "× dpnp"]
    print(table([*header, "Script, s: NumPy", "dpnp", "patched", "× dpnp"], rows))


if __name__ == "__main__":
    main()
