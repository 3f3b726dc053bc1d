"""`python -m dpops` covers all that ships."""

import pytest

from dpops._core.manifest import FAMILIES
from dpops._core.plan import Addresses, CountedBuffer
from dpops._core.tuning import TUNINGS
from dpops._tools import cases
from dpops._tools.every_kernel import all_cases, reachable_kernels
from dpops._tools.host_paths import host_paths
from dpops._tools.rig import QueueRig
from dpops._tools.self_check import all_trials, check, fault


@pytest.mark.parametrize("shape", FAMILIES)
def test_every_kernel_is_checked_where_it_would_be_used(queue, shape):
    """A kernel that serves both shapes is launched by the GPU's plans, at least."""
    rig = QueueRig(queue, TUNINGS[shape])
    assert check(rig, all_trials())
    idle = reachable_kernels(shape, rig.device.lacks) - rig.launched
    assert [name for name in idle if shape == "gpu" or name.endswith("_cpu")] == []


def test_the_hosts_paths_are_checked_without_fp64_too(queue):
    rig, needs, readers = QueueRig(queue, TUNINGS["dg2"]), set(), set()
    rig.device = rig.device._replace(lacks=frozenset({"fp64"}))
    rig.use(rig.tuning)
    for case in host_paths():
        assert rig.supports(case)
        assert fault(rig, case) == ""
        for plan in rig.plans:
            needs.update(map(type, plan.memory))
            if Addresses in map(type, plan.memory):
                readers.update(launch.kernel.name.split("_")[0] for launch in plan.launches)
    assert needs >= {Addresses, CountedBuffer}
    assert readers >= {"concat", "copy", "cast"}
    assert not all(map(rig.supports, all_cases()))


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (lambda joined: joined[::-1], "WRONG"),
        (lambda joined: joined.astype("int32"), "WRONG"),
        (lambda joined: joined.copy(usm_type="shared"), "WRONG"),
        (lambda joined: joined[300], "FAILED, IndexError"),
    ],
)
def test_a_wrong_result_is_reported(queue, capsys, wrong, verdict):
    right = cases.concat(300, (3, 5), "float32")
    case = right._replace(ours=lambda *arrays: wrong(right.ours(*arrays)))
    assert not check(QueueRig(queue), [(right, "device"), (case, "device")], quick=True)
    assert capsys.readouterr().out.count(verdict) == 1
