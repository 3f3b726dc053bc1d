"""The kernels of scatter. dpops/_ops/scatter/engines.py chooses among them.

- Shared by the engines: `rows` and `old_values`.
- The reductions, as folds: `folds`, `means`, `products` and `selections`.
- A CPU's engines: `puts_cpu` and `accumulators`, on `tasks`, `buckets` and `accumulator_memory`.
- A GPU's engines: `puts_gpu`, `atomics`, `atomic_argmin` and `fixed_point`, with `finalize`.
- Engines for either device: `single_launch`, and `runs` with `chunks`.
- A pass after any engine: `mixed_signs`.
"""
