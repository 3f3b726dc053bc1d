"""What a device lacks or limits is honoured. The device record stands in for such hardware."""

import dpnp
import numpy as np
import pytest

import dpops
from dpops._core.manifest import KERNELS
from dpops._core.tuning import PROFILES, TUNINGS
from dpops._sycl import devices
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.queues import executor_for, queue_with
from tests.support import oracles
from tests.support.data import DTYPES, ORDERING, REDUCTIONS, is_defined, values
from tests.support.mirror import assert_same
from tests.support.mirrors import SyclMirror

LEVEL_ZERO_OPTIONS = "-ze-intel-enable-auto-large-GRF-mode"


@pytest.fixture
def launches(monkeypatch):
    seen, submit = [], SyclExecutor.submit

    def record(executor, stage, *others):
        seen.extend(
            (launch.kernel.name, launch.items, launch.group_size) for launch in stage.launches
        )
        submit(executor, stage, *others)

    monkeypatch.setattr(SyclExecutor, "submit", record)
    return seen


def a_gpu(queue, **changes):
    return executor_for(queue).target.device._replace(name="Test GPU", family="gpu", **changes)


def uses_atomic_sums(launches):
    return any(name.startswith("atomic_add") for name, *_ in launches) and not any(
        name.startswith("finalize") for name, *_ in launches
    )


