"""Races, barriers, bounds and alignment: each fault is planted in a small kernel that passes."""

import numpy as np
import pytest

from tools.xe import binary
from tools.xe.compiler import disassembled
from tools.xe.memory import Memory
from tools.xe.program import KernelFaultError, Pointer, Program, Settings

pytestmark = pytest.mark.xe
GROUPS, GROUP_SIZE = 2, 64
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
# Each item stores its id, hands its neighbour's on to the result, and adds to a total. The
# neighbour is in the same hardware thread, so no schedule would show a race with it. `one` is 1,
# which the compiler does not know.
KERNEL = """
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void planted(global char *out, global int *count, long one) {
    local long shared[64];
    uint item = get_local_id(0), id = get_global_id(0);
    shared[item * one] = id + one;
    barrier(CLK_LOCAL_MEM_FENCE);
    *(global long *)(out + id * 8) = shared[item ^ one] - one;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_add(count + item % 3, out[8 * (id ^ one)]);
}
"""


def run(xe, folder, source):
    family = xe.executor.workspace.family
    (path := folder / "planted.cl").write_text(source)
    program = Program(binary.load(disassembled(path, "", family.name), "planted", family))
    out, count = Memory(8 * GROUPS * GROUP_SIZE), Memory.holding(bytes(16))
    program.launch([Pointer(out), Pointer(count), 1], GROUPS * GROUP_SIZE, GROUP_SIZE, Settings())
    return out.bytes.view("int64").tolist(), count.bytes.view("int32").sum()


def test_the_kernel_is_right_as_it_is(xe, tmp_path):
    ids = np.arange(GROUPS * GROUP_SIZE)
    assert run(xe, tmp_path, KERNEL) == ((ids ^ 1).tolist(), ids.sum())


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        (BARRIER, "", "races with a write in local"),
        ("CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE", "races with a write in global"),
        (
            "barrier(CLK_GLOBAL",
            "((volatile local long *)shared)[item * one] = 0; barrier(CLK_GLOBAL",
            "with a read in local",
        ),
        ("atomic_add", f"if (item < 32 * one) {BARRIER} atomic_add", "only some threads reach"),
        ("atomic_add", f"if (item < 63 * one) {BARRIER} atomic_add", "only some lanes reach"),
        ("item ^ one", "item + one", "out of bounds in local"),
        ("id * 8", "item * 8", "races with a write in global"),
        ("id * 8", "id / 2 * 8", "races with a write in global"),
        ("atomic_add(", "if (id == 70) count[0] = -1; atomic_add(", "with an atomic in global"),
        # The first group stores what is there already, which the second's store could be lost to.
        ("atomic_add(", "if (!item) count[3] = id; atomic_add(", "with a read in global"),
        ("id * 8", "id * 16", "out of bounds in global"),
        ("id * 8", "id * 8 + 2 * one", "misaligned"),
    ],
)
def test_a_planted_fault_is_found(xe, tmp_path, right, wrong, fault):
    with pytest.raises(KernelFaultError, match=fault):
        run(xe, tmp_path, KERNEL.replace(right, wrong))
