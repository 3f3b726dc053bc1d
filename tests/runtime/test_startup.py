"""Importing dpops, finding a device, and `python -m dpops`, each in a new process."""

import os
import re
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import dpops

CALL = "import dpnp; print(dpops.nonzero(dpnp.asarray([0, 7])))"


def python(*arguments, **variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("OCL_ICD")}
    command, folder = [sys.executable, *arguments], Path(dpops.__file__).parent.parent
    return subprocess.run(
        command, env=clean | variables, cwd=folder, capture_output=True, text=True, timeout=400
    )


def output_of(code, **variables):
    finished = python("-c", code, **variables)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


@pytest.mark.parametrize("imports", ["dpops, dpnp", "dpnp, dpops"])
def test_the_cpu_is_found_with_no_variable_set(imports):
    assert output_of(f"import {imports}, dpctl; assert dpctl.has_cpu_devices(); {CALL}") == "[[1]]"


@pytest.mark.parametrize("variable", ["OCL_ICD_FILENAMES", "OCL_ICD_VENDORS"])
def test_the_users_own_setting_is_left_alone(variable, tmp_path):
    code = "import os, dpops; print({k: v for k, v in os.environ.items() if 'OCL_ICD' in k})"
    assert output_of(code, **{variable: str(tmp_path)}) == str({variable: str(tmp_path)})


@pytest.mark.linux
def test_importing_touches_no_device():
    is_loaded = "print('libintelocl' in open('/proc/self/maps').read())"
    code = f"import dpops; dpops.nonzero, dpops.pool_size; {is_loaded}; {CALL}; {is_loaded}"
    assert output_of(code).split() == ["False", "[[1]]", "True"]


def test_plans_are_made_without_dpnp_or_dpctl():
    code = """
import sys, pytest
sys.modules.update(dpnp=None, dpctl=None, numba=None)
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "--confcutdir=tests/plans", "tests/plans"]))
"""
    assert " passed" in output_of(code)


def test_only_the_api_is_public():
    assert [name for name in dir(dpops) if not name.startswith("_")] == sorted(
        [*dpops.__all__, "numpy", "load_ipython_extension", "unload_ipython_extension"]
    )


def test_the_self_check_passes():
    finished = python("-m", "dpops", "--quick")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.split().count("ok") == 4


def test_the_self_check_fails_on_a_wrong_result():
    code = """
import runpy, dpops
right = dpops.gather_nd
dpops.gather_nd = lambda x, indices: right(x[::-1], indices)
runpy.run_module("dpops", run_name="__main__")
"""
    finished = python("-c", code, "--quick")
    assert finished.returncode == 1
    assert re.findall(r"^(\w+)\(.*WRONG \[gather_", finished.stdout, re.M) == ["gather_nd"]


def test_the_recipe_has_the_packages_version_and_requirements():
    recipe = (Path(__file__).parents[2] / "conda-recipe" / "recipe.yaml").read_text()
    assert f'version: "{dpops.__version__}"' in recipe
    listed = [line.strip(" -").replace(" ", "") for line in recipe.splitlines()]
    required = [Requirement(text) for text in requires("dpops") if "extra" not in text]
    own = [
        Requirement(text)
        for text in listed
        if text.startswith(("dpnp", "dpctl", "numpy", "platformdirs", "tqdm"))
    ]
    assert set(own) == set(required)


def test_with_no_device_the_error_says_what_to_install():
    finished = python("-m", "dpops", ONEAPI_DEVICE_SELECTOR="hip:*")
    assert finished.returncode == 2
    assert "install intel-opencl-rt" in finished.stderr


def test_an_unknown_device_is_reported_plainly():
    finished = python("-m", "dpops", "--device", "toaster")
    assert finished.returncode == 2
    assert "toaster" in finished.stderr
    assert "Traceback" not in finished.stderr
