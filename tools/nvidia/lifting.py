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


def as_cuda_kernel(kernel: Kernel) -> str:
    """It keeps its name and its parameters."""
    command: list[str | Path] = [
        _translator(),
        "-r",
        "--spirv-target-env=SPV-IR",
        "-o",
        "-",
        kernel.path,
    ]
    text = str(llvm.parse_bitcode(subprocess.check_output(command)))
    text = re.sub(r"(?m)^(target .*|.*llvm\.lifetime.*)$|spir_func ", "", text)
    return text.replace("spir_kernel ", "ptx_kernel ")
