"""Exact, reproducible and fast indexing, scatter, sorting and concat for dpnp arrays."""

import importlib as _importlib
import typing as _typing

from dpops._cpu_runtime import expose_cpu_runtime as _expose_cpu_runtime
from dpops._version import __version__ as __version__

__all__ = [
    "Segments",
    "at",
    "compress",
    "concat",
    "concat_quantized",
    "gather_dot",
    "gather_elements",
    "gather_nd",
    "gather_reduce",
    "nonzero",
    "patch_dpnp",
    "pool_limit",
    "pool_size",
    "release_pool",
    "scatter",
    "scatter_elements",
    "segment_reduce",
    "segment_softmax",
    "set_pool_limit",
    "top_k",
    "unpatch_dpnp",
]

_expose_cpu_runtime()


def load_ipython_extension(shell: object) -> None:
    """``%load_ext dpops`` patches dpnp."""
    _importlib.import_module("dpops._patch.install").patch_dpnp()


def unload_ipython_extension(shell: object) -> None:
    _importlib.import_module("dpops._patch.install").unpatch_dpnp()


if _typing.TYPE_CHECKING:
    from dpops import numpy as numpy
    from dpops._api.at import at
    from dpops._api.concat import concat, concat_quantized
    from dpops._api.fused import gather_dot, gather_reduce, segment_reduce, segment_softmax
    from dpops._api.gather import gather_elements, gather_nd
    from dpops._api.nonzero import compress, nonzero
    from dpops._api.pool import pool_limit, pool_size, release_pool, set_pool_limit
    from dpops._api.scatter import scatter, scatter_elements
    from dpops._api.segments import Segments
    from dpops._api.top_k import top_k
    from dpops._patch.install import patch_dpnp, unpatch_dpnp
else:
    # The imports are deferred, so that plans can be made and run where there is no dpnp.
    def __getattr__(name):
        if name == "numpy":  # It is left out of __all__, or `import *` would hide NumPy itself.
            return _importlib.import_module("dpops.numpy")
        if name not in __all__:
            raise AttributeError(f"module 'dpops' has no attribute {name!r}")
        api = ("nonzero", "concat", "gather", "scatter", "segments", "fused", "at", "top_k", "pool")
        for module in (*[f"_api.{each}" for each in api], "_patch.install"):
            members = vars(_importlib.import_module(f"dpops.{module}"))
            if name in members:
                return globals().setdefault(name, members[name])

    def __dir__():
        return sorted({*globals(), *__all__, "numpy"})
