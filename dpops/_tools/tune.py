"""Measure a profile's numbers on this device, each on the calls whose plans it changes."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import log
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any, NamedTuple

import dpctl
from tqdm import tqdm

from dpops._core import tuning_file
from dpops._core.target import profile_name
from dpops._core.tuning import TUNINGS, Tuning, ranges
from dpops._sycl.devices import describe
from dpops._tools import cases
from dpops._tools.cases import Case
from dpops._tools.rig import QueueRig, is_right

# A value must gain this much on the calls that it changes, twice in a row, and slow none by much.
_LEAST_GAIN, _WORST_LOSS = 1.04, 0.8
_ROUNDS = 5
# This fraction of the time allowed is for trying values. The rest is for the last comparison.
_SEARCH_SHARE = 0.8
SIZES = (30_011, 410_017, 3_700_001)


class WrongResultError(RuntimeError):
    """A profile gave a wrong result. That is a bug in dpops, so no tuning file is written."""


class _Trial(NamedTuple):
    case: Case
    call: Callable[[], Any]
    expected: Any


def workloads(sizes: tuple[int, ...]) -> Iterator[Case]:
    """`sizes` are in elements."""
    for size in sizes:
        yield cases.nonzero((size // 100, 100), "int32")
        yield cases.compress(size // 3, 3, "float32")
        yield cases.transpose((size // 700, 700), "float32", "float32")
        yield cases.concat(1, (size, size // 2), "float32")
        yield cases.concat(size // 90, (23, 67), "float32")
        yield cases.concat(48, (size // 96, size // 96), "float32")
        yield cases.gather(size // 75, size // 50, 75, "uint8")
        yield cases.gather_reduce("add", size // 240, size // 24, 24, "float32")
        for width in (1, 6, 40):
            count = size // width
            yield cases.gather(count, count, width, "float32")
            for reduce, rows in product(("set", "add"), (count // 20, 2 * count)):
                yield cases.scatter(reduce, rows, count, width, "float32")
        yield cases.scatter("max", size // 30, size // 6, 6, "int32")
        yield cases.scatter("add", size // 30, size // 6, 6, "float32", "Segments")


def _checked_plans(rig: QueueRig, trial: _Trial, profile: Tuning, known: list[Any]) -> Any:
    """Return the call's plans under this profile, and check its result unless they are `known`."""
    rig.use(profile)
    rig.plans.clear()
    result = trial.call()
    plans = [(plan.memory, plan.launches) for plan in rig.plans]
    if plans not in known and not is_right(result, trial.expected, trial.case.tolerance):
        raise WrongResultError(f"{trial.case} gave a wrong result under {profile}")
    return plans


def _gains(rig: QueueRig, trials: list[_Trial], old: Tuning, new: Tuning) -> list[float]:
    """Return each trial's speed-up. The profiles alternate, so that drift affects both alike."""
    gains = []
    for trial in trials:
        times: dict[Tuning, list[float]] = {old: [], new: []}
        for profile in (old, new, new, old) * _ROUNDS:
            rig.use(profile)
            times[profile].append(rig.seconds(trial.call))
        rig.plans.clear()
        gains.append(median(times[old]) / median(times[new]))
    return gains


def _changed(rig: QueueRig, trials: list[_Trial], old: Tuning, new: Tuning) -> list[_Trial]:
    """Return the trials whose plans differ between the two profiles."""
    changed = []
    for trial in trials:
        rig.use(old)
        rig.plans.clear()
        trial.call()
        before = [(plan.memory, plan.launches) for plan in rig.plans]
        if _checked_plans(rig, trial, new, [before]) != before:
            changed.append(trial)
    return changed


def _is_better(rig: QueueRig, trials: list[_Trial], old: Tuning, new: Tuning) -> bool:
    trials = _changed(rig, trials, old, new)
    for _ in range(2):
        gains = _gains(rig, trials, old, new)
        if not gains or fmean(map(log, gains)) < log(_LEAST_GAIN) or min(gains) < _WORST_LOSS:
            return False
    return True


def _search(rig: QueueRig, trials: list[_Trial], deadline: float) -> tuple[Tuning, list[str]]:
    """Scale each number by factors of 4 and then of 2, for as long as that gains.

    Return the best profile, and the names of the numbers that there was no time to try.
    """
    profile, allowed = rig.tuning, ranges(rig.tuning)
    for name in tqdm([*allowed], "tuning", unit=" numbers", leave=False, disable=None):
        (low, high), tried = allowed[name], {getattr(profile, name)}
        for factor in (4, 1 / 4, 2, 1 / 2):
            while (value := min(max(int(getattr(profile, name) * factor), low), high)) not in tried:
                if time.monotonic() > deadline:
                    return profile, [*allowed]
                tried.add(value)
                change: dict[str, Any] = {name: value}
                if _is_better(rig, trials, profile, candidate := profile._replace(**change)):
                    profile = candidate
        del allowed[name]
    return profile, []


def tune(queue: dpctl.SyclQueue, path: Path, seconds: float, sizes: tuple[int, ...] = SIZES) -> int:
    deadline = time.monotonic() + _SEARCH_SHARE * seconds
    name = profile_name(describe(queue.sycl_device))
    rig, trials = QueueRig(queue, TUNINGS[name]), list[_Trial]()
    for case in tqdm([*workloads(sizes)], "preparing", unit=" calls", leave=False, disable=None):
        if trials and time.monotonic() > deadline:
            break
        call = partial(case.ours, *rig.upload(case))
        trials.append(_Trial(case, call, expected=case.reference(*case.arrays)))
        _checked_plans(rig, trials[-1], rig.tuning, [])
    profile, skipped = _search(rig, trials, deadline)

    if len(skipped) == len(ranges(profile)):
        print(f"{seconds:g} seconds were too few to try any number, so no file was written.")
        return 2
    numbers = {number: getattr(profile, number) for number in ranges(profile)}
    for number, value in numbers.items():
        old = getattr(rig.tuning, number)
        note = "no time to try it" if number in skipped else f"was {old:,}" * (value != old)
        print(f"{number:20}{value:12,}  {note}".rstrip())
    if changed := _changed(rig, trials, rig.tuning, profile):
        gains = _gains(rig, changed, rig.tuning, profile)
        print(
            f"\nOf {len(trials)} calls, this changes {len(changed)}. Timed afresh, those run at "
            f"{geometric_mean(gains):.2f} times their speed ({min(gains):.2f} to {max(gains):.2f})."
        )
    else:
        print("\nOf the values tried, none was better.")
    tuning_file.write(path, rig.device.name, name, numbers)
    print(f"To use these numbers, set {tuning_file.VARIABLE} to {path.resolve()}")
    return 0
