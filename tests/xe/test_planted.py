"""The interpreter's checks can fail: each test damages a shipped kernel that passes as it is."""

import re

import numpy as np
import pytest

from dpops._core.manifest import KERNELS
from dpops._sycl.devices import build_options
from dpops._tools import cases
from dpops._tools.host_paths import host_paths
from dpops._tools.self_check import fault
from tools.xe import binary
from tools.xe.compiler import disassembled
from tools.xe.forms import UnknownError
from tools.xe.program import Program
from tools.xe.rig import XeRig

pytestmark = pytest.mark.xe
GATHER = "gather_words_4_gpu", cases.gather(5000, 30_000, 1, "float32")
COMPRESS = "compress_4_gpu", cases.compress(300_000, 1, "float32")
UPDATE = "update_float32_gpu", cases.update(3000, "float32")
TABLE = "concat_flat_4_gpu", cases.concat(1, (3001,) * 7, "float32")
WRONG = "WRONG|out of bounds"
# A kernel and a case, a pattern in its assembly, what replaces that, and the fault.
PLANTED = {
    "no barriers": (COMPRESS, r".*(signal barrier|sync\.bar).*", "", "races with|out of bounds"),
    "no fences": (COMPRESS, r".*fence\.slm.*", "", "races with"),
    "no signal": (COMPRESS, r".*signal barrier.*", "", "did not signal"),
    "no popcount": (COMPRESS, r"cbit", "mov", f"{WRONG}|races with"),
    "wrong scale": (GATHER, r"(shl .*:u?[dq] +)2:w", r"\g<1>3:w", WRONG),
    "wrong comparison": (GATHER, r"\(lt\)", "(le)", WRONG),
    "no first half of a product": (GATHER, r".* mul .* acc0\.0<1>.*", "", "holds something else"),
    "subnormals flushed": (UPDATE, r".* or .* cr0\.0.*4C0:.*", "", "not modelled"),
}
# Arc A adds addresses in two halves, and the others in one.
LOST_CARRY = {
    32: (r".*addc \(8.*", r"\g<0>\n(W) mov (8|M0) acc0.0<1>:ud 0:w"),
    64: (r"add (\(16\|M\d+\) +r\d+\.0)<1>:q( +r\S+:q +r\S+:q)", r"add \1<2>:ud\2"),
}


def replace_program(xe, monkeypatch, name, program):
    monkeypatch.setitem(xe.executor.workspace.kernels, KERNELS[name], program)


def edited(xe, name, pattern, replacement):
    whole = xe.executor.workspace.load(KERNELS[name]).binary
    text, count = re.subn(pattern, replacement, whole.assembly_path.read_text())
    assert count, "there is nothing to damage"
    return Program(whole, text)


@pytest.mark.parametrize("name", PLANTED)
def test_in_the_machine_code(xe, monkeypatch, name):
    (kernel, case), pattern, replacement, expected = PLANTED[name]
    assert not fault(rig := XeRig(xe), case)
    replace_program(xe, monkeypatch, kernel, edited(xe, kernel, pattern, replacement))
    assert re.search(expected, fault(rig, case))


def test_in_the_upper_half_of_an_address(xe, monkeypatch):
    (kernel, case), edit = TABLE, LOST_CARRY[xe.executor.workspace.family.register_bytes]
    assert not fault(rig := XeRig(xe), case)
    replace_program(xe, monkeypatch, kernel, edited(xe, kernel, *edit))
    assert re.search(WRONG, fault(rig, case))


def test_in_what_the_binary_tells_the_driver(xe, monkeypatch):
    """Inputs from a table are resident only for a kernel that says it follows such pointers."""
    kernel, case = TABLE
    assert not fault(rig := XeRig(xe), case)
    program = xe.executor.workspace.load(KERNELS[kernel])
    monkeypatch.delitem(program.environment, "indirect_stateless_count")
    assert "out of bounds" in fault(rig, case)


def rebuilt(xe, name, module, options):
    family = xe.executor.workspace.family
    return Program(binary.load(disassembled(module, options, family.name), name, family))


def test_in_the_module(xe, monkeypatch, tmp_path):
    """Each OpFAdd becomes an OpFSub, and Intel's compiler takes it from there."""
    kernel, case = KERNELS[UPDATE[0]], UPDATE[1]
    assert not fault(rig := XeRig(xe), case)
    words = np.fromfile(kernel.path, np.uint32)
    words[words == 5 << 16 | 129] += 2
    words.tofile(damaged := tmp_path / "damaged.spv")
    options = build_options(kernel, "opencl", xe.executor.workspace.family.name)
    replace_program(xe, monkeypatch, kernel.name, rebuilt(xe, kernel.name, damaged, options))
    assert "WRONG" in fault(rig, case)


def test_in_the_build_options(xe, monkeypatch):
    """Without them division is approximate, and the self-check has a case that shows it."""
    kernel = KERNELS["concat_flat_float32_gpu"]
    (case,) = [case for case in host_paths() if case.operation == "concat_quantized"]
    assert not fault(rig := XeRig(xe), case)
    replace_program(xe, monkeypatch, kernel.name, rebuilt(xe, kernel.name, kernel.path, ""))
    assert "WRONG" in fault(rig, case)


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        ("cbit", "fbh"),
        (r"cr0\.0<1>", "sr0.0<1>"),
        ("<2;1,0>", "<8;2,1>"),
        (r"\.d32\.", ".d16."),
        (r"(add +\(\S+\) +)(r\d+)", r"\1(sat)\2"),
        ("Compacted", "Atomic"),
    ],
)
def test_what_is_unknown_stops_it(xe, known, unknown):
    with pytest.raises(UnknownError):
        edited(xe, "compress_4_gpu", known, unknown)
