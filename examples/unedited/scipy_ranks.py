"""Find the rank correlation of a photograph's red and blue, with SciPy's own calls."""

import importlib
import os
import sys
from typing import Any

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy needs this for any arrays but NumPy's.

from scipy import stats
from skimage import data


def load() -> tuple[Any, ...]:
    return (data.hubble_deep_field().reshape(-1, 3).astype("float64"),)


def compute(xp: Any, pixels: Any) -> Any:
    red, blue = (stats.rankdata(pixels[:, channel]) for channel in (0, 2))
    red, blue = red - red.mean(), blue - blue.mean()
    correlation = (red * blue).sum() / xp.sqrt((red * red).sum() * (blue * blue).sum())
    return xp.stack([correlation, stats.quantile(pixels[:, 1], 0.99)])


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
