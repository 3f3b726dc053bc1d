"""The package's folders import only from those before them, and private names stay in compat."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ORDERS = {
    "dpops": [
        "_core",
        "_primitives",
        "_indices",
        "_ops",
        "_sycl",
        "_api",
        "numpy",
        "_patch",
        "_tools",
    ],
    "kernels": ["intrinsics", "common", "primitives", "ops", "build"],
}
MAY_IMPORT_SYCL = (
    "dpops/_sycl/",
    "dpops/_patch/",
    "dpops/_tools/",
    "dpops/_api/pool.py",
    "dpops/_api/operands.py",
)


def nodes(package):
    for path in sorted((ROOT / package).glob("*/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            yield path.relative_to(ROOT), node


def imports(package):
    for path, node in nodes(package):
        if isinstance(node, ast.ImportFrom):
            yield from ((path, f"{node.module}.{alias.name}".split(".")) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((path, alias.name.split(".")) for alias in node.names)


@pytest.mark.parametrize("package", ORDERS)
def test_imports_point_one_way(package):
    rank = {name: number for number, name in enumerate(ORDERS[package])}
    assert {path.parts[1] for path, _ in nodes(package)} == set(rank)
    for path, (top, *inner) in imports(package):
        assert top == package or top not in ORDERS, path
        if top == package and inner:
            assert rank.get(inner[0], -1) <= rank[path.parts[1]], (path, inner)


def test_planning_imports_neither_dpnp_nor_dpctl():
    for path, (top, *inner) in imports("dpops"):
        if top in ("dpnp", "dpctl") or inner[:1] == ["_sycl"]:
            assert path.as_posix().startswith(MAY_IMPORT_SYCL), path


def test_only_compat_reaches_into_other_objects():
    found = {
        (path.name, node.attr)
        for path, node in nodes("dpops")
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("__")
        and node.attr not in ("_replace", "_fields")
        and ast.unparse(node.value) != "self"
    }
    assert {name for name, _ in found} == {"compat.py"}, found
