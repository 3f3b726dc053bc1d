"""`python -m dpops` covers all that ships."""

from dpops._core.manifest import FAMILIES, KERNELS
from dpops._core.tuning import TUNINGS
from dpops._tools.every_kernel import all_cases
from dpops._tools.rig import Rig
from dpops._tools.self_check import check


def test_every_kernel_is_checked_where_it_would_be_used(queue):
    checked = set()
    for shape, kernels in FAMILIES.items():
        rig = Rig(queue, TUNINGS[shape])
        assert check(rig, all_cases())
        checked |= rig.launched
        usable = {own.name for own in kernels.values() if own.shape == shape}
        assert {name for name in usable if not KERNELS[name].requires & rig.device.lacks} <= checked
    assert {name for name, own in KERNELS.items() if not own.requires & rig.device.lacks} == checked
