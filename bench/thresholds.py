"""Where the model puts the thresholds of an Intel GPU's profile. Nothing here is a measurement.

Each table gives the modelled time of the calls with the threshold at its highest, as a multiple of
their time with it at its lowest. The threshold belongs where that ratio passes 1.
"""

import argparse
import sys
from collections.abc import Callable
from statistics import geometric_mean

from bench.report import table
from dpops._api.calls import use_runtime
from dpops._core.tuning import TUNINGS
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.self_check import fault
from tools.xe.cost import tally
from tools.xe.families import FAMILIES
from tools.xe.rig import XeRig
from tools.xe.runtime import XeRuntime

# The least that a launch adds to a call on an NVIDIA H100. No Intel GPU has been measured.
_LAUNCH_SECONDS = 3e-6


def _row_sums(nbytes: int) -> list[Case]:
    shapes = [(nbytes // 4 // width, width) for width in (8, 20, 64, 300)]
    return [cases.scatter("add", rows // 8, rows, width, "float32") for rows, width in shapes]


def _odd_rows(words: int) -> list[Case]:
    rows = 400_000 // words
    return [cases.gather(rows, rows, words + 1, dtype) for dtype in ("uint8", "int16", "int32")]


def _sorts(spans: int) -> list[Case]:
    return [cases.sort((4096 * spans,), dtype) for dtype in ("float32", "int64")]


# For each threshold: the values to try, and the calls that lie at such a value.
_THRESHOLDS: dict[str, tuple[list[int], Callable[[int], list[Case]]]] = {
    "atomic_row_bytes": ([1 << bits for bits in range(18, 23)], _row_sums),
    "team_words": ([16, 32, 64, 128, 256], _odd_rows),
    "unscanned_spans": ([64, 96, 128, 160, 192], _sorts),
}


def _seconds(rig: XeRig, runtime: XeRuntime, case: Case) -> float:
    for program in runtime.programs:
        program.clear_counts()
    if problem := fault(rig, case):
        sys.exit(problem)
    cycles = sum(tally(program)["cycles"] for program in runtime.programs)
    launches = len(rig.plans[-1].launches)
    return cycles / runtime.executor.workspace.family.cycles_per_second + launches * _LAUNCH_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.thresholds", description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    family = parser.parse_args().family
    use_runtime(runtime := XeRuntime(FAMILIES[family]))
    rig = XeRig(runtime)
    for name, (values, cases_at) in _THRESHOLDS.items():
        ratios = []
        for value in values:
            seconds = []
            for extreme in (1 << 30, 0):
                rig.use(TUNINGS[family]._replace(**{name: extreme}))  # type: ignore[arg-type]
                seconds.append(geometric_mean([_seconds(rig, runtime, c) for c in cases_at(value)]))
            ratios.append(f"{seconds[0] / seconds[1]:.2f}")
        print(
            table([name, *map(str, values)], [["modelled ratio", *ratios]]), end="\n\n", flush=True
        )


if __name__ == "__main__":
    main()
