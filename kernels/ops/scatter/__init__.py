"""The kernels of scatter, a file for each engine."""
