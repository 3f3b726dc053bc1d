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
    """CUDA passes a block by value. It holds whole addresses, which become bases at offset 0."""
    words, pointers = kernel.packing.block_format.size // 8, len(kernel.packing.word_bytes)
    lines = [f"%own = alloca [{words} x i64], align 8"]
    for n in range(words):
        lines += (
            f"%from{n} = getelementptr i64, ptr %block, i64 {n}",
            f"%word{n} = load {'ptr addrspace(1)' if n < pointers else 'i64'}, ptr %from{n}",
            f"%to{n} = getelementptr i64, ptr %own, i64 {n}",
            f"store i64 {0 if n < pointers else f'%word{n}'}, ptr %to{n}",
        )
    bases = "".join(f", ptr addrspace(1) %word{n}" for n in range(pointers))
    return "\n".join(
        (
            f"define ptx_kernel void @{kernel.name}(ptr byval([{words} x i64]) align 8 %block)",
            "{",
            *lines,
            f"call void @body(ptr %own, i64 0{bases})",
            "ret void }",
        )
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
