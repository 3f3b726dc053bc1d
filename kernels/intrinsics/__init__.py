"""The instructions that numba-dpex's API lacks. Only this package builds LLVM IR."""
