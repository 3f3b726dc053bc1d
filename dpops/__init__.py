"""Exact, reproducible and fast nonzero, gather, scatter and concat for dpnp arrays."""

import importlib as _importlib
import typing as _typing

from dpops._cpu_runtime import expose_cpu_runtime as _expose_cpu_runtime
from dpops._version import __version__ as __version__

__all__ = [
    "compress",
    "concat",
    "concat_quantized",
    "gather_elements",
    "gather_nd",
    "nonzero",
    "pool_limit",
    "pool_size",
    "release_pool",
    "scatter",
    "scatter_elements",
    "set_pool_limit",
]

_expose_cpu_runtime()

if _typing.TYPE_CHECKING:
    from dpops._api.concat import concat, concat_quantized
    from dpops._api.gather import gather_elements, gather_nd
    from dpops._api.nonzero import compress, nonzero
    from dpops._api.pool import pool_limit, pool_size, release_pool, set_pool_limit
    from dpops._api.scatter import scatter, scatter_elements
else:
    # Deferred, so that plans can be made and run where there is no dpnp.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'dpops' has no attribute {name!r}")
        module = "pool" if "pool" in name else name.replace("compress", "nonzero").split("_")[0]
        function = globals()[name] = getattr(_importlib.import_module(f"dpops._api.{module}"), name)
        return function

    def __dir__():
        return sorted({*globals(), *__all__})
