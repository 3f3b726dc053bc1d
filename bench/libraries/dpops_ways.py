"""dpops's ways, on any kind of device array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dpops
from bench import sorting, spellings
from bench.cases import Array, Inputs
from bench.graphs import OPERATIONS
from bench.libraries import Ways, placed


def ways(operation: str, inputs: Inputs, place: Callable[[Array], Any]) -> Ways:
    if operation == "top_k":
        x = place(inputs["keys"])
        return [lambda: dpops.top_k(x, inputs["k"], axis=inputs["axis"])[1]]
    if "keys" in inputs:
        return sorting.numpy_ways(operation, inputs, dpops.numpy, place)
    if "ours" in inputs:
        return spellings.ways(inputs, "ours", place, xp=dpops.numpy, at=dpops.at)
    own = placed(inputs, place)
    if operation == "gather_dot":
        own = {
            "a": own["a"],
            "b": own["b"],
            "a_indices": own["ids"].astype("int32"),
            "b_indices": own["indices"],
        }
    elif operation in OPERATIONS and "offsets" in own:
        own["segments"] = dpops.Segments.from_offsets(own.pop("offsets"))
        del own["ids"], own["size"]
    return [partial(getattr(dpops, operation), **own)]


def array_of(result: Any) -> Any:
    return result.order if isinstance(result, dpops.Segments) else result
