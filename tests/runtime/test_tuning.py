"""`python -m dpops tune`, and the file that it writes."""

import json
from pathlib import Path

import pytest

import dpops
from dpops._core import tuning_file
from dpops._core.target import target_for
from dpops._core.tuning import TUNINGS, ranges
from dpops._sycl.queues import executor_for
from dpops._tools import tune
from dpops._tools.rig import QueueRig
from dpops._tools.self_check import check
from tests.runtime.test_startup import output_of, python

# As format 1 is written. It must open in every later release.
VERSION_1 = """{
  "version": 1,
  "device": "Some CPU",
  "row": "cpu",
  "numbers": {
    "shares_per_unit": 2,
    "window_bytes": 65536
  }
}
"""
CHANGED = TUNINGS["cpu"]._replace(shares_per_unit=2, window_bytes=65536)
# Files of format 1 that set every number of their profile, none to its shipped value at the time.
RELEASED = Path(__file__).with_name("tuning-v1")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("DPOPS_TUNING", str(tmp_path / "tuning.json"))
    return tmp_path / "tuning.json"


def named_profile(profile="cpu"):
    return tuning_file.with_named_file(profile, TUNINGS[profile])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [VERSION_1, VERSION_1.replace("65536", "6.5536e4")], ids=range(2))
def test_version_1_opens_as_editors_save_it(path, encoding, text):
    path.write_text(text, encoding, newline="\r\n")
    assert named_profile() == CHANGED


@pytest.mark.parametrize(
    ("old", "new"), [('"version": 1', '"version": 1.0'), ('"cpu"', '"CPU"'), ('"cpu"', '" cpu "')]
)
def test_another_spelling_of_the_same_value_opens(path, old, new):
    path.write_text(VERSION_1.replace(old, new))
    assert named_profile() == CHANGED


@pytest.fixture(params=["cpu", "bmg"])
def released_file(request, monkeypatch):
    """The profile and the numbers of a file that DPOPS_TUNING now names."""
    path = RELEASED / f"{request.param}.json"
    monkeypatch.setenv("DPOPS_TUNING", str(path))
    return request.param, json.loads(path.read_bytes())["numbers"]


def test_a_released_file_opens_whole(queue, released_file):
    profile, numbers = released_file
    device = executor_for(queue).target.device._replace(name=f"tuned {profile}", family=profile)
    assert target_for(device).tuning._asdict() == TUNINGS[profile]._asdict() | numbers


def test_a_released_file_changes_plans_and_no_result(queue, released_file):
    profile, _ = released_file
    shipped, tuned = QueueRig(queue, TUNINGS[profile]), QueueRig(queue, named_profile(profile))
    changed = []
    for case in tune.workloads((200_003,)):
        assert check(shipped, [(case, "device")], quick=True)
        assert check(tuned, [(case, "device")], quick=True)
        changed.append([p.launches for p in tuned.plans] != [p.launches for p in shipped.plans])
    assert any(changed)
    assert not all(changed)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (VERSION_1, "", "line 1"),
        (VERSION_1, "[]", "must hold a JSON object"),
        ("65536", "65536,", "line [78]"),
        ('"version": 1', '"version": 2', '"version" must be 1 for this dpops, got 2'),
        ('"row"', '// mine\n"row"', "at line 4, column 3, in '// mine' .*JSON has no comments"),
        ("65536", "65,536", "at line 7, .*65,536.*no separators in numbers"),
        ('"version": 1', '"version": true', '"version" must be 1 for this dpops, got true'),
        ('"version": 1,', "", '"version" must be 1'),
        ('"device"', '"devise"', '"devise" is not one of version, device'),
        ('"cpu"', '"arc"', '"row" must be one of bmg, cpu'),
        ("window_bytes", "window", '"window" is not one of the cpu profile'),
        ("window_bytes", "few_positions", '"few_positions" is not one of'),
        ("window_bytes", "shares_per_unit", '"shares_per_unit" is given twice'),
        (": 2", ": 0", '"shares_per_unit" must be a whole number from 1 to 16, got 0'),
        (": 2", ": 2.5", "got 2.5"),
        (": 2", ": true", "got true"),
        (": 2", ': "2"', 'got "2"'),
        (": 2", ": NaN", "got NaN"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_file_names_its_fault(path, old, new, cause):
    path.write_text(VERSION_1.replace(old, new))
    with pytest.raises(ValueError, match=f"^DPOPS_TUNING names .*tuning.json.*{cause}"):
        named_profile()


def test_a_file_for_another_profile_is_left_out_with_a_warning(path):
    path.write_text(VERSION_1)
    with pytest.warns(UserWarning, match="is for the cpu profile"):
        assert named_profile("bmg") == TUNINGS["bmg"]


def test_the_file_counts_only_when_named(path):
    path.write_text(VERSION_1)
    code = """
from dpops._sycl import devices, queues
print(queues.executor_for(devices.queue_for("cpu")).target.tuning.window_bytes)
"""
    assert output_of(code) == "65536"
    assert output_of(code, DPOPS_TUNING="") == str(TUNINGS["cpu"].window_bytes)


def test_a_file_in_an_unknown_home_is_named(monkeypatch):
    monkeypatch.setenv("DPOPS_TUNING", "~tuning.json")
    with pytest.raises(ValueError, match=r"^DPOPS_TUNING names ~tuning\.json"):
        named_profile()


def test_a_missing_file_stops_the_self_check(path):
    finished = python("-m", "dpops", "--quick")
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert "DPOPS_TUNING names" in finished.stderr


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_results_are_right_at_the_ends_of_every_range(queue, shape, end):
    profile = TUNINGS[shape]._replace(
        **{name: own[end] for name, own in ranges(TUNINGS[shape]).items()}
    )
    trials = [(case, "device") for case in tune.workloads((3001, 200_003))]
    assert check(QueueRig(queue, profile), trials, quick=True)


def test_tune_keeps_what_gains_and_nothing_else(queue, path, monkeypatch):
    """The clock is made up: it favours a low value of one number."""
    monkeypatch.setattr(
        QueueRig, "seconds", lambda rig, call: executor_for(rig.queue).target.tuning.shares_per_unit
    )
    monkeypatch.setattr(
        tune, "workloads", lambda sizes: [tune.cases.gather(9, 900_000, 4, "int32")]
    )
    assert tune.tune(queue, path, 600) == 0
    profile = json.loads(path.read_text())["row"]
    lowest, _ = ranges(TUNINGS[profile])["shares_per_unit"]
    assert named_profile(profile) == TUNINGS[profile]._replace(shares_per_unit=lowest)


def test_tune_writes_nothing_after_a_wrong_result(queue, path, monkeypatch):
    monkeypatch.setattr(dpops, "nonzero", lambda x, dtype: dpops.concat([x]))
    with pytest.raises(tune.WrongResultError, match="nonzero"):
        tune.tune(queue, path, 600, (3001,))
    assert not path.exists()
