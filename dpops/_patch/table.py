"""All that the patch takes over or adds.

dpnp builds its methods and many other functions on these, so those gain too. An adapter's
positional parameters stand for dpnp's first ones, whatever their names. Its keywords are the
options that it knows, and a call that changes any other is left to dpnp.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import dpops.numpy as dp
from dpops._patch import copying, ordering, subscripts, taking
from dpops._patch.copying import LEAST_ELEMENTS


class Takeover(NamedTuple):
    adapter: Callable[..., Any]
    least_elements: int = 0  # A call with a smaller first argument is left to dpnp.
    # This wraps the patched function in one that quickly deals with the calls that are not ours.
    shortcut: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None


# Each name is an attribute of the module dpnp.
TAKEOVERS = {
    "ndarray.__getitem__": Takeover(subscripts.get_item, shortcut=subscripts.skipping_views),
    "ndarray.__setitem__": Takeover(subscripts.set_item, shortcut=subscripts.skipping_small_slices),
    "nonzero": Takeover(taking.nonzero),
    "flatnonzero": Takeover(taking.flatnonzero),
    "argwhere": Takeover(taking.argwhere),
    "take": Takeover(taking.take),
    "take_along_axis": Takeover(taking.take_along_axis),
    "put": Takeover(taking.put),
    "put_along_axis": Takeover(taking.put_along_axis),
    "compress": Takeover(taking.compress),
    "extract": Takeover(taking.extract),
    "place": Takeover(taking.place),
    "putmask": Takeover(taking.putmask),
    "concatenate": Takeover(copying.concatenate),
    "concat": Takeover(copying.concatenate),
    "stack": Takeover(copying.stack),
    "repeat": Takeover(copying.repeat),
    "copy": Takeover(copying.copy, LEAST_ELEMENTS),
    "ascontiguousarray": Takeover(copying.ascontiguousarray, LEAST_ELEMENTS),
    "astype": Takeover(copying.astype, LEAST_ELEMENTS, copying.skipping_idle_casts),
    "tile": Takeover(copying.tile),
    "roll": Takeover(copying.roll, LEAST_ELEMENTS),
    "sort": Takeover(ordering.sort),
    "argsort": Takeover(ordering.argsort),
    "partition": Takeover(ordering.partition),
    "argmin": Takeover(ordering.argmin),
    "argmax": Takeover(ordering.argmax),
    "unique": Takeover(ordering.unique),
    "bincount": Takeover(ordering.bincount),
    "isin": Takeover(ordering.isin),
}

# These are added where dpnp lacks them.
ADDITIONS: dict[str, Callable[..., Any]] = {
    "lexsort": dp.lexsort,
    "argpartition": dp.argpartition,
    "ndarray.argpartition": dp.argpartition,
    "add.at": subscripts.ufunc_at("add"),
    "subtract.at": subscripts.ufunc_at("subtract"),
    "multiply.at": subscripts.ufunc_at("multiply"),
    "minimum.at": subscripts.ufunc_at("min"),
    "maximum.at": subscripts.ufunc_at("max"),
    "bitwise_and.at": subscripts.ufunc_at("and"),
    "bitwise_or.at": subscripts.ufunc_at("or"),
    "bitwise_xor.at": subscripts.ufunc_at("xor"),
}
