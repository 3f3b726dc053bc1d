"""Find the galaxies of the Hubble Deep Field as connected components."""

import importlib
import sys
from typing import Any

from skimage import data


def load() -> tuple[Any, ...]:
    return (data.hubble_deep_field()[..., 1].copy(),)


def compute(xp: Any, image: Any) -> Any:
    is_bright, pixel = image > 16, xp.arange(image.size).reshape(image.shape)
    across, down = is_bright[:, :-1] & is_bright[:, 1:], is_bright[:-1] & is_bright[1:]
    a = xp.concatenate([pixel[:, :-1][across], pixel[:-1][down]])
    b = xp.concatenate([pixel[:, 1:][across], pixel[1:][down]])
    parent = xp.arange(image.size)
    while a.size:
        parent[xp.maximum(a, b)] = xp.minimum(a, b)
        while ((grandparent := parent[parent]) != parent).any():
            parent = grandparent
        a, b = parent[a], parent[b]
        a, b = a[a != b], b[a != b]
    areas = xp.bincount(parent[is_bright.ravel()])
    return xp.sort(areas)[-8:]


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
