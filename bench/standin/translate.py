"""Translate the shipped GPU modules to PTX. Needs the toolchain and a current llvmlite."""

import re
import subprocess
import sys
from pathlib import Path

from llvmlite import binding as llvm

from bench.standin import PTX_FOLDER
from bench.standin.builtins import builtins
from dpops._ops.manifest import CONSTANTS, KERNELS

_TRIPLE = "nvptx64-nvidia-cuda"


def translate(spirv: Path, llvm_spirv: Path, machine: llvm.TargetMachine) -> str:
    bitcode = subprocess.check_output(
        [llvm_spirv, "-r", "--spirv-target-env=SPV-IR", "-o", "-", spirv]
    )
    text = (
        str(llvm.parse_bitcode(bitcode))
        .replace("spir_kernel", "ptx_kernel")
        .replace("spir_func ", "")
    )
    text = re.sub(r"(?m)^(target .*|.*llvm\.lifetime.*)$", "", text)
    module = llvm.parse_assembly(text)
    module.link_in(llvm.parse_assembly(builtins(CONSTANTS["group_size"])))
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for function in module.functions:
        if not function.is_declaration and function.name != spirv.stem:
            function.linkage = "internal"
            function.add_function_attribute("alwaysinline")
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return str(machine.emit_assembly(module))


def tools() -> tuple[Path, llvm.TargetMachine]:
    found = PTX_FOLDER.parents[1].glob(
        ".toolchain/lib/*/site-packages/dpcpp_llvm_spirv/bin/llvm-spirv"
    )
    llvm_spirv = next(found, None) or sys.exit("no toolchain: run scripts/build-kernels first")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm_spirv, llvm.Target.from_triple(_TRIPLE).create_target_machine("sm_80", opt=3)


def main() -> None:
    PTX_FOLDER.mkdir(parents=True, exist_ok=True)
    kernels, found = [kernel for kernel in KERNELS.values() if kernel.shape != "cpu"], tools()
    for kernel in kernels:
        (PTX_FOLDER / f"{kernel.name}.ptx").write_text(translate(kernel.path, *found))
    print(f"translated {len(kernels)} modules into {PTX_FOLDER}")


if __name__ == "__main__":
    main()
