"""Run the cases of `python -m dpops` as the machine code of one family of Intel's GPUs."""

import argparse
import itertools
import sys

from dpops._api.calls import use_runtime
from dpops._tools.self_check import all_trials, check
from tools.xe.families import FAMILIES
from tools.xe.rig import XeRig, coverage, idle_kernels
from tools.xe.runtime import XeRuntime


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.xe", description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--seed", type=int, default=0, help="of the order of groups and threads")
    parser.add_argument(
        "--inverse-ulps", type=int, default=0, help="an error to give math.inv, such as 1 or -1"
    )
    options = parser.parse_args()
    use_runtime(runtime := XeRuntime(FAMILIES[options.family]))
    settings = runtime.executor.settings
    settings.seeds, settings.inverse_ulps = itertools.count(options.seed), options.inverse_ulps
    is_right = check(XeRig(runtime), all_trials())
    print(coverage(runtime))
    return int(not is_right or bool(idle_kernels(runtime)))


if __name__ == "__main__":
    sys.exit(main())
