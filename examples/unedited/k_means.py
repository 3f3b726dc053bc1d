"""Reduce a photograph to a palette of 16 colours by k-means."""

import importlib
import sys
from typing import Any

from skimage import data


def load() -> tuple[Any, ...]:
    return (data.coffee().reshape(-1, 3).astype("float32"),)


def compute(xp: Any, pixels: Any) -> Any:
    palette = pixels[xp.arange(16) * (len(pixels) // 16)]
    for _ in range(10):
        nearest = xp.argmin((palette * palette).sum(axis=1) - 2 * pixels @ palette.T, axis=1)
        counts = xp.maximum(xp.bincount(nearest, minlength=16), 1)
        sums = [xp.bincount(nearest, pixels[:, channel], 16) for channel in range(3)]
        palette = xp.round(xp.stack(sums, axis=1) / counts[:, None]).astype("float32")
    return xp.abs(palette[nearest] - pixels).mean(dtype="float64")


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
