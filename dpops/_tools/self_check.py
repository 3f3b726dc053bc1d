"""Check against NumPy every kernel that a device would use, and print a report."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from statistics import median
from typing import Any

import dpctl
import dpnp
from tqdm import tqdm

from dpops._core.tuning import eager
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.every_kernel import all_cases, one_of_each
from dpops._tools.rig import Rig, is_right

_MOST_LISTED = 20


def _fault(rig: Rig, case: Case) -> str:
    rig.plans.clear()
    try:
        if is_right(case.ours(*rig.upload(case)), case.numpys(*case.arrays), case.tolerance):
            return ""
        problem = "WRONG"
    except Exception as error:  # a driver may fail in any way, and the other cases still count
        problem = f"FAILED, {type(error).__name__}: {error}"
    kernels = {launch.kernel.name for plan in rig.plans for launch in plan.launches}
    return f"{case}: {problem} [{' '.join(sorted(kernels))}]"


def check(rig: Rig, wanted: Iterable[Case], quick: bool = False) -> bool:
    rows = [rig.tuning] if quick else [rig.tuning, eager(rig.tuning)]
    runs = [(case, row) for case in filter(rig.can_hold, wanted) for row in rows]
    counts, faults = Counter[str](), list[tuple[str, str]]()
    for case, row in tqdm(runs, "checking", unit=" calls", leave=False, disable=None):
        rig.use(row)
        counts[case.operation] += 1
        if fault := _fault(rig, case):
            faults.append((case.operation, fault))
    rig.use(rig.tuning)
    failures = Counter(operation for operation, _ in faults)
    for operation, count in counts.items():
        verdict = f"{failures[operation]} bad" if failures[operation] else "ok"
        print(f"{operation:18}{count:5} calls  {verdict}")
    print(f"{len(rig.launched)} kernels were launched.")
    for _, fault in faults[:_MOST_LISTED]:
        print(fault)
    return not faults


def _assigned(x: Any, ids: Any, updates: Any) -> None:
    x.copy()[ids] = updates


def _print_times(rig: Rig) -> None:
    rows = 1 << 16
    timed: list[tuple[Case, Callable[..., Any]]] = [
        (cases.nonzero((rows, 64), "bool"), dpnp.nonzero),
        (cases.gather(rows, rows, 64, "float32"), lambda x, ids: x[ids[:, 0]]),
        (cases.scatter("set", rows, rows, 64, "float32"), _assigned),
        (cases.concat(rows, (3, 5), "float32"), lambda *own: dpnp.concatenate(own, axis=1)),
    ]
    print(f"\n{'On 65,536 rows':18}{'dpops ms':>10}{'dpnp ms':>10}")
    for case, with_dpnp in timed:
        calls = [partial(way, *rig.upload(case)) for way in (case.ours, with_dpnp)]
        times = [median([rig.seconds(call) for _ in range(5)]) * 1e3 for call in calls]
        print(f"{case.operation:18}{times[0]:10.2f}{times[1]:10.2f}")


def self_check(queue: dpctl.SyclQueue, quick: bool) -> int:
    rig = Rig(queue)
    if not check(rig, one_of_each() if quick else all_cases(), quick):
        print("\nPlease report this output as a bug.")
        return 1
    if not quick:
        _print_times(rig)
    print("\nAll results equal NumPy's.")
    return 0
