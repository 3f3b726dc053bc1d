"""Compile one kernel to SPIR-V. No other module uses numba-dpex's compiler internals."""

import gc
import pprint
import re
import subprocess
from collections.abc import Callable
from functools import cache
from typing import Any

import numba_dpex
from dpcpp_llvm_spirv import get_llvm_spirv_path
from llvmlite import binding as llvm
from numba.core import types
from numba.core.registry import cpu_target
from numba_dpex.core import config
from numba_dpex.core.descriptor import dpex_kernel_target
from numba_dpex.dpnp_iface import dpnpimpl
from numba_dpex.kernel_api_impl.spirv.target import mathimpl

from kernels.build.division import with_long_division
from kernels.build.legal import made_legal
from kernels.build.unrolling import add_full_unrolling
from kernels.intrinsics.memory import HIDDEN_INTRINSIC

_TRANSLATOR_OPTIONS = [
    # Later versions repeat the NoSignedWrap decoration, which spirv-val rejects.
    "--spirv-max-version=1.0",
    "--spirv-ext=+SPV_EXT_shader_atomic_float_add",
]
# Patterns in a kernel's IR, and what each asks of the device or its compiler.
_REQUIREMENTS = {
    "fp64": r"\bdouble\b",
    "fp16": r"\bhalf\b",
    "atomic64": r"__spirv_Atomic\w+AS\d[ld]ii",
    "local_atomic64": r"__spirv_Atomic\w+AS3[ld]ii",
    "exact_division": r"\bfdiv\b",
}


@cache
def _set_up() -> None:
    cpu_target.target_context.refresh()  # Without this, `range` has no lowering.
    config.DPEX_OPT = 0  # `_lower` optimises the whole module once instead.
    # numba-dpex would register these again for every function, and so get ever slower.
    dpex_kernel_target.target_context.refresh()
    mathimpl.registry.functions.clear()
    dpnpimpl.registry.functions.clear()
    # These save time. numba formats debugging messages even when they are off, and runs callbacks
    # around each call into LLVM.
    pprint.PrettyPrinter.pformat = lambda *_: ""  # type: ignore[method-assign]
    llvm.ffi.lib._lock._cblist.clear()
    gc.set_threshold(100_000)


def _link(library: Any, descriptor: Any, context: Any) -> tuple[llvm.ModuleRef, str]:
    """Stand in for numba-dpex's last step, to get the module before it is translated."""
    body = library.get_function(descriptor.llvm_func_name)
    entry = context.prepare_spir_kernel(body, descriptor.argtypes).name
    library.finalize()
    return library.final_module, entry


def _lower(
    function: Callable[..., None], parameters: list[types.Type], name: str, for_gpu: bool
) -> str:
    """Return the kernel as the IR of one function, free of anything that varies between builds."""
    _set_up()
    dispatcher = numba_dpex.kernel(function)
    # The kernels take no arrays, so there are no queues to compare.
    dispatcher._compiler.check_queue_equivalence_of_args = lambda *_: None
    dispatcher._compiler._compile_to_spirv = _link
    signature = types.void(*parameters)
    module, entry = dispatcher.get_compile_result(signature).kernel_device_ir_module

    # Integers wrap in these kernels, but numba tells LLVM that they never do.
    module = llvm.parse_assembly(str(module).replace(" nsw ", " "), llvm.create_context())
    module.get_function(entry).name = name
    # Without a list of native widths, LLVM invents ones such as i63, which SPIR-V lacks.
    module.data_layout += "-n8:16:32:64"
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    passes = llvm.ModulePassManager()
    passes.add_function_inlining_pass(1 << 30)
    builder = llvm.PassManagerBuilder()
    builder.opt_level, builder.disable_unroll_loops = 2, True  # A CPU's driver knows best.
    if for_gpu:
        add_full_unrolling(passes)
    builder.populate(passes)
    passes.run(module)

    text = made_legal(module)
    module.close()  # Left to the garbage collector, it could be freed after its context.
    return with_long_division(text) if for_gpu else text


def _fix_group_size(text: str, group_size: int) -> str:
    """Have the driver compile for this size, or its register choice could rule the size out."""
    text = re.sub(r"(?m)^(define spir_kernel .*) \{$", r"\1 !reqd_work_group_size !9999 {", text)
    return f"{text}\n!9999 = !{{i32 {group_size}, i32 1, i32 1}}\n"


def _hint_vectors(text: str) -> str:
    """Add a `vec_type_hint`, which stops a CPU's driver from running 16 items as one vector."""
    text = re.sub(r"(?m)^(define spir_kernel .*) \{$", r"\1 !vec_type_hint !9998 {", text)
    return f"{text}\n!9998 = !{{<4 x float> undef, i32 0}}\n"


def compile_kernel(
    function: Callable[..., None],
    parameters: list[types.Type],
    name: str,
    group_size: int | None,
    is_scalar: bool,
) -> tuple[bytes, list[str]]:
    """Return the SPIR-V module with entry point `name`, and what it requires of a device."""
    text = _lower(function, parameters, name, for_gpu=group_size != 1)
    if group_size:
        text = _fix_group_size(text, group_size)
    if is_scalar:
        text = _hint_vectors(text)
    bitcode = llvm.parse_assembly(text, llvm.create_context()).as_bitcode()
    command = [get_llvm_spirv_path(), *_TRANSLATOR_OPTIONS, "-o", "-", "-"]
    spirv = subprocess.run(command, input=bitcode, stdout=subprocess.PIPE, check=True).stdout
    spirv = spirv.replace(HIDDEN_INTRINSIC.encode(), b"llvm.")
    return spirv, [need for need, pattern in _REQUIREMENTS.items() if re.search(pattern, text)]
