"""Give a photograph of a retina the colours of a photograph of the sky, channel by channel."""

import importlib
import sys
from typing import Any

from skimage import data


def load() -> tuple[Any, ...]:
    return data.retina(), data.hubble_deep_field()


def compute(xp: Any, image: Any, template: Any) -> Any:
    channels = []
    for channel in range(3):
        _, inverse, counts = xp.unique(image[..., channel], return_inverse=True, return_counts=True)
        levels, template_counts = xp.unique(template[..., channel], return_counts=True)
        quantiles = xp.cumsum(counts) / inverse.size
        nearest = xp.searchsorted(xp.cumsum(template_counts) / template_counts.sum(), quantiles)
        channels.append(levels[nearest][inverse])
    return xp.stack(channels, axis=-1).mean(axis=(0, 1))


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
