"""What kernels need and numba-dpex's own API lacks. The only code that builds LLVM IR."""
