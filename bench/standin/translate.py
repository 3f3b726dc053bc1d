"""Translate the shipped GPU modules to PTX. Needs the toolchain and a current llvmlite."""

import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from llvmlite import binding as llvm

from bench.standin import PTX_FOLDER
from bench.standin.builtins import builtins
from dpops._core.manifest import CONSTANTS, KERNELS, Kernel

_TRIPLE = "nvptx64-nvidia-cuda"


def _entry(kernel: Kernel) -> str:
    """CUDA passes a block by value, so the entry takes that, followed by the bases."""
    block_bytes, count = kernel.packing.block_format.size, len(kernel.packing.word_bytes)
    loads = "".join(
        f"  %at{n} = getelementptr i8, ptr %block, i64 {block_bytes + 8 * n}\n"
        f"  %base{n} = load ptr addrspace(1), ptr %at{n}\n"
        for n in range(count)
    )
    bases = "".join(f", ptr addrspace(1) %base{n}" for n in range(count))
    return (
        f"define ptx_kernel void @{kernel.name}"
        f"(ptr byval([{block_bytes + 8 * count} x i8]) align 8 %block) {{\n"
        f"{loads}  call void @body(ptr %block, i64 0{bases})\n  ret void\n}}\n"
    )


def translate(kernel: Kernel) -> str:
    llvm_spirv, machine = _tools()
    bitcode = subprocess.check_output(
        [llvm_spirv, "-r", "--spirv-target-env=SPV-IR", "-o", "-", kernel.path]
    )
    text = str(llvm.parse_bitcode(bitcode)).replace(f"@{kernel.name}(", "@body(")
    text = re.sub(
        r"(?m)^(target .*|.*llvm\.lifetime.*)$|spir_kernel |spir_func | addrspace\(2\)", "", text
    )
    text += _entry(kernel)
    module = llvm.parse_assembly(text)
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
def _tools() -> tuple[Path, llvm.TargetMachine]:
    found = PTX_FOLDER.parents[1].glob(
        ".toolchain/lib/*/site-packages/dpcpp_llvm_spirv/bin/llvm-spirv"
    )
    llvm_spirv = next(found, None) or sys.exit("no toolchain: run scripts/build-kernels first")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm_spirv, llvm.Target.from_triple(_TRIPLE).create_target_machine("sm_80", opt=3)


def _write(name: str) -> None:
    (PTX_FOLDER / f"{name}.ptx").write_text(translate(KERNELS[name]))


def main(pattern: str = "") -> None:
    PTX_FOLDER.mkdir(parents=True, exist_ok=True)
    names = [n for n, own in KERNELS.items() if own.shape != "cpu" and re.search(pattern, n)]
    with ProcessPoolExecutor() as processes:
        list(processes.map(_write, names))
    print(f"translated {len(names)} modules into {PTX_FOLDER}")


if __name__ == "__main__":
    main(*sys.argv[1:])
