"""What plans are told about Intel's GPUs, and the profiles that go with them."""

import pytest

from dpops._core.families import as_intel_gpu
from dpops._core.target import target_for
from dpops._core.tuning import PROFILES, TUNINGS, ranges
from tests.support.sketch import DEVICES, array

MIB = 1 << 20


@pytest.mark.parametrize(
    ("device_id", "engines", "family", "cores"),
    [
        (0x9A49, 96, "tgllp", 6),
        (0x56A0, 512, "dg2", 32),
        (0x7D55, 128, "mtl", 8),
        (0x64A0, 64, "lnl", 8),
        (0xE20B, 160, "bmg", 20),
        (0xB080, 96, "ptl", 12),
        (0x0BDA, 448, "pvc", 56),
        (0xFFFF, 80, "gpu", 10),
    ],
)
def test_family_and_cores(device_id, engines, family, cores):
    device = as_intel_gpu(DEVICES["gpu"]._replace(compute_units=engines), device_id)
    assert (device.family, device.compute_units) == (family, cores)
    assert target_for(device).tuning == TUNINGS[family]


@pytest.mark.parametrize(("reported", "expected"), [(1024, 18), (0, 18), (10 * MIB, 10)])
def test_only_a_plausible_cache_is_believed(reported, expected):
    b580 = DEVICES["gpu"]._replace(compute_units=160, cache_bytes=reported)
    assert round(as_intel_gpu(b580, 0xE20B).cache_bytes / MIB) == expected


@pytest.mark.parametrize("family", PROFILES)
def test_each_number_has_a_source_and_lies_in_its_range(family):
    entries = PROFILES[family]["numbers"] | PROFILES[family].get("facts", {})
    assert all(entry["source"] for entry in entries.values())
    tuning = TUNINGS[family]
    assert all(low <= getattr(tuning, name) <= high for name, (low, high) in ranges(tuning).items())


def test_the_largest_allocation_is_the_limit(plan_of):
    plan_of.target = target_for(DEVICES[plan_of.profile]._replace(largest_bytes=4 * MIB))
    half = array(MIB // 2)
    assert plan_of("concat", [half, half]).launches
    with pytest.raises(MemoryError, match=r"concat: .* 4,194,308 bytes, .* 4,194,304"):
        plan_of("concat", [half, half, half[:1]])


@pytest.mark.parametrize(("family", "engine"), [("mtl", "sort"), ("lnl", "atomic_add")])
def test_doubles_are_sorted_where_their_atomics_are_a_loop(plan_of, family, engine):
    plan_of.target = target_for(DEVICES["gpu"]._replace(family=family))
    x, ids = array(10_000, "float64"), array(10_000, "int64")
    plan = plan_of("scatter", x, (ids,), x, reduce="add", deterministic=False)
    assert plan.choices[0].split()[1] == engine
