"""The kernels of each operation."""
