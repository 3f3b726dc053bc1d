"""The kernels, in numba-dpex Python. `python -m kernels` compiles them into dpops/_spirv."""
