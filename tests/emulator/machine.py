"""Compile watched kernels for this CPU, and launch them through groups.c."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from llvmlite import binding as llvm

from tests.emulator.watching import watched


class KernelFaultError(AssertionError):
    pass


@cache
def groups():
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("groups.c"), f"{folder}/groups.so"
        subprocess.check_call(["cc", "-O2", "-shared", "-fPIC", "-o", library, source])
        llvm.load_library_permanently(library)
        launch = ctypes.CDLL(library).launch
    launch.restype = ctypes.c_char_p
    launch.argtypes = [ctypes.c_char_p if n == 1 else ctypes.c_int64 for n in range(6)]
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return launch


class Program:
    """`entry` defines `@entry(ptr %block)`, which calls the function in `body`."""

    def __init__(self, name, body, entry):
        self.name, self.lines, self._launch = name, body.splitlines(), groups()
        machine = llvm.Target.from_default_triple().create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=0, jit=True
        )
        self._engine = llvm.create_mcjit_compiler(
            llvm.parse_assembly(watched(body) + entry), machine
        )
        self._engine.finalize_object()
        self._entry = self._engine.get_function_address("entry")

    def launch(self, block, group_count, group_size, spans):
        """A span is an allocation's address, its length, and whether to look for races in it."""
        table = np.array(spans, np.int64)
        fault = self._launch(
            self._entry, block, group_count, group_size, table.ctypes.data, len(spans)
        ).decode()
        if fault:
            line = self.lines[int(fault.split()[-1]) - 1].strip()
            raise KernelFaultError(f"{self.name}: {fault}: {line}")
