"""What the adapters need to know of the patch that is in force."""

from typing import Any

from dpops._patch.declining import DeclinedError

is_strict = False


def index_rules(mode: Any = "wrap") -> dict[str, Any]:
    """Our options for a mode of dpnp. Its "wrap" clamps an index to the range from -n to n - 1."""
    if mode == "wrap":
        return {"mode": "raise" if is_strict else "clip"}
    if mode == "clip":
        return {"mode": "clip", "wrap_negative": False}
    raise DeclinedError("the mode is not valid")
