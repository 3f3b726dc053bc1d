"""The CPU device's kernels are built once for each user, and a bad cache only costs a build."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dpctl
import dpnp
import pytest

import dpops
from dpops._sycl import binary_cache, opencl
from dpops._sycl.queues import executor_for

CALL = "import dpops, dpnp; print(dpops.concat([dpnp.arange(2)] * 2))"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(binary_cache.VARIABLE, str(tmp_path))
    return tmp_path / "kernels"


@pytest.fixture
def builds(folder, monkeypatch):
    """Make a call as a new process would, check its result, and count the kernels built for it."""
    queue, built, build = dpctl.SyclQueue("opencl:cpu"), [], opencl.program_from_spirv
    monkeypatch.setattr(opencl, "program_from_spirv", lambda *args: built.append(1) or build(*args))

    def call():
        built.clear()
        monkeypatch.setattr(executor_for(queue).workspace, "kernels", {})
        x = dpnp.asarray([3, 5], sycl_queue=queue)
        assert dpnp.asnumpy(dpops.concat([x, x])).tolist() == [3, 5, 3, 5]
        return len(built)

    return call


def test_a_kernel_is_built_once(builds, folder):
    assert (builds(), builds()) == (1, 0)
    assert len([*folder.iterdir()]) == 1


def test_an_empty_variable_turns_the_cache_off(builds, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv(binary_cache.VARIABLE, "")
    builds()
    assert [*folder.parent.iterdir()] == []


def test_without_sycls_symbols_dpctl_builds(builds, folder, monkeypatch):
    monkeypatch.setattr(opencl, "_sycl_functions", list)
    assert builds() == 0
    assert not folder.exists()


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + data[:98:-1]]
)
def test_a_damaged_file_is_replaced(builds, folder, damage):
    builds()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert (builds(), builds()) == (1, 0)


def test_a_binary_that_the_driver_refuses_is_replaced(builds, folder):
    builds()
    (path,) = folder.iterdir()
    binary_cache.write(folder, path.stem, b"no program")
    assert (builds(), builds()) == (1, 0)


def test_a_file_under_another_kernels_name_is_refused(folder):
    binary_cache.write(folder, "one", b"code")
    (path,) = folder.iterdir()
    assert binary_cache.read(folder, "one") == b"code"
    path.rename(path.with_stem("other"))
    assert binary_cache.read(folder, "other") is None


def test_a_folder_that_cannot_be_made_costs_a_build(builds, folder):
    folder.write_text("a file is in the way")
    assert (builds(), builds()) == (1, 1)


@pytest.mark.linux
def test_only_what_is_private_to_the_user_is_used(builds, folder, monkeypatch):
    builds()
    (path,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    path.chmod(0o660)
    assert (builds(), builds()) == (1, 0)
    folder.chmod(0o707)
    assert (builds(), builds()) == (1, 1)
    folder.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert (builds(), builds()) == (1, 1)


def test_the_key_covers_all_that_changes_the_code(monkeypatch):
    keys = {binary_cache.key_for(*parts) for parts in ((b"a", "", "1"), (b"b", "", "1"))}
    keys |= {binary_cache.key_for(b"a", "-O", "1"), binary_cache.key_for(b"a", "", "2")}
    monkeypatch.setenv("CL_CONFIG_USE_VECTORIZER", "False")
    keys.add(binary_cache.key_for(b"a", "", "1"))
    monkeypatch.setattr(binary_cache, "_processor", lambda: "another")
    assert len(keys | {binary_cache.key_for(b"a", "", "1")}) == 6


def test_the_least_recently_used_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(binary_cache, "MOST_BYTES", 3500)
    for age, key in enumerate("abc"):
        binary_cache.write(folder, key, bytes(1000))
        os.utime(next(folder.glob(f"{key}.*")), (age, age))
    (folder / "notes.txt").write_bytes(bytes(9000))
    binary_cache.read(folder, "a")
    binary_cache.write(folder, "d", bytes(1000))
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c", "d", "notes"]


def test_processes_may_start_together(builds, folder):
    def start(_):
        environment = os.environ | {"ONEAPI_DEVICE_SELECTOR": "*:cpu"}
        return subprocess.check_output([sys.executable, "-c", CALL], env=environment, text=True)

    with ThreadPoolExecutor() as threads:
        assert {text.strip() for text in threads.map(start, range(3))} == {"[0 1 0 1]"}
    assert (len([*folder.iterdir()]), builds()) == (1, 0)