@pytest.mark.parametrize("family", ["gpu", "cpu"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_without_fp64_or_64_bit_atomics(queue, rng, launches, dtype, family):
    lacks = frozenset({"fp64", "atomic64"})
    ops = SyclMirror(queue, device=a_gpu(queue, lacks=lacks)._replace(family=family))
    x, ids = values(rng, (6, 4), dtype, "mul"), rng.integers(0, 6, 6)
    assert_same(ops.nonzero(x), oracles.nonzero(x))
    assert_same(ops.gather_nd(x, (ids,)), x[ids])
    for reduce in (reduce for reduce in REDUCTIONS if is_defined(reduce, dtype)):
        if dtype in ("float64", "complex128") and reduce not in ("set", *ORDERING):
            with pytest.raises(TypeError, match="needs fp64, which Test GPU lacks"):
                ops.scatter(x, (ids,), x, reduce=reduce, out=x)
        else:
            options = {"reduce": reduce, "deterministic": reduce == "set"}
            assert_same(
                ops.scatter(x, (ids,), x, **options), oracles.scatter(x, (ids,), x, **options)
            )
    assert not any(KERNELS[name].requires & lacks for name, *_ in launches)


def test_without_fp64_python_floats_become_float32(queue):
    own = queue_with(queue, device=a_gpu(queue, lacks=frozenset({"fp64"})))
    assert dpops.scatter((3,), (dpnp.asarray([1], sycl_queue=own),), 0.5).dtype == "float32"
    ones = [dpnp.ones(2, dtype=dtype, sycl_queue=own) for dtype in ("float32", "int64")]
    assert dpops.concat(ones).dtype == "float32"
    with pytest.raises(TypeError, match="dtype float64 needs fp64"):
        dpops.concat(ones, dtype="float64")


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
@pytest.mark.parametrize(
    "supported", [{"device"}, {"device", "shared"}, {"device", "shared", "host"}]
)
def test_atomics_touch_only_memory_that_supports_them(queue, launches, usm_type, supported):
    own = queue_with(queue, device=a_gpu(queue, atomic_usm_types=frozenset(supported)))
    x = dpnp.zeros(3, dtype="int32", usm_type=usm_type, sycl_queue=own)
    dpops.scatter(x, ([0, 2, 2] * 1000,), 5, reduce="add", out=x)
    assert dpnp.asnumpy(x).tolist() == [5000, 0, 10_000]
    assert uses_atomic_sums(launches) == (usm_type in supported)


def test_atomics_sweep_a_result_that_nearly_fits_the_cache_in_windows(queue, rng, launches):
    ids = rng.integers(0, 5000, 20_000)
    ops = SyclMirror(queue, device=a_gpu(queue, cache_bytes=12_000))
    result = ops.scatter(np.zeros(5000, "int32"), (ids,), 1, reduce="add")
    assert_same(result, np.bincount(ids, minlength=5000).astype("int32"))
    assert [name for name, *_ in launches].count("atomic_add_int32_gpu") == 3


@pytest.mark.parametrize(("limit", "largest"), [(128, 1), (256, 256)])
def test_groups_fit_the_devices_limit(queue, launches, limit, largest):
    ops = SyclMirror(queue, device=a_gpu(queue, max_group_size=limit))
    assert_same(ops.nonzero(np.arange(20_000), size=19_999), np.arange(1, 20_000)[None])
    assert max(group_size for *_, group_size in launches) == largest


def test_groups_fit_each_kernels_own_limit(queue, monkeypatch):
    own = queue_with(queue, tuning=TUNINGS["gpu"])
    x, workspace = dpnp.arange(5000, sycl_queue=own), executor_for(own).workspace
    for kernel in (KERNELS["add_cells_any"], KERNELS["gather_words_8_gpu"]):
        limited = workspace.load(kernel)._replace(max_group_size=48)
        monkeypatch.setitem(workspace.kernels, kernel, limited)
    counts = dpops.scatter((6000,), (x + 6000,), 1, reduce="add", mode="wrap")
    assert dpnp.asnumpy(counts).tolist() == [1] * 5000 + [0] * 1000
    with pytest.raises(RuntimeError, match=r"needs groups of 256 items, but .* allows it 48"):
        dpops.gather_nd(x, (x,))


def test_a_long_launch_is_split(queue, launches):
    ops, x = SyclMirror(queue, tuning=TUNINGS["gpu"]._replace(launch_items=1024)), np.arange(50_000)
    assert_same(ops.gather_nd(x, (x[::-1],)), x[::-1])
    assert len(launches) > 10
    assert max(items for _, items, _ in launches) == 1024


@pytest.mark.parametrize("reduce", ["set", "add"])
def test_all_of_56_cores_get_work(queue, rng, launches, reduce):
    device = executor_for(queue).target.device._replace(family="cpu", compute_units=56)
    ops, ids = SyclMirror(queue, device=device), rng.permutation(1 << 16)
    x = values(rng, (1 << 16, 32), "int32")
    assert_same(
        ops.scatter(x.shape, (ids,), ops.gather_nd(x, (ids,)), reduce=reduce, dtype=x.dtype), x
    )
    assert_same(ops.nonzero(x), oracles.nonzero(x))
    assert_same(ops.concat([x, x], 1), np.hstack([x, x]))
    heavy = ("gather", "reduce", "pack", "nonzero", "concat")
    assert min(items for name, items, _ in launches if name.startswith(heavy)) >= 56


def test_no_launch_is_empty(profile, launches):
    assert dpops.nonzero(dpnp.ones((3, 0, 4))).shape == (3, 0)
    assert not launches
    assert dpops.nonzero(dpnp.zeros((200, 200))).shape == (2, 0)
    assert [name.split("_")[0] for name, *_ in launches] == ["pack", "scan"]


@pytest.mark.parametrize(
    ("name", "backend", "family", "expected"),
    [
        ("last_position_gpu", "level_zero", "bmg", LEVEL_ZERO_OPTIONS),
        (
            "last_position_gpu",
            "opencl",
            "bmg",
            "-cl-intel-enable-auto-large-GRF-mode",
        ),
        ("last_position_gpu", "opencl", "cpu", ""),
        ("concat_flat_int8_gpu", "opencl", "cpu", "-cl-fp32-correctly-rounded-divide-sqrt"),
        (
            "concat_flat_int8_gpu",
            "level_zero",
            "bmg",
            f"{LEVEL_ZERO_OPTIONS} -ze-fp32-correctly-rounded-divide-sqrt",
        ),
    ],
)
def test_build_options(name, backend, family, expected):
    assert devices.build_options(KERNELS[name], backend, family) == expected


@pytest.mark.parametrize("backend", ["opencl", "level_zero"])
def test_only_a_wide_buffer_gets_the_option_for_over_4_gb(backend):
    own = [
        devices.build_options(KERNELS["last_position_gpu"], backend, "bmg", wide) for wide in (0, 1)
    ]
    assert ["greater-than-4GB" in options for options in own] == [False, True]


def test_only_the_family_that_needs_the_large_register_file_is_told_to_use_it(monkeypatch):
    monkeypatch.setitem(PROFILES["pvc"]["facts"], "need_registers", {"value": ["fill_4_gpu"]})
    options = [devices.build_options(KERNELS["fill_4_gpu"], "opencl", f) for f in ("pvc", "dg2")]
    assert ["256-GRF" in each for each in options] == [True, False]


def test_the_driver_gets_the_build_options(queue, monkeypatch):
    given, build = [], devices.build_bundle
    monkeypatch.setattr(
        devices, "build_bundle", lambda *call: given.append(call[2]) or build(*call)
    )
    devices.SyclWorkspace(queue.sycl_context, queue.sycl_device).load(
        KERNELS["concat_flat_int8_gpu"]
    )
    assert given[0].endswith("-fp32-correctly-rounded-divide-sqrt")
