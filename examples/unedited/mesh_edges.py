"""List the edges of a triangle mesh, and measure the length of its boundary."""

import importlib
import sys
from typing import Any

from skfem import MeshTri


def load() -> tuple[Any, ...]:
    mesh = MeshTri.init_circle(8)
    return mesh.p.T.copy(), mesh.t.T.astype("int64")


def compute(xp: Any, points: Any, triangles: Any) -> Any:
    sides = xp.concatenate([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]])
    sides = xp.sort(sides, axis=1)
    codes = sides[:, 0] * len(points) + sides[:, 1]
    _, firsts, counts = xp.unique(codes, return_index=True, return_counts=True)
    boundary = sides[firsts[counts == 1]]
    steps = points[boundary[:, 0]] - points[boundary[:, 1]]
    return xp.sqrt((steps * steps).sum(axis=1)).sum()


if __name__ == "__main__":
    xp = importlib.import_module(sys.argv[1] if sys.argv[1:] else "dpnp")
    print(compute(xp, *map(xp.asarray, load())))
