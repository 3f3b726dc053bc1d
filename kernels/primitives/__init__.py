"""Kernels that operations are built from."""
