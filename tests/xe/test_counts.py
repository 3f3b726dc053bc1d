"""The counts behind the coverage and the cost model, on code whose path is known."""

import pytest

from dpops._core.manifest import KERNELS
from tools.xe.cost import tally
from tools.xe.memory import Memory
from tools.xe.program import Pointer, Program, Settings

pytestmark = pytest.mark.xe
LOOP = """
(W) mov (1|M0) r10.0<1>:d 0:w
L1:
(W) add (1|M0) r10.0<1>:d r10.0<0;1,0>:d 1:w
(W) cmp (1|M0) (lt)f0.0 null<1>:d r10.0<0;1,0>:d 5:w
(W&f0.0) jmpi L1
(W) jmpi L2
(W) mov (1|M0) r10.0<1>:d 0:w
L2:
(W) send.gtwy (1|M0) null r127 null:0 0x0 0x02000010 {EOT} // wr:1+0, rd:0; end of thread
"""


def test_each_instruction_is_counted_each_time_it_runs(xe):
    kernel = KERNELS["add_cells_any"]
    program = Program(xe.executor.workspace.load(kernel).binary, LOOP)
    arguments = [Pointer(Memory(64))] * len(kernel.packing.word_bytes)
    arguments += [0] * (kernel.packing.scalar_format.size // 8)
    simd = program.binary.registers.simd
    program.launch(arguments, 6 * simd, 2 * simd, Settings())
    assert program.runs.tolist() == [6, 30, 30, 30, 6, 0, 6]
    assert (tally(program)["integer"], tally(program)["other"]) == (66, 42)
