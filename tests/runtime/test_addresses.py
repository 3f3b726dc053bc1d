"""How arrays are read and launches are prepared, at the addresses of Intel's discrete GPUs too."""

import struct

import dpctl
import dpnp
import numpy as np
import pytest

import dpops
from dpops._core.manifest import KERNELS
from dpops._core.plan import Addresses, Launch
from dpops._core.replay import _address_table
from dpops._sycl import compat, layouts, opencl
from dpops._sycl.submissions import PreparedLaunch

HIGH = 0xFFFF_D556_AA4E_0000


def test_a_table_holds_high_addresses():
    table = _address_table(Addresses((1, 0), (8, 0), b"tail"), [HIGH, 2**63])
    assert table == struct.pack("2Q", 2**63 + 8, HIGH) + b"tail"


@pytest.mark.parametrize("name", ["concat_flat_4_gpu", "concat_flat_1_cpu"])
def test_a_launchs_arguments_hold_high_addresses(name):
    kernel = KERNELS[name]
    count, scalars = len(kernel.packing.word_bytes), bytes(kernel.packing.scalar_format.size)
    launch = PreparedLaunch(Launch(kernel, 1, 1, (0,) * count, (16,) * count, scalars))
    assert struct.unpack_from(f"{count}Q", launch.arguments([HIGH + 64])) == (HIGH + 80,) * count


@pytest.mark.parametrize("count", [3, 200])
def test_an_arrays_address_is_read_unsigned(count):
    arrays = [dpnp.zeros(4) for _ in range(count)]
    dpops.concat(arrays).sycl_queue.wait()
    tensor = arrays[1].get_array()
    place, address = slice(id(tensor), id(tensor) + 8), compat.address_of(tensor)
    try:
        layouts._MEMORY.cast("B")[place] = struct.pack("Q", HIGH)
        assert layouts.describe(arrays)[2][1] == HIGH
    finally:
        layouts._MEMORY.cast("B")[place] = struct.pack("Q", address)


@pytest.mark.parametrize(("field", "word"), [("_RANK", 7), ("_SHAPE", 6), ("_BASE", 9)])
def test_a_struct_with_another_layout_is_not_used(queue, monkeypatch, field, word):
    layouts.check_struct(queue)
    assert layouts._is_struct_known
    monkeypatch.setattr(layouts, "_is_struct_known", True)
    monkeypatch.setattr(layouts, field, word)
    layouts.check_struct(queue)
    assert not layouts._is_struct_known
    rows = dpnp.arange(600).reshape(200, 3)
    assert dpnp.asnumpy(dpops.concat(list(rows))).tolist() == list(range(600))


def test_a_context_of_several_opencl_devices_is_built_for_as_a_whole(monkeypatch):
    parts = dpctl.SyclDevice("opencl:cpu").create_sub_devices(partition=(1, 1))
    queue, options = dpctl.SyclQueue(dpctl.SyclContext(parts), parts[1]), []

    from_spirv = opencl.program_from_spirv

    def build(queue, spirv, given):
        options.append(given)
        return from_spirv(queue, spirv, given)

    monkeypatch.setattr(opencl, "program_from_spirv", build)
    x = np.arange(5000, dtype="float32")
    divided = dpops.concat_quantized([dpnp.asarray(x, sycl_queue=queue)], 1, out_scale=0.37)
    np.testing.assert_array_equal(dpnp.asnumpy(divided), x / np.float32(0.37))
    assert options == ["-cl-fp32-correctly-rounded-divide-sqrt"]
