"""What test_intel_driver.py runs under tools/intel-driver. Each function returns its findings."""

import ctypes
import json
import sys
from collections import Counter
from ctypes import byref, c_size_t, c_void_p
from functools import partial
from unittest import mock

import dpctl
import dpctl.memory
import dpnp

import dpops
from dpops._core import replay
from dpops._core.manifest import KERNELS
from dpops._core.plan import Launch, Stage
from dpops._core.tuning import TUNINGS
from dpops._sycl import compat, layouts, opencl, runtime, submissions, uploads
from dpops._sycl.devices import build_options, queue_for, workspace_for
from dpops._sycl.executor import SyclExecutor
from dpops._sycl.pool import Pool
from dpops._sycl.queues import executor_for, queue_with
from dpops._tools import cases
from dpops._tools.every_kernel import one_of_each
from dpops._tools.rig import QueueRig, is_right, on_queue
from dpops._tools.self_check import all_trials, check, fault
from tools.driver.rehearsal import Rehearsal
from tools.driver.rig import DriverRig

CL_KERNEL_PROGRAM, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARIES = 0x1194, 0x1165, 0x1166


def self_check():
    rig, facts = DriverRig(), {}
    for gpu in rig.rehearsal.gpus:
        device, platform = gpu.workspace.device, gpu.queue.sycl_device.sycl_platform.name
        facts[platform] = [device.family, device.compute_units, device.cache_bytes, [*device.lacks]]
    passed = check(rig, all_trials())
    built = [sorted(own.name for own in gpu.workspace.kernels) for gpu in rig.rehearsal.gpus]
    return {"passed": passed, "facts": facts, "built": built}


def planted_faults():
    rig, many = DriverRig(), cases.concat(300, (3,) * 7, "float32")
    table, read_fields = replay._address_table, layouts._read_fields

    def is_on_driver():
        return rig.rehearsal.bind([])[0] in rig.rehearsal.gpus

    def misread(*place):
        address, *others = read_fields(*place)
        return address + 64, *others

    def shifted_table(need, addresses):
        return table(need, [address + 4 * is_on_driver() for address in addresses])

    def signed_table(need, addresses):
        replay.array("q", addresses * is_on_driver())
        return table(need, addresses)

    def shifted_sum(address, offset):
        return address + offset - 16 * is_on_driver()

    faults = {"none": fault(rig, many)}
    for name, (module, attribute, wrong) in {
        "signed table": (replay, "_address_table", signed_table),
        "shifted table": (replay, "_address_table", shifted_table),
        "misread address": (layouts, "_read_fields", misread),
        "wrong offset": (submissions, "add", shifted_sum),
    }.items():
        with mock.patch.object(module, attribute, wrong):
            faults[name] = fault(rig, many)
    return faults


def cpu_shaped():
    """The interpreter does not run those kernels."""
    cpu = queue_with(queue_for("cpu"))
    rehearsal = Rehearsal(runtime, executor_for(cpu))
    rehearsal.plan_for(TUNINGS["cpu"])
    for case in one_of_each():

        def on(queue, case=case):
            return case.ours(*[on_queue(array, "device", queue) for array in case.arrays])

        assert is_right(rehearsal.call(partial(on, cpu), on), case.reference(*case.arrays), 0)
    return [sum(each.shape == "cpu" for each in gpu.workspace.kernels) for gpu in rehearsal.gpus]


def allocations_and_waits():
    """What warm calls with new lengths and new tables ask of the driver, beside their results."""
    queue, asked = queue_for(), []
    x, ids = (dpnp.empty(9000, dtype=dtype, sycl_queue=queue) for dtype in ("float32", "int64"))

    def calls(sizes):
        for size in sizes:
            dpops.concat([x[first:size] for first in range(6)], out=x[-6 * size + 15 :])
            dpops.concat([x[: 2 * size : 2]] * 2, out=x[-2 * size :])
            dpops.scatter(x, (ids[: 4 * size],), x[: 4 * size], reduce="add", mode="clip", out=x)
            queue.wait()

    def noting(name, function):
        return lambda *arguments: (asked.append(name), function(*arguments))[1]

    blocking_copy = noting("blocking copy", SyclExecutor.copy_from_host)
    # The oldest tables are dropped early, so that their chunks soon return to the pool.
    with mock.patch.object(replay, "_RESIDENT_COUNT", 64):
        calls(range(520, 900))
        with (
            mock.patch.object(Pool, "_fresh", noting("allocation", Pool._fresh)),
            mock.patch.object(SyclExecutor, "copy_from_host", blocking_copy),
            mock.patch.object(uploads, "copy_after", noting("copy", uploads.copy_after)),
        ):
            calls(range(900, 1120))
    return Counter(asked)


def with_no_answers():
    rig = QueueRig(queue_for())
    return [fault(rig, case) for case in one_of_each()]


def builds():
    return [builds_on(queue_for(device)) for device in dpctl.get_devices(device_type="gpu")]


def builds_on(queue):
    executor, kernel = executor_for(queue), KERNELS["fill_4_gpu"]
    zeros, scalars = (0,) * len(kernel.packing.word_bytes), bytes(kernel.packing.scalar_format.size)
    wide_counts, refusal = [], ""
    for nbytes in (4096, min(5 << 30, executor.target.device.largest_bytes)):
        memory = dpctl.memory.MemoryUSMDevice(nbytes, queue=executor.queue)
        launch = Launch(kernel, 1024, 256, zeros, zeros, scalars)
        executor.submit(Stage((launch,), True, None), [memory], [compat.address_of(memory)], None)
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
    options = build_options(kernel, "opencl", "dg2")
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
    rig = DriverRig()
    return found | {"faults": [fault(rig, case) for case in one_of_each()]}


if __name__ == "__main__":
    print("\nfindings:", json.dumps(globals()[sys.argv[1]]()), flush=True)
