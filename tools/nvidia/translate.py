"""Translate the shipped GPU modules to PTX. Needs the toolchain and a current llvmlite."""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from llvmlite import binding as llvm

from dpops._core.manifest import CONSTANTS, KERNELS, Kernel
from tools.nvidia import PTX_FOLDER
from tools.nvidia.builtins import builtins
from tools.nvidia.lifting import as_cuda_kernel

_TRIPLE = "nvptx64-nvidia-cuda"


def translate(kernel: Kernel) -> str:
    machine, module = _machine(), llvm.parse_assembly(as_cuda_kernel(kernel))
    module.link_in(llvm.parse_assembly(builtins(CONSTANTS["group_size"])))
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for function in module.functions:
        if not function.is_declaration and function.name != kernel.name:
            function.linkage = "internal"
            function.add_function_attribute("alwaysinline")
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return str(machine.emit_assembly(module))


@cache
def _machine() -> llvm.TargetMachine:
    # ptxas 13.0 would unroll such a loop again, and run past its end, which is an unsigned bound.
    llvm.set_option("", "--unroll-runtime=false")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(_TRIPLE).create_target_machine("sm_80", opt=3)


def _write(name: str) -> None:
    (PTX_FOLDER / f"{name}.ptx").write_text(translate(KERNELS[name]))


def main(pattern: str = "") -> None:
    PTX_FOLDER.mkdir(parents=True, exist_ok=True)
    names = [
        name
        for name, kernel in KERNELS.items()
        if kernel.shape != "cpu" and re.search(pattern, name)
    ]
    with ProcessPoolExecutor() as processes:
        list(processes.map(_write, names))
    print(f"translated {len(names)} modules into {PTX_FOLDER}")


if __name__ == "__main__":
    main(*sys.argv[1:])
