"""Each of the emulator's checks finds a planted fault, and passes the same code without it."""

import struct

import numpy as np
import pytest

pytestmark = pytest.mark.emulator
BARRIER = "call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 272)"
# Each item stores its id, and hands a neighbour's on to the result.
KERNEL = f"""
@shared = internal addrspace(3) global [4 x i64] undef, align 16
define void @entry(ptr %block) {{
  %out = load ptr addrspace(1), ptr %block
  %item = call i64 @_Z32__spirv_BuiltInLocalInvocationIdi(i32 0)
  %id = call i64 @_Z33__spirv_BuiltInGlobalInvocationIdi(i32 0)
  %own = getelementptr i64, ptr addrspace(3) @shared, i64 %item
  store i64 %id, ptr addrspace(3) %own, align 8
  %waits = icmp ult i64 %item, 4
  br i1 %waits, label %wait, label %read
wait:
  {BARRIER}
  br label %read
read:
  %neighbour = xor i64 %item, 1
  %other = getelementptr i64, ptr addrspace(3) @shared, i64 %neighbour
  %value = load i64, ptr addrspace(3) %other, align 8
  %place = mul i64 %id, 8
  %to = getelementptr i8, ptr addrspace(1) %out, i64 %place
  store i64 %value, ptr addrspace(1) %to, align 8
  ret void
}}
"""


def run(kernel):
    from tests.emulator.machine import Program  # the ordinary tests do without llvmlite

    out = np.full(8, -1, "int64")
    spans = [(out.ctypes.data, out.nbytes, True)]
    Program("planted", kernel, "").launch(struct.pack("Q", out.ctypes.data), 2, 4, spans)
    return out.tolist()


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        (BARRIER, "", "race with a read in local"),
        ("i32 272", "i32 528", "race with a write in local"),
        ("ult i64 %item, 4", "ugt i64 %item, 1", "barrier that only some reach"),
        ("%item, 1", "%item, 4", "out of bounds in local"),
        ("mul i64 %id, 8", "mul i64 %item, 8", "race with a write in global"),
        ("%id, 8", "%id, 16", "out of bounds in global"),
        ("%id, 8", "%id, 4", "misaligned"),
    ],
)
def test_a_planted_fault_is_found(right, wrong, fault):
    with pytest.raises(AssertionError, match=fault):
        run(KERNEL.replace(right, wrong))
    assert run(KERNEL) == [1, 0, 3, 2, 5, 4, 7, 6]
