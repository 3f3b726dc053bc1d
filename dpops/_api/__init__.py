"""The public functions: each unwraps its arrays, calls the operation and wraps the result."""

from dpops._api.concat import concat, concat_quantized
from dpops._api.gather import gather_elements, gather_nd
from dpops._api.nonzero import compress, nonzero
from dpops._api.pool import pool_limit, pool_size, release_pool, set_pool_limit
from dpops._api.scatter import scatter, scatter_elements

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
