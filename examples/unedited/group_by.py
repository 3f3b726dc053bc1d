"""Group a photograph's pixels by red and green, and find the largest groups' median blue."""

import importlib
import sys
from typing import Any

from skimage import data


def load() -> tuple[Any, ...]:
    return (data.retina().reshape(-1, 3).astype("int32"),)


def compute(xp: Any, pixels: Any) -> Any:
    key, value = pixels[:, 0] // 4 * 64 + pixels[:, 1] // 4, pixels[:, 2]
    order = xp.argsort(value, kind="stable")
    order = order[xp.argsort(key[order], kind="stable")]
    groups, starts, counts = xp.unique(key[order], return_index=True, return_counts=True)
    medians = value[order][starts + counts // 2]
    largest = xp.argsort(-counts, kind="stable")[:5]
    return xp.stack([groups[largest], counts[largest], medians[largest]])


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
