"""What a plan reports of its memory, and the small uploads that a workspace keeps."""

from dpops._core import replay
from dpops._core.builder import Builder
from dpops._core.dtypes import BYTE
from dpops._core.replay import Workspace
from dpops._core.target import target_for
from tests.support.sketch import DEVICES


def test_scratch_is_every_buffer_that_is_not_returned():
    builder = Builder(target_for(DEVICES["gpu"]), [((8,), None, BYTE, 0, "device")])
    builder.empty((1,), BYTE)
    builder.empty((20,), BYTE, result=True)  # an intermediate, as when one operation calls another
    assert builder.finish([builder.empty((300,), BYTE, result=True)]).scratch_bytes == 21


class CountingWorkspace(Workspace):
    uploads = 0

    def new_mailbox(self):
        return None

    def upload(self, data):
        self.uploads += 1
        return data, 0


def test_a_loops_uploads_outlast_those_that_are_used_once():
    workspace, passing = CountingWorkspace(), 3 * replay._RESIDENT_COUNT
    for number in range(passing):
        workspace.resident(b"of the loop")
        workspace.resident(str(number).encode())
    assert workspace.uploads == passing + 1
