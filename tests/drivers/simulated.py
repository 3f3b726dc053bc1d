"""What test_intel_driver.py runs under scripts/intel-driver. Each function returns its findings."""

import ctypes
import json
import sys
from ctypes import byref, c_size_t, c_void_p
from unittest import mock

import dpctl
import dpctl.memory

from dpops._core import replay
from dpops._core.manifest import KERNELS
from dpops._core.plan import Launch
from dpops._sycl import compat, layouts, opencl, submissions
from dpops._sycl.devices import build_options, queue_for, workspace_for
from dpops._sycl.queues import executor_for
from dpops._tools import cases
from dpops._tools.every_kernel import one_of_each
from dpops._tools.rig import QueueRig
from dpops._tools.self_check import all_trials, check, fault
from tools.driver.rehearsal import Rehearsal
from tools.driver.rig import DriverRig

CL_KERNEL_PROGRAM, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARIES = 0x1194, 0x1165, 0x1166


def driver_rig():
    return DriverRig(Rehearsal(queue_for(), queue_for("cpu")))


def self_check():
    device = (rig := driver_rig()).device
    return {
        "passed": check(rig, all_trials()),
        "device": [device.family, device.compute_units, device.cache_bytes, sorted(device.lacks)],
        "launched": sorted(rig.launched),
    }


def planted_faults():
    rig, many = driver_rig(), cases.concat(300, (3,) * 7, "float32")
    table, read_fields = replay._table, layouts._read_fields

    def misread(*place):
        address, *others = read_fields(*place)
        return address + 64 * (address >= 2**63), *others

    def shifted_table(need, addresses):
        return table(need, [address + 4 * (address >= 2**63) for address in addresses])

    def signed_table(need, addresses):
        replay.array("q", addresses)
        return table(need, addresses)

    def base_of(memory):
        return compat.address_of(memory) - 16 * memory.sycl_device.is_gpu

    faults = {"none": fault(rig, many)}
    for name, (module, attribute, wrong) in {
        "signed table": (replay, "_table", signed_table),
        "shifted table": (replay, "_table", shifted_table),
        "misread address": (layouts, "_read_fields", misread),
        "wrong offset": (submissions, "address_of", base_of),
    }.items():
        with mock.patch.object(module, attribute, wrong):
            faults[name] = fault(rig, many)
    return faults


def with_no_answers():
    rig = QueueRig(queue_for())
    return [fault(rig, case) for case in one_of_each()]


def builds():
    executor, kernel = executor_for(queue_for()), KERNELS["fill_4_any"]
    zeros, scalars = (0,) * len(kernel.packing.word_bytes), bytes(kernel.packing.scalar_format.size)
    wide_counts, refusal = [], ""
    for nbytes in (4096, min(5 << 30, executor.target.device.largest_bytes)):
        memory = dpctl.memory.MemoryUSMDevice(nbytes, queue=executor.queue)
        launch = Launch(kernel, 1024, 256, zeros, zeros, scalars)
        executor.submit((launch,), [memory], [compat.address_of(memory)], None)
        wide_counts.append(len(executor.workspace.wide_kernels))
    try:
        executor.workspace.load(KERNELS["update_float64_gpu"])
    except compat.BuildError as error:
        refusal = str(error)
    return {"wide": wide_counts, "refusal": refusal}


def binaries_of(entry, count):
    """For each device of its context, as the OpenCL driver holds them."""
    native_kernel, cl = (
        ctypes.CDLL(compat.SYCL_EXTENSION)._ZNK4sycl3_V16kernel9getNativeEv,
        opencl.loader(),
    )
    native_kernel.restype, program, sizes = c_void_p, c_void_p(), (c_size_t * count)()
    kernel = c_void_p(native_kernel(c_void_p(entry.addressof_ref())))
    assert not cl.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, c_size_t(8), byref(program), None)
    assert not cl.clGetProgramInfo(
        program, CL_PROGRAM_BINARY_SIZES, c_size_t(8 * count), sizes, None
    )
    binaries = [ctypes.create_string_buffer(size) for size in sizes]
    addresses = (c_void_p * count)(*map(ctypes.addressof, binaries))
    assert not cl.clGetProgramInfo(
        program, CL_PROGRAM_BINARIES, c_size_t(8 * count), addresses, None
    )
    return [binary.raw for binary in binaries]


def two_gpus():
    """Whether each device's binary was built with the options: by dpops, and by dpctl alone."""
    queue, kernel = queue_for("opencl:gpu:1"), KERNELS["concat_flat_float32_gpu"]
    options = build_options(kernel, "opencl", is_gpu=True)
    entries = {
        "dpops": workspace_for(queue.sycl_context, queue.sycl_device).load(kernel).entry,
        "dpctl": compat.build_spirv(queue, kernel.path.read_bytes(), options).get_sycl_kernel(
            kernel.name
        ),
    }
    found = {
        way: [
            options.encode() in own for own in binaries_of(entry, queue.sycl_context.device_count)
        ]
        for way, entry in entries.items()
    }
    rig = DriverRig(Rehearsal(queue, queue_for("cpu")))
    return found | {"faults": [fault(rig, case) for case in one_of_each()]}


if __name__ == "__main__":
    print("\nfindings:", json.dumps(globals()[sys.argv[1]]()), flush=True)
