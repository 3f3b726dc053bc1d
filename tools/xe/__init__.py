"""An interpreter of the machine code that Intel's compiler makes of the GPU kernels.

compiler.py gets the assembly, assembly.py parses it, semantics.py says in C what each instruction
does, and core/ runs the threads. program.py launches a kernel as Intel's driver would, and
runtime.py puts that beneath the public functions.
"""
