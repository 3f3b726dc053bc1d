"""The operations: their shape rules, errors and choice of kernels. Each adds to a plan."""
