"""Unroll the loops of constant length, in a kernel that a GPU may run.

Such loops index private arrays. Once they are unrolled here, LLVM turns the arrays into values and
keeps their arithmetic narrow. Left to Intel's compiler, some would stay in memory.
"""

from functools import cache

from llvmlite import binding as llvm

_OPTIONS = ("threshold=1000000", "full-max-count=16", "max-upperbound=0", "allow-peeling=0")


@cache
def _set_options() -> None:
    """LLVM refuses an option that is given twice."""
    for option in _OPTIONS:
        llvm.set_option("", f"--unroll-{option}")


def add_full_unrolling(passes: llvm.ModulePassManager) -> None:
    """This must precede the other optimisations, which can hide a loop's length."""
    _set_options()
    # These turn numba's `range` into a plain counter.
    passes.add_sroa_pass()
    passes.add_instruction_combining_pass()
    passes.add_jump_threading_pass()
    passes.add_sroa_pass()
    passes.add_cfg_simplification_pass()
    passes.add_instruction_combining_pass()
    passes.add_loop_rotate_pass()
    passes.add_loop_unroll_pass()
