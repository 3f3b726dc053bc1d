"""A shipped module as LLVM IR. Needs the toolchain and a current llvmlite."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from llvmlite import binding as llvm

from dpops._core.manifest import Kernel


@cache
def _translator() -> Path:
    root = Path(__file__).resolve().parents[2]
    found = root.glob(".toolchain/lib/*/site-packages/dpcpp_llvm_spirv/bin/llvm-spirv")
    return next(found, None) or sys.exit("no toolchain: run tools/toolchain first")


def block_words(kernel: Kernel) -> int:
    return kernel.packing.block_format.size // 8


def entry(kernel: Kernel, signature: str) -> str:
    """A function of `%block` that calls `@body`. Whole addresses become bases at offset 0."""
    words, pointers = block_words(kernel), len(kernel.packing.word_bytes)
    lines = [f"define {signature} {{", f"%block_copy = alloca [{words} x i64], align 8"]
    for n in range(words):
        lines += (
            f"%from{n} = getelementptr i64, ptr %block, i64 {n}",
            f"%word{n} = load {'ptr addrspace(1)' if n < pointers else 'i64'}, ptr %from{n}",
            f"%to{n} = getelementptr i64, ptr %block_copy, i64 {n}",
            f"store i64 {0 if n < pointers else f'%word{n}'}, ptr %to{n}",
        )
    bases = "".join(f", ptr addrspace(1) %word{n}" for n in range(pointers))
    return "\n".join((*lines, f"call void @body(ptr %block_copy, i64 0{bases})", "ret void }"))


def body(kernel: Kernel) -> str:
    """The kernel as a plain function, `@body`, for any target."""
    command: list[str | Path] = [
        _translator(),
        "-r",
        "--spirv-target-env=SPV-IR",
        "-o",
        "-",
        kernel.path,
    ]
    text = str(llvm.parse_bitcode(subprocess.check_output(command)))
    return re.sub(
        r"(?m)^(target .*|.*llvm\.lifetime.*)$|spir_kernel |spir_func | addrspace\(2\)",
        "",
        text.replace(f"@{kernel.name}(", "@body("),
    )
