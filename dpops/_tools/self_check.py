"""Check against NumPy every kernel and host path that a device would use, and print a report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from statistics import median
from typing import Any

import dpctl
import dpnp
import numpy as np
from tqdm import tqdm

import dpops
from dpops._core.tuning import eager
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.every_kernel import all_cases, one_of_each
from dpops._tools.host_paths import host_paths
from dpops._tools.rig import QueueRig, Rig, is_right

_MOST_LISTED = 20
_USM_TYPES = ("device", "shared", "host")
# A case, and the USM type of its arrays.
Trial = tuple[Case, str]


def all_trials() -> Iterator[Trial]:
    """These trials use no kernel of dpnp's, so a stand-in for a GPU can run them too."""
    yield from product(all_cases(), _USM_TYPES[:1])
    yield from product(host_paths(), _USM_TYPES)


def fault(rig: Rig, case: Case, usm_type: str = "device") -> str:
    """Run the case, and describe what went wrong. The text is empty if the result is right."""
    rig.plans.clear()
    try:
        result = rig.result_of(case, usm_type)
        if is_right(result, case.reference(*case.arrays), case.tolerance, usm_type):
            return ""
        problem = "WRONG"
    except Exception as error:  # A driver may fail in any way, and the other cases must still run.
        problem = f"FAILED, {type(error).__name__}: {error}"
    kernels = {launch.kernel.name for plan in rig.plans for launch in plan.launches}
    return f"{case} in {usm_type} memory: {problem} [{' '.join(sorted(kernels))}]"


def check(rig: Rig, trials: Iterable[Trial], quick: bool = False) -> bool:
    profiles = [rig.tuning] if quick else [rig.tuning, eager(rig.tuning)]
    runs = [(*trial, profile) for trial in trials if rig.supports(trial[0]) for profile in profiles]
    counts, faults = Counter[str](), list[tuple[str, str]]()
    for case, usm_type, profile in tqdm(runs, "checking", unit=" calls", leave=False, disable=None):
        rig.use(profile)
        counts[case.operation] += 1
        if text := fault(rig, case, usm_type):
            faults.append((case.operation, text))
    rig.use(rig.tuning)
    failures = Counter(operation for operation, _ in faults)
    for operation, count in counts.items():
        verdict = f"{failures[operation]} bad" if failures[operation] else "ok"
        print(f"{operation:18}{count:5} calls  {verdict}")
    print(f"{len(rig.launched)} kernels were launched.")
    for _, text in faults[:_MOST_LISTED]:
        print(text)
    return not faults


def _between_dpnps_calls() -> Case:
    """Neither library waits, so each must follow the other's work."""

    def ours(x: Any, ids: Any) -> Any:
        for _ in range(5):
            x = dpops.gather_nd(x + 1, (ids,), mode="wrap")
        return x * 2

    x = np.arange(1 << 20, dtype="int32")
    return Case("with dpnp", (x, x + 1), ours, lambda x, _: np.roll(x + 5, -5) * 2)


def _assigned(x: Any, ids: Any, updates: Any) -> None:
    x.copy()[ids] = updates


def _timed() -> list[tuple[Case, Callable[..., Any]]]:
    """Return the cases to time, each with the equivalent call in dpnp."""
    rows = 1 << 16
    return [
        (cases.nonzero((rows, 64), "bool"), dpnp.nonzero),
        (cases.gather(rows, rows, 64, "float32"), lambda x, ids: x[ids[:, 0]]),
        (cases.scatter("set", rows, rows, 64, "float32"), _assigned),
        (cases.concat(rows, (3, 5), "float32"), lambda *xs: dpnp.concatenate(xs, axis=1)),
    ]


def _print_times(rig: QueueRig) -> None:
    print(f"\n{'On 65,536 rows':18}{'dpops ms':>10}{'dpnp ms':>10}")
    for case, with_dpnp in _timed():
        calls = [partial(way, *rig.upload(case)) for way in (case.ours, with_dpnp)]
        times = [median([rig.seconds(call) for _ in range(5)]) * 1e3 for call in calls]
        print(f"{case.operation:18}{times[0]:10.2f}{times[1]:10.2f}")


def self_check(queue: dpctl.SyclQueue, quick: bool) -> int:
    rig = QueueRig(queue)
    trials = [(case, "device") for case in one_of_each()]
    if not quick:
        large = [_between_dpnps_calls(), *(case for case, _ in _timed())]
        trials = [*all_trials(), *((case, "device") for case in large)]
    if not check(rig, trials, quick):
        print("\nPlease report this output as a bug.")
        return 1
    if not quick:
        _print_times(rig)
    print("\nAll results equal NumPy's.")
    return 0
