"""Each row of docs/coming-from.md, run by the library that its section names and by dpops."""

import ast
import importlib
import re
from functools import partial
from pathlib import Path

import dpnp
import numpy as np
import onnx
import pytest
import scipy.sparse

import dpops
from tests.support.mirror import assert_same

PAGE = (Path(__file__).parents[2] / "docs" / "coming-from.md").read_text()
OWN_NAMES = {"dpops": dpops, "dp": dpops.numpy, "at": dpops.at, "dpnp": dpnp}


def rows():
    for section in PAGE.split("\n## ")[1:]:
        library = section.partition("\n")[0]
        marks = [pytest.mark.peers] if library in ("torch", "ONNX", "OpenVINO") else []
        for line in re.findall(r"^\| (?!There|---).*", section, re.MULTILINE):
            there, here = re.fullmatch(r"\| `(.+)` \| `(.+)` \|", line).groups()
            yield pytest.param(library, there, here, marks=marks, id=f"{library}: {there}")


def drawn(rng, shape, dtype):
    """Integers are large enough to wrap in the narrow dtypes, and floats add up exactly."""
    return (rng.integers(0, 7, shape) * (50 if np.dtype(dtype).kind in "iu" else 1)).astype(dtype)


def arrays(rank, library, dtype, values_dtype):
    """A lower rank gives a mask of fewer axes, and indices and values that broadcast."""
    rng = np.random.default_rng(rank)
    x, ids = drawn(rng, (4, 5, 3), dtype), np.array([2, 0, 3, 2, 1, 2])
    order = rng.random((4, 5, 3)).argsort(1)[: 4 if rank > 1 else 1, :2, : 3 if rank > 2 else 1]
    order = order if library != "OpenVINO" else np.broadcast_to(order, (4, 2, 3))
    new_rows = drawn(rng, (6, 5, 3), values_dtype)
    return {
        "x": x,
        "ids": ids,
        "m": rng.random(x.shape[:rank]) < 0.6,
        "v": new_rows[(0,) * (3 - rank)],
        "w": np.full(6, 100).astype(["int8", "bool", "float32"][rank - 1]),
        "order": order.copy(),
        "picked": order.astype("float32") + 10,
        "src": x.astype("float32") + 10,
        "new_rows": new_rows,
        "offsets": np.array([0, 2, 2, 6]),
        "points": rng.integers(0, 3, (4, 5, 1)),
        "codes": rng.integers(0, 256, 9, "uint8"),
    }


def onnx_node(name, *inputs, **attributes):
    import onnxruntime

    kinds = {float: np.float32, int: np.uint8}
    feeds = {f"in{n}": np.asarray(own, kinds.get(type(own))) for n, own in enumerate(inputs)}
    domain = "com.microsoft" if name == "QLinearConcat" else ""
    make = onnx.helper
    described = [
        make.make_tensor_value_info(key, make.np_dtype_to_tensor_dtype(own.dtype), own.shape)
        for key, own in feeds.items()
    ]
    node = make.make_node(name, [*feeds], ["out"], domain=domain, **attributes)
    graph = make.make_graph([node], name, described, [make.make_empty_tensor_value_info("out")])
    versions = [make.make_opsetid("", 18), make.make_opsetid("com.microsoft", 1)]
    model = make.make_model(graph, opset_imports=versions, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def their_names(library, hosts, there):
    if library == "torch":
        import torch

        return {key: torch.tensor(own) for key, own in hosts.items()} | {
            "torch": torch,
            "F": torch.nn.functional,
        }
    name = re.match(r"\w+", there)[0]
    if library == "OpenVINO":
        return hosts | {name: importlib.import_module(f"openvino.{name}")}
    if library == "ONNX":
        return hosts | {name: partial(onnx_node, name)}
    place = dpnp.asarray if library == "dpnp" else np.copy
    return {key: place(own) for key, own in hosts.items()} | {"np": np, "dpnp": dpnp}


def on_host(value):
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    if hasattr(value, "get_friendly_name"):
        import openvino

        model = openvino.Model([value], [])
        return openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})({})[0]
    return value.asnumpy() if isinstance(value, dpnp.ndarray) else np.asarray(value)


def run(line, names):
    is_statement = not isinstance(ast.parse(line).body[0], ast.Expr)
    return exec(line, names) if is_statement else eval(line, names)


@pytest.mark.parametrize(("library", "there", "here"), [*rows()])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_row(library, there, here, rank, monkeypatch):
    monkeypatch.setenv("CI", "true")  # OpenVINO's switch for telemetry
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    compare(library, there, here, arrays(rank, library, "float32", "float32"))


@pytest.mark.parametrize(
    ("library", "there", "here"), [row for row in rows() if row.values[0] in ("NumPy", "SciPy")]
)
@pytest.mark.parametrize(
    ("dtype", "values_dtype"),
    [
        ("bool", "bool"),
        ("uint8", "uint8"),
        ("int8", "int64"),
        ("int16", "uint32"),
        ("float16", "float32"),
        ("float32", "int64"),
    ],
)
def test_row_on_other_dtypes(library, there, here, dtype, values_dtype):
    hosts = arrays(2, library, dtype, values_dtype)
    if "@" in there:
        hosts["x"] = hosts["x"].astype("float32")
    # SciPy has no float16.
    matrix_dtype = dtype.replace("float16", "float32")
    with np.errstate(over="ignore"):
        compare(library, there, here, hosts, matrix_dtype)


def compare(library, there, here, hosts, matrix_dtype="float32"):
    matrix = scipy.sparse.csr_array(hosts["x"][:, :4, 0] * [[1], [0], [1], [1]], dtype=matrix_dtype)
    theirs = their_names(library, hosts, there) | {"a": matrix}
    ours = {key: dpnp.asarray(own) for key, own in hosts.items()} | OWN_NAMES
    ours |= {"a": matrix, "rows": dpops.Segments.from_offsets(matrix.indptr)}
    expected, result = run(there, theirs), run(here, ours)
    if expected is not None:
        assert_same(on_host(result), on_host(expected))
    for key in hosts:
        assert_same(on_host(ours[key]), on_host(theirs[key]))


@pytest.mark.peers
def test_a_torch_tensor_on_the_host_is_an_index_as_in_numpy():
    import torch

    for index in (torch.tensor([0, 2]), torch.tensor([True, False, True])):
        assert dpops.at(dpnp.arange(3))[index].get().asnumpy().tolist() == [0, 2]


@pytest.mark.peers
def test_a_torch_tensor_on_the_host_is_told_a_way_that_works():
    import torch

    with pytest.raises(TypeError, match="convert it with") as caught:
        dpops.nonzero(x := torch.tensor([0, 5]))
    way = str(caught.value).partition("convert it with ")[2]
    assert dpops.nonzero(eval(way, {"dpnp": dpnp, "numpy": np, "x": x})).asnumpy().tolist() == [[1]]
