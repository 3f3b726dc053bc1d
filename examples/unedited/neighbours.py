"""Classify each handwritten digit by the votes of its 7 nearest neighbours."""

import importlib
import sys
from typing import Any

from sklearn.datasets import load_digits


def load() -> tuple[Any, ...]:
    images, labels = load_digits(return_X_y=True)
    return images.astype("float32"), labels


def compute(xp: Any, images: Any, labels: Any) -> Any:
    norms = (images * images).sum(axis=1)
    distances = norms[:, None] + norms - 2 * images @ images.T
    nearest = xp.argsort(distances, axis=1, kind="stable")[:, 1:8]
    ballots = xp.arange(len(labels))[:, None] * 10 + labels[nearest]
    votes = xp.bincount(ballots.ravel(), minlength=10 * len(labels)).reshape(-1, 10)
    return (xp.argmax(votes, axis=1) == labels).mean()


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
